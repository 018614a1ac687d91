"""Putting records side by side. Those that would mislead together are refused."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from stylebench.code.fingerprint import may_be_same
from stylebench.errors import StylebenchError
from stylebench.files import digest
from stylebench.progress import notice
from stylebench.report.revisions import imitations_apart, is_earlier
from stylebench.results.files import read_any
from stylebench.results.records import Record

Located = tuple[Any, str]  # a record of either track, with its "file:line"
AGAIN = "Run the older ones again."


def merge(paths: Iterable[Path]) -> list[Located]:
    located: list[Located] = []
    for path in paths:
        if not (found := list(read_any(path))):
            raise StylebenchError(f"{path} holds no records. `stylebench evaluate` writes them as .jsonl files.")
        located += found
    return once(located)


def once(located: Iterable[Located]) -> list[Located]:
    """Each record once. Two that claim the same place must agree."""
    merged: dict[Any, Located] = {}
    for record, where in imitations_apart(located):
        first, first_where = merged.setdefault(_place(record), (record, where))
        if first is record:
            continue
        pairs = {key: [getattr(each, key, None) for each in (first, record)] for key in _SUBSTANCE}
        if differing := [key for key, values in pairs.items() if not _alike(*values)]:
            raise StylebenchError(
                f"conflicting duplicates: {first_where} and {where} are both {record.algorithm} on "
                f"{record.task}, seed {record.seed}, but differ in "
                f"{', '.join(_SUBSTANCE[key] for key in differing)}. Keep one."
            )
    return _in_order(merged.values())


def beside(shipped: list[Located], own: list[Located]) -> list[Located]:
    """A repeat of a shipped run, such as the quickstart's, gives way: another device never quite agrees with it."""
    own = imitations_apart([*shipped, *own])[len(shipped) :]
    taken = {_place(record) for record, _ in shipped}
    new = [(record, where) for record, where in own if _place(record) not in taken]
    if len(new) < len(own):
        notice(f"{len(own) - len(new)} of your records repeat shipped runs. They show only without --shipped.")
    return _in_order([*shipped, *new])


def _place(record: Any) -> tuple[Any, ...]:
    return record.identity, is_earlier(record)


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


def check_imitations(imitations: list[Located]) -> None:
    _agree(imitations, "demonstrations", lambda r: r.identity[:3], lambda r: r.demonstrations_hash, AGAIN)
    _agree(imitations, "definitions of a criterion", lambda r: r.task, lambda r: r.criterion_hash, AGAIN)
    _agree(imitations, "settings", lambda r: (r.identity[:4], is_earlier(r)), lambda r: r.settings, AGAIN)


def _alike(first: Any, second: Any) -> bool:
    """Formats differ in which settings they list and in how much a hash holds, so only what both have is compared."""
    if isinstance(first, dict) and isinstance(second, dict):
        return all(first[key] == second[key] for key in first.keys() & second.keys())
    return may_be_same(first, second) if isinstance(first, str) and isinstance(second, str) else bool(first == second)


def _agree(located: list[Located], what: str, within: Callable[..., Any], value: Callable[..., Any], fix: str) -> None:
    seen: dict[Any, dict[str, tuple[Any, str]]] = {}  # in each group, each distinct value and where it first was
    for record, where in located:
        own, others = value(record), seen.setdefault(within(record), {})
        for other, other_where in () if own is None or repr(own) in others else others.values():
            if not _alike(own, other):
                raise StylebenchError(f"mixed {what} for {record.dataset}: {other_where} and {where} differ. {fix}")
        if own is not None:
            others.setdefault(repr(own), (own, where))


def check_agreement(located: list[Located], mixed_data: bool) -> None:
    agree, dataset, pair = partial(_agree, located), attrgetter("dataset"), attrgetter("dataset", "criterion")

    def cell(record: Record) -> Any:
        return record.identity[:5]

    if not mixed_data:
        agree("dataset hashes", dataset, lambda r: r.dataset_hash, f"{AGAIN} --allow-mixed-data shows them anyway.")
    agree("dataset cards", dataset, lambda r: (r.card_criteria, r.reference_returns), AGAIN)
    agree("versions of the preset", lambda r: (r.dataset, is_earlier(r)), lambda r: r.preset_hash, AGAIN)
    agree("definitions of a criterion", pair, lambda r: r.criterion_hash, AGAIN)
    agree("definitions of a criterion", pair, lambda r: [(x.label, x.name) for x in r.labels], AGAIN)
    agree("ways of scoring falls", dataset, lambda r: r.labels[0].falls is None, AGAIN)
    agree("definitions of a protocol", lambda r: (r.dataset, r.protocol), lambda r: r.protocol_hash, AGAIN)
    agree("settings", cell, lambda r: None if r.preset else digest(r.settings), "Give each a name of its own.")
    agree("settings", cell, lambda r: r.settings, AGAIN)
    agree("numbers of episodes", cell, lambda r: [len(x.steps) for x in r.labels], AGAIN)
    agree("versions of an algorithm's code", lambda r: (r.dataset, r.algorithm), lambda r: r.code_hash or "", AGAIN)
