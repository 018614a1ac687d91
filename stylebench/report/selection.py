"""Which records go into one table. Anything that would make it misleading is refused."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from stylebench.errors import StylebenchError
from stylebench.files import digest
from stylebench.progress import notice
from stylebench.results.records import ImitationRecord, Record, read_any
from stylebench.schema import lowercase

Located = tuple[Any, str]  # a record of either track, with its "file:line"
AGAIN = "Run the older ones again."
_WORDS = {"same": None} | dict.fromkeys(["true", "yes", "on"], True) | dict.fromkeys(["false", "no", "off"], False)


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
            if differing := [
                key for key in _SUBSTANCE if not _alike(*(getattr(r, key, None) for r in (first, record)))
            ]:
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
    preset, overrides = _setup([record for record, _ in located if record.preset], preset, overrides)
    variations = [(record, where) for record, where in located if record.preset in (preset, None)]
    _check_agreement(variations, mixed_data)
    records = with_overrides([record for record, _ in variations], overrides)
    if len(records) < len(located):
        notice(
            f"{len(located) - len(records)} records have another preset or settings, and are not in the main tables."
        )
    return Selection(preset, overrides, records, [record for record, _ in variations], mixed_data, imitations)


def all_overrides(records: Iterable[Record]) -> dict[str, Any]:
    return {key: value for record in records for key, value in record.overrides.items()}


def with_overrides(records: list[Record], overrides: dict[str, Any]) -> list[Record]:
    """Those that a run with this `--set` would leave. It passes over the keys that a method does not use."""
    fitting = [
        record
        for record in records
        if not record.preset or record.overrides == {k: v for k, v in overrides.items() if k in record.settings}
    ]
    closest = {r.identity[:4]: r.overrides for r in sorted(fitting, key=lambda record: len(record.overrides))}
    return [record for record in fitting if record.overrides == closest[record.identity[:4]]]


def _setup(records: list[Record], preset: str | None, typed: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
    """The preset and overrides that were asked for, or else the only ones that there are."""
    fitting = [record for record in records if preset in (None, record.preset)]
    overrides = {key: spelt_as(fitting, key, value) for key, value in typed.items()}
    exact = with_overrides(fitting, overrides)
    if not overrides and not (preset and exact):
        overrides, exact = all_overrides(fitting), fitting
    presets = {record.preset for record in exact}
    found = all_overrides(exact) == overrides and (exact or not preset)
    if not found or len(presets) > 1 or len(with_overrides(exact, overrides)) < len(exact):
        flags = dict.fromkeys(" --set ".join([f"--preset {r.preset}", *assignments(r.overrides)]) for r in records)
        problem = "these records mix presets or settings" if found else "no record has that preset and settings"
        raise StylebenchError(f"{problem}. Choose one of: {'; '.join(flags) or 'none'}.")
    return next(iter(presets), None), overrides


def spelt_as(records: list[Record], key: str, typed: Any) -> Any:
    """The value in these records that a user means: `1` for 1.0, `64` for [64], `Random` for "random"."""
    plain = lowercase(typed) if isinstance(typed, str) else json.loads(json.dumps(typed))
    meanings = [typed, str(typed), plain, [plain], *([_WORDS[plain]] if str(plain) in _WORDS else [])]
    held = [record.overrides[key] for record in records if key in record.overrides]
    return next((value for meaning in meanings for value in held if value == meaning), typed)


def select_imitations(located: list[Located], preset: str | None) -> list[ImitationRecord]:
    imitations = [(r, where) for r, where in located if isinstance(r, ImitationRecord) and preset in (None, r.preset)]
    _agree(imitations, "demonstrations", lambda r: r.identity[:3], lambda r: r.demonstrations_hash, AGAIN)
    _agree(imitations, "settings", lambda r: r.identity[:4], lambda r: r.settings, AGAIN)
    return [record for record, _ in imitations]


def _alike(first: Any, second: Any) -> bool:
    """Records differ in which settings they list, so only those that both hold are compared."""
    if isinstance(first, dict) and isinstance(second, dict):
        return all(first[key] == second[key] for key in first.keys() & second.keys())
    return bool(first == second)


def _agree(located: list[Located], what: str, within: Callable[..., Any], value: Callable[..., Any], fix: str) -> None:
    seen: dict[Any, Located] = {}
    for record, where in (each for each in located if value(each[0]) is not None):
        first, first_where = seen.setdefault(within(record), (record, where))
        if not _alike(value(first), value(record)):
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
    agree("settings", cell, lambda r: r.preset and r.settings, AGAIN)
    agree("settings", cell, lambda r: [len(x.steps) for x in r.labels], AGAIN)
    agree("versions of an algorithm's code", lambda r: (r.dataset, r.algorithm), lambda r: r.code_hash or "", AGAIN)
