"""Ships what leaderboard/run.py made: python leaderboard/ship.py OUT, and then `make tables`.

A record replaces the shipped one of the same run. With it goes the pretrained policy that earned it, if there is one.
"""

import sys
from pathlib import Path

from stylebench.files import shipped, write_bytes, write_text
from stylebench.report.leaderboard import SHIPPED_PRESET, shipped_records
from stylebench.results.files import held_records, read_any

if len(sys.argv) != 2:
    sys.exit(__doc__)
out = Path(sys.argv[1])
before = {record.identity: record for record, _ in read_any(shipped_records())}
records = [record for record, _ in read_any(out) if record != before.get(record.identity)]
for run in (r for r in records if getattr(r, "family", None) == "SCMB" and r.criterion == r.card_criteria[0]):
    if (run.preset, run.overrides, run.seed, run.protocol) == (SHIPPED_PRESET, {}, 0, "hold"):
        policy = out / "policies" / run.dataset / run.criterion / f"{run.algorithm}-{run.preset}-seed0.safetensors"
        pretrained = shipped("baselines") / "pretrained" / run.algorithm / f"{run.dataset}.safetensors"
        write_bytes(pretrained, policy.read_bytes())
for name in {record.file for record in records}:
    held = held_records(shipped_records(), name) | {r.identity: r for r in records if r.file == name}
    write_text(shipped_records() / f"{name}.jsonl", "".join(held[identity].line() for identity in sorted(held)))
