"""Whether results can stand beside the shipped ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from stylebench.data.cards import shipped_cards
from stylebench.errors import StylebenchError
from stylebench.methods.settings import read_preset
from stylebench.protocols.protocol import protocol_hash, shipped_protocols
from stylebench.report.agreement import merge, once
from stylebench.report.leaderboard import SHIPPED_PRESET, narrow, shipped_records
from stylebench.report.revisions import is_earlier
from stylebench.results.records import Record

SEEDS, FIRST_TUNING_SEED, EPISODES = {0, 1, 2}, 100, 10
BUDGET = ("critic_steps", "estimator_steps", "policy_steps", "batch_size", "hidden", "critic_width", "label_size")


def validate(paths: Sequence[Path]) -> list[str]:
    """A line on what each algorithm covers. Raises with every problem if there is any."""
    located = merge(paths)
    for _, where in (each for each in located if not isinstance(each[0], Record)):
        raise StylebenchError(f"{where} is a record of `imitate`, and only offline results can be submitted.")
    ours = merge([shipped_records()])
    official = {(record.dataset, record.criterion): record for record, _ in ours if isinstance(record, Record)}
    problems = [f"{where}: {problem}" for record, where in located for problem in _problems(record, official)]
    seeds: dict[tuple[str, ...], set[int]] = {}
    for record, _ in located:
        seeds.setdefault((record.algorithm, record.dataset, record.criterion, record.protocol), set()).add(record.seed)
    problems += [f"{', '.join(cell)}: lacks seeds {sorted(SEEDS - ran)}." for cell, ran in seeds.items() if SEEDS - ran]
    if problems:
        more = [f"and {len(problems) - 20} more"] if len(problems) > 20 else []
        raise StylebenchError("\n  ".join(["these results cannot be submitted:", *problems[:20], *more]))
    narrow(once([*located, *ours]), SHIPPED_PRESET)  # as `make tables` will
    pairs = Counter(algorithm for algorithm, _, _ in dict.fromkeys(cell[:3] for cell in seeds))
    return [f"{algorithm}: valid, on {count} of {len(official)} pairs" for algorithm, count in pairs.items()]


def _problems(record: Record, official: dict[tuple[str, str], Record]) -> Iterator[str]:
    ours = official.get((record.dataset, record.criterion))
    if ours is None:
        yield f"{record.dataset}, {record.criterion} is not on the leaderboard."
    elif record.dataset_hash != ours.dataset_hash:
        yield f"its dataset hash is {record.dataset_hash[:12]}, and the leaderboard's is {ours.dataset_hash[:12]}."
    if record.preset not in (None, SHIPPED_PRESET) or record.overrides:
        yield f"it must use the {SHIPPED_PRESET} preset, without --set."
    if is_earlier(record):
        yield f"it ran at an earlier revision of the {record.preset} preset. Run it again."
    if record.seed >= FIRST_TUNING_SEED:
        yield f"seed {record.seed} is a tuning seed. Keep those from {FIRST_TUNING_SEED} up in another folder."
    if ours is not None:
        yield from _departures(record)
    if any(len(result.steps) != EPISODES for result in record.labels):
        yield f"it must have {EPISODES} episodes a label."


def _departures(record: Record) -> Iterator[str]:
    scopes, protocol = shipped_cards()[record.dataset].scopes, shipped_protocols().get(record.protocol)
    if not protocol or record.protocol_hash not in (None, protocol_hash(protocol, scopes)):
        yield f"its protocol, {record.protocol}, is not one of the leaderboard's."
    if record.preset == SHIPPED_PRESET and record.preset_hash:  # and so it trained on our stages
        preset = read_preset("presets", SHIPPED_PRESET, scopes)
        for key in (key for key in BUDGET if record.settings.get(key, preset[key]) != preset[key]):
            yield f"its budget differs: {key} is {record.settings[key]}, and the preset's is {preset[key]}."
