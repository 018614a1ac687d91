"""Which records go into one table. Anything that would make it misleading is refused."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from stylebench.errors import StylebenchError
from stylebench.files import digest
from stylebench.harness.records import ImitationRecord, Record, read_any
from stylebench.progress import notice

Located = tuple[Any, str]  # a record of either track, with its "file:line"
AGAIN = "Run the older ones again."


@dataclass(frozen=True)
class Selection:
    preset: str | None  # None when there are only policies that were trained elsewhere
    overrides: dict[str, Any]
    records: list[Record]
    variations: list[Record]  # the whole preset, whatever was overridden: what ablations are made of
    mixed_data: bool = False
    imitations: Sequence[ImitationRecord] = ()  # only ever in a table of their own

    @property
    def setup(self) -> str:
        return " ".join([self.preset or "external", *assignments(self.overrides)])


def assignments(overrides: dict[str, Any]) -> list[str]:
    """As `--set` takes them."""
    spell = {key: json.dumps(value, separators=(",", ":")).strip('"[]') for key, value in overrides.items()}
    return [f"{key}={spell[key]}" for key in sorted(spell)]


def merge(paths: Iterable[Path]) -> list[Located]:
    """Each record once. Two that claim the same place must agree."""
    merged: dict[Any, Located] = {}
    for path in paths:
        found = list(read_any(path))
        if not found:
            raise StylebenchError(f"{path} holds no records. `stylebench evaluate` writes them as .jsonl files.")
        for record, where in found:
            first, first_where = merged.setdefault(record.identity, (record, where))
            if differing := [key for key in _SUBSTANCE if getattr(first, key, None) != getattr(record, key, None)]:
                raise StylebenchError(
                    f"conflicting duplicates: {first_where} and {where} are both {record.algorithm} on "
                    f"{record.task}, seed {record.seed}, but differ in "
                    f"{', '.join(_SUBSTANCE[key] for key in differing)}. Keep one."
                )
    return _in_order(merged.values())


def beside(shipped: list[Located], own: list[Located]) -> list[Located]:
    """A repeat of a shipped run, such as the quickstart's, gives way: another device never quite agrees with it."""
    taken = {record.identity for record, _ in shipped}
    new = [(record, where) for record, where in own if record.identity not in taken]
    if len(new) < len(own):
        notice(f"{len(own) - len(new)} of your records repeat shipped runs. They show only without --shipped.")
    return _in_order([*shipped, *new])


def _in_order(located: Iterable[Located]) -> list[Located]:
    return sorted(located, key=lambda each: (len(each[0].identity), each[0].identity))


_SUBSTANCE = {
    "dataset_hash": "dataset hash",
    "demonstrations_hash": "demonstrations",
    "settings": "settings",
    "code_hash": "code",
    "labels": "scores",
    "returns": "scores",
    "unseen": "scores of unseen combinations",
}


def select(located: list[Located], preset: str | None, overrides: dict[str, Any], mixed_data: bool) -> Selection:
    """The runs of one preset with one set of overrides, and every policy that was trained elsewhere."""
    imitations = select_imitations(located, preset)
    located = [(record, where) for record, where in located if isinstance(record, Record)]
    if imitations and not located:
        return Selection(preset, overrides, [], [], imitations=imitations)
    setups = {(r.preset, digest(r.overrides)): (r.preset, r.overrides) for r, _ in located if r.preset}
    fitting = [setup for setup in setups.values() if preset in (None, setup[0])]
    exact = [setup for setup in fitting if setup[1] == overrides]
    if overrides or (preset and exact):
        fitting = exact
    if len(fitting) > 1 or (not fitting and (preset or overrides)):
        flags = (" --set ".join([f"--preset {name}", *assignments(changed)]) for name, changed in setups.values())
        problem = "these records mix presets or settings" if fitting else "no record has that preset and settings"
        raise StylebenchError(f"{problem}. Choose one of: {'; '.join(flags) or 'none'}.")
    preset, overrides = fitting[0] if fitting else (None, {})
    variations = [(record, where) for record, where in located if record.preset in (preset, None)]
    _check_agreement(variations, mixed_data)
    records = [record for record, _ in variations if record.preset is None or record.overrides == overrides]
    if len(records) < len(located):
        notice(
            f"{len(located) - len(records)} records have another preset or settings, and are not in the main tables."
        )
    return Selection(preset, overrides, records, [record for record, _ in variations], mixed_data, imitations)


def select_imitations(located: list[Located], preset: str | None) -> list[ImitationRecord]:
    imitations = [(r, where) for r, where in located if isinstance(r, ImitationRecord) and preset in (None, r.preset)]
    settings = _shared_settings(record for record, _ in imitations)
    for what, value in (("demonstrations", attrgetter("demonstrations_hash")), ("settings", settings)):
        _agree(imitations, what, lambda record: record.identity[:3], value, AGAIN)
    return [record for record, _ in imitations]


def _shared_settings(records: Iterable[Any]) -> Callable[[Any], dict[str, Any]]:
    """A record lacks the settings that came after it, so only those that all hold are compared."""
    held = {frozenset(record.settings) for record in records}
    return lambda record: {key: value for key, value in record.settings.items() if all(key in keys for keys in held)}


def _agree(located: list[Located], what: str, within: Callable[..., Any], value: Callable[..., Any], fix: str) -> None:
    seen: dict[Any, Located] = {}
    for record, where in (each for each in located if value(each[0]) is not None):
        first, first_where = seen.setdefault(within(record), (record, where))
        if value(first) != value(record):
            raise StylebenchError(f"mixed {what} for {record.dataset}: {first_where} and {where} differ. {fix}")


def _check_agreement(located: list[Located], mixed_data: bool) -> None:
    agree = partial(_agree, located)

    def dataset(record: Record) -> str:
        return record.dataset

    def pair(record: Record) -> Any:
        return record.dataset, record.criterion

    def cell(record: Record) -> Any:
        return record.dataset, record.criterion, record.algorithm, digest(record.overrides)

    if not mixed_data:
        agree("dataset hashes", dataset, lambda r: r.dataset_hash, f"{AGAIN} --allow-mixed-data shows them anyway.")
    agree("dataset cards", dataset, lambda r: (r.card_criteria, r.reference_returns), AGAIN)
    agree("versions of the preset", dataset, lambda r: r.preset_hash, AGAIN)
    agree(
        "definitions of a criterion", pair, lambda r: (r.criterion_hash, [(x.label, x.name) for x in r.labels]), AGAIN
    )
    settings = _shared_settings(record for record, _ in located if record.preset)
    agree("settings", cell, lambda r: (r.preset and settings(r), [len(x.steps) for x in r.labels]), AGAIN)
    agree("versions of an algorithm's code", lambda r: (r.dataset, r.algorithm), lambda r: r.code_hash or "", AGAIN)
