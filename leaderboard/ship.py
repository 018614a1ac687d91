"""Ships what leaderboard/run.py made: python leaderboard/ship.py OUT, and then `make tables`.

A record replaces the shipped one of the same run. With it goes the pretrained policy that earned it, if there is one.
Those of tuning seeds go to leaderboard/search.
"""

import sys
from pathlib import Path

from stylebench.data.cards import shipped_cards
from stylebench.files import write_bytes, write_text
from stylebench.report.leaderboard import SHIPPED_PRESET
from stylebench.results.files import as_line, read_any
from stylebench.results.records import Record
from stylebench.results.run import FIRST_TUNING_SEED


def ship(out: Path, root: Path) -> None:
    files: dict[tuple[str, str], list] = {}
    for record, _ in read_any(out):
        folder = "search" if record.seed >= FIRST_TUNING_SEED else "records"
        files.setdefault((folder, record.file), []).append(record)
    for (folder, name), records in files.items():
        file = root / "leaderboard" / folder / f"{name}.jsonl"
        held = {record.identity: record for record, _ in read_any(file)} if file.exists() else {}
        for record in records:
            if record != held.get(record.identity) and is_pretrained(record):
                stem = f"{record.algorithm}-{record.preset}-seed0"
                policy = (out / "policies" / name / record.criterion / f"{stem}.safetensors").read_bytes()
                write_bytes(root / "baselines/pretrained" / record.algorithm / f"{name}.safetensors", policy)
            held[record.identity] = record
        lines = (as_line(held[identity]) for identity in sorted(held))
        write_text(file, "".join(lines))


def is_pretrained(record: object) -> bool:
    """scmb has one network for all of a dataset's criteria, so the first one's run stands for them."""
    if not isinstance(record, Record) or record.criterion != record.card_criteria[0]:
        return False
    if record.family != "SCMB" and record.algorithm != "scmb-ranges":
        return False
    if record.dataset not in shipped_cards():  # one from a download is not ours to pass on
        return False
    return (record.preset, record.overrides, record.seed, record.protocol) == (SHIPPED_PRESET, {}, 0, "hold")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    ship(Path(sys.argv[1]), Path(__file__).parents[1])
