"""Putting records side by side. Those that would mislead together are refused."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter, eq
from pathlib import Path
from typing import Any

from stylebench.code.fingerprint import may_be_same
from stylebench.errors import StylebenchError
from stylebench.files import digest
from stylebench.progress import notice
from stylebench.results.files import read_any
from stylebench.results.records import ImitationRecord

Located = tuple[Any, str]  # a record of either track, with its "file:line"
OWN_MARK = " (Minari)"
OLDER_MARK = " (older code)"
CODE = "hash of the code"
AGAIN = "Run the older ones again."


def unmarked(name: str) -> str:
    """An algorithm's or a dataset's, as commands take it."""
    return name.removesuffix(OWN_MARK).partition(OLDER_MARK)[0]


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
    for record, where in _minari_apart(list(located)):
        first, first_where = merged.setdefault(record.identity, (record, where))
        if first is record:
            continue
        pairs = {key: [getattr(each, key, None) for each in (first, record)] for key in _SUBSTANCE}
        if differing := [key for key, values in pairs.items() if not alike(*values)]:
            raise StylebenchError(
                f"conflicting duplicates: {first_where} and {where} are both {record.algorithm} on "
                f"{record.task}, seed {record.seed}, but differ in "
                f"{', '.join(_SUBSTANCE[key] for key in differing)}. Keep one."
            )
    return list(merged.values())


def beside(shipped: list[Located], own: list[Located]) -> list[Located]:
    """A repeat of a shipped setup, such as the quickstart's, gives way with all its seeds and protocols."""
    if not own:
        return shipped
    own = _minari_apart([*shipped, *own])[len(shipped) :]
    taken = {record.setup for record, _ in shipped}
    repeats = [record.algorithm for record, _ in own if record.setup in taken]
    if repeats:
        names = ", ".join(sorted(set(repeats)))
        notice(f"{len(repeats)} of your records repeat shipped runs of {names}. They show only without --shipped.")
    return [*shipped, *((record, where) for record, where in own if record.setup not in taken)]


def code_version(record: Any) -> dict[str, Any]:
    """Two versions agree if all that both of them hold does."""
    version = {"revision": record.revision, CODE: record.code_hash or ""}
    if record.code_hash:
        version |= {name: stamp for name, stamp in record.reads.items() if name.startswith(("file ", "package "))}
    return version


def _minari_apart(located: list[Located]) -> list[Located]:
    """Marks the runs on a user's Minari dataset, beside those on the shipped demonstrator that has its name."""
    imitations = [record for record, _ in located if isinstance(record, ImitationRecord)]
    demonstrators = {record.dataset for record in imitations if record.demonstrated_return is not None}
    marked = []
    for record, where in located:
        if (
            record.dataset in demonstrators
            and isinstance(record, ImitationRecord)
            and record.demonstrated_return is None
        ):
            record = record.model_copy(update={"dataset": record.dataset + OWN_MARK})
        marked.append((record, where))
    return marked


_SUBSTANCE = {
    "dataset_hash": "dataset hash",
    "demonstrations_hash": "demonstrations",
    "settings": "settings",
    "revision": "revision",
    "code_hash": "code",
    "labels": "scores",
    "returns": "scores",
    "unseen": "scores of unseen combinations",
}


def alike(first: Any, second: Any) -> bool:
    """A record lacks the settings that came after it, and a hash may be known in part. What both have is compared."""
    if isinstance(first, dict) and isinstance(second, dict):
        shared = first.keys() & second.keys()
        return all((may_be_same if key == CODE else eq)(first[key], second[key]) for key in shared)
    return may_be_same(first, second) if isinstance(first, str) and isinstance(second, str) else bool(first == second)


def _agree(
    located: list[Located], what: str, within: Callable[..., Any], value: Callable[..., Any], fix: str = AGAIN
) -> None:
    seen: dict[Any, dict[str, Any]] = {}  # in each group, where each distinct value first was
    for record, where in located:
        own, others = value(record), seen.setdefault(within(record), {})
        if own is None or own in others.values():
            continue
        for other_where, other in others.items():
            if not alike(own, other):
                keys = [key for key in own if other.get(key, own[key]) != own[key]] if isinstance(own, dict) else []
                differ = f"differ in {', '.join(keys)}" if keys else "differ"
                raise StylebenchError(f"mixed {what} for {record.dataset}: {other_where} and {where} {differ}. {fix}")
        others[where] = own


def check_imitations(imitations: list[Located]) -> None:
    agree = partial(_agree, imitations)
    agree("demonstrations", lambda r: r.setup._replace(algorithm=""), lambda r: r.demonstrations_hash)
    agree("definitions of a criterion", lambda r: r.task, lambda r: r.criterion_hash)
    agree("settings", lambda r: r.setup, lambda r: r.settings)
    agree("revisions of an algorithm", lambda r: r.setup, lambda r: r.revision)


def check_agreement(located: list[Located], mixed_data: bool) -> None:
    agree = partial(_agree, located)
    dataset, task, setup = attrgetter("dataset"), attrgetter("dataset", "criterion"), attrgetter("setup")
    if not mixed_data:
        agree("dataset hashes", dataset, lambda r: r.dataset_hash, f"{AGAIN} --allow-mixed-data shows them anyway.")
    agree("dataset cards", dataset, lambda r: (r.card_criteria, r.reference_returns))
    agree("definitions of a criterion", task, lambda r: r.criterion_hash)
    agree("definitions of a criterion", task, lambda r: [(x.label, x.name) for x in r.labels])
    agree("ways of scoring falls", dataset, lambda r: r.labels[0].falls is None)
    agree("definitions of a protocol", attrgetter("dataset", "protocol"), lambda r: r.protocol_hash)
    agree("settings", setup, lambda r: None if r.preset else digest(r.settings), "Give each a name of its own.")
    agree("settings", setup, lambda r: r.settings)
    agree("numbers of episodes", setup, lambda r: [len(x.steps) for x in r.labels])
    agree("revisions of an algorithm", attrgetter("dataset", "algorithm"), lambda r: r.revision)
    agree("versions of an algorithm's code", attrgetter("dataset", "algorithm"), code_version)
