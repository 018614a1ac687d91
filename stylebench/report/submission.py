"""Whether results can stand beside the shipped ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from stylebench.data.cards import shipped_cards
from stylebench.errors import StylebenchError
from stylebench.methods.settings import read_preset
from stylebench.protocols.protocol import protocol_hash, shipped_protocols
from stylebench.report.agreement import beside, merge, once
from stylebench.report.leaderboard import SHIPPED_PRESET, narrow, shipped_records
from stylebench.report.revisions import is_earlier
from stylebench.results.records import Record

SEEDS = {SHIPPED_PRESET: {0, 1, 2}, "paper": {0}}  # those that the leaderboard has, at each of its presets
FIRST_TUNING_SEED, EPISODES = 100, 10
BUDGET = ("critic_steps", "estimator_steps", "policy_steps", "batch_size", "hidden", "critic_width", "label_size")


def validate(paths: Sequence[Path]) -> list[str]:
    """A line on what each algorithm covers. Raises with every problem if there is any."""
    located = merge(paths)
    for _, where in (each for each in located if not isinstance(each[0], Record)):
        raise StylebenchError(f"{where} is a record of `imitate`, and only offline results can be submitted.")
    ours = merge([shipped_records()])
    official = {(record.dataset, record.criterion): record for record, _ in ours if isinstance(record, Record)}
    problems = [f"{where}: {problem}" for record, where in located for problem in _problems(record, official)]
    problems += _missing_seeds([record for record, _ in located])
    if problems:
        more = [f"and {len(problems) - 20} more"] if len(problems) > 20 else []
        raise StylebenchError("\n  ".join(["these results cannot be submitted:", *problems[:20], *more]))
    for preset in sorted({_preset(record) for record, _ in located}):
        own = [(record, where) for record, where in located if _preset(record) == preset]
        # The leaderboard lacks most of the paper's seeds, so a whole run there repeats its seed 0 on the way to them.
        together = beside(ours, own) if preset == "paper" else once([*own, *ours])
        narrow(together, preset)  # as `make tables` will
    tasks = dict.fromkeys((record.algorithm, _preset(record), record.task) for record, _ in located)
    counts = Counter((algorithm, preset) for algorithm, preset, _ in tasks)
    return [f"{name}: valid, on {n} of {len(official)} pairs at {preset}" for (name, preset), n in counts.items()]


def _preset(record: Record) -> str:
    """A policy that was trained elsewhere stands in the default tables."""
    return record.preset or SHIPPED_PRESET


def _missing_seeds(records: list[Record]) -> Iterator[str]:
    seeds: dict[tuple[str, ...], set[int]] = {}
    for record in records:
        seeds.setdefault((_preset(record), record.algorithm, record.task, record.protocol), set()).add(record.seed)
    for (preset, *place), ran in seeds.items():
        if missing := SEEDS.get(preset, set()) - ran:
            yield f"{', '.join(place)}: lacks seeds {sorted(missing)}."


def _problems(record: Record, official: dict[tuple[str, str], Record]) -> Iterator[str]:
    ours = official.get((record.dataset, record.criterion))
    if ours is None:
        yield f"{record.dataset}, {record.criterion} is not on the leaderboard."
    elif record.dataset_hash != ours.dataset_hash:
        yield f"its dataset hash is {record.dataset_hash[:12]}, and the leaderboard's is {ours.dataset_hash[:12]}."
    if record.preset not in (None, *SEEDS) or record.overrides:
        yield f"it must use the {' or '.join(SEEDS)} preset, without --set."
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
    if record.preset in SEEDS and record.preset_hash:  # and so it trained on our stages
        preset = read_preset("presets", record.preset, scopes)
        for key in (key for key in BUDGET if record.settings.get(key, preset[key]) != preset[key]):
            yield f"its budget differs: {key} is {record.settings[key]}, and the preset's is {preset[key]}."
