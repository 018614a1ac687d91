"""Whether results can stand beside the shipped ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from stylebench.data.cards import shipped_cards
from stylebench.data.suites import shipped_suites
from stylebench.errors import StylebenchError
from stylebench.methods.presets import read_preset
from stylebench.methods.weighted.settings import BUDGET
from stylebench.protocols.protocol import protocol_hash, shipped_protocols
from stylebench.report.agreement import alike, code_version, merge, once
from stylebench.report.leaderboard import SHIPPED_PRESET, shipped_records
from stylebench.report.selection import Query, select
from stylebench.report.sources import of_same_policy
from stylebench.results.records import Record
from stylebench.results.run import FIRST_TUNING_SEED, Setup

EPISODES = 10


def validate(paths: Sequence[Path]) -> list[str]:
    """A line on what each algorithm covers. Raises with every problem if there is any."""
    located = merge(paths)
    for record, where in located:
        if not isinstance(record, Record):
            raise StylebenchError(f"{where} is a record of `imitate`, and only offline results can be submitted.")
    ours = merge([shipped_records()])
    official = {(record.dataset, record.criterion): record for record, _ in ours if isinstance(record, Record)}
    problems = [f"{where}: {problem}" for record, where in located for problem in _problems(record, official)]
    records = [record for record, _ in located]
    problems += [*_seed_problems(records), *dict.fromkeys(_source_problems(records))]
    if problems:
        more = [f"and {len(problems) - 20} more"] if len(problems) > 20 else []
        raise StylebenchError("\n  ".join(["these results cannot be submitted:", *problems[:20], *more]))
    for preset in sorted({_preset(record) for record, _ in located}):
        own = [(record, where) for record, where in located if _preset(record) == preset]
        # The leaderboard lacks most of the paper's seeds, so a whole run there repeats its seed 0 on the way to them.
        repeated = {record.identity for record, _ in ours} if preset == "paper" else set()
        new = [(record, where) for record, where in own if record.identity not in repeated]
        select(once([*new, *ours]), Query(preset=preset))  # as `make tables` will
    tasks = dict.fromkeys((record.algorithm, _preset(record), record.task) for record, _ in located)
    counts = Counter((algorithm, preset) for algorithm, preset, _ in tasks)
    return [f"{name}: valid, on {n} of {len(official)} tasks at {preset}" for (name, preset), n in counts.items()]


def _preset(record: Record) -> str:
    """A policy that was trained elsewhere stands in the default tables."""
    return record.preset or SHIPPED_PRESET


def _needed_seeds(dataset: str) -> dict[str, tuple[int, ...]]:
    """By preset."""
    return next((suite.seeds for suite in shipped_suites().values() if dataset in suite.datasets), {})


def _seed_problems(records: list[Record]) -> Iterator[str]:
    """Any further seeds follow on from 0, on every task alike, so that none can be picked."""
    held: dict[tuple[Setup, str], set[int]] = {}
    needed: dict[tuple[str, str, str], set[int]] = {}
    for record in records:
        held.setdefault((record.setup, record.protocol), set()).add(record.seed)
        seeds = needed.setdefault((record.algorithm, record.preset or "", record.protocol), set())
        seeds.update(_needed_seeds(record.dataset).get(_preset(record), ()))
        seeds.update(range(record.seed + 1) if record.seed < FIRST_TUNING_SEED else ())
    for (setup, protocol), seeds in held.items():
        missing = sorted(needed[setup.algorithm, setup.preset, protocol] - seeds)
        if missing:
            lacks = f"lacks seeds {missing[:10]}{' and more' if missing[10:] else ''}"
            yield f"{setup.algorithm}, {setup.task}, {protocol}: {lacks}. Every task needs the same seeds, from 0 on."


def _source_problems(records: list[Record]) -> Iterator[str]:
    versions: dict[str, dict[str, object]] = {}
    policies: dict[tuple[Setup, int], Record] = {}
    for record in records:
        version = versions.setdefault(record.algorithm, {})
        if not alike(version, code_version(record)):
            yield f"{record.algorithm} ran with several versions of its code. Run the older ones again."
        version |= code_version(record)
        if not of_same_policy(record, policies.setdefault((record.setup, record.seed), record)):
            yield f"{record.algorithm}, {record.task}, seed {record.seed}: its protocols scored several policies."


def _problems(record: Record, official: dict[tuple[str, str], Record]) -> Iterator[str]:
    ours = official.get((record.dataset, record.criterion))
    if ours is None:
        yield f"{record.dataset}, {record.criterion} is not on the leaderboard."
    elif record.dataset_hash != ours.dataset_hash:
        yield f"its dataset hash is {record.dataset_hash[:12]}, and the leaderboard's is {ours.dataset_hash[:12]}."
    presets = _needed_seeds(record.dataset)
    if ours is not None and (_preset(record) not in presets or record.overrides):
        yield f"it must use the {' or '.join(presets)} preset, without --set."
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
    if record.budgeted and record.preset in _needed_seeds(record.dataset):
        preset = read_preset("weighted", _preset(record), scopes)
        for key in BUDGET:
            if record.settings.get(key, preset[key]) != preset[key]:
                yield f"its budget differs: {key} is {record.settings[key]}, and the preset's is {preset[key]}."
