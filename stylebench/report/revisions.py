"""Records from an earlier revision of a preset. They are marked, and never averaged with today's."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from stylebench.files import shipped
from stylebench.results.records import FORMAT_1_FAMILIES, ImitationRecord, Record
from stylebench.schema import read_toml

MARK = " (earlier)"
NOTE = "Methods marked so ran at an earlier revision of the preset."


def is_earlier(record: Any) -> bool:
    if isinstance(record, ImitationRecord):  # it has no hash of its preset, and only this has changed
        return (record.algorithm, record.preset) == ("bco", "fast") and "cloning_noise" not in record.settings
    return isinstance(record, Record) and record.preset_hash in _earlier_hashes()


def kept_apart(located: Iterable[tuple[Any, str]]) -> list[tuple[Any, str]]:
    """An earlier record keeps its name, which programs look up, unless its method or family has today's records too."""
    located = list(located)
    today = (record for record, _ in located if isinstance(record, Record) and not is_earlier(record))
    taken = {group for record in today for group in _groups(record)}
    return [(_renamed(r) if is_earlier(r) and _groups(r) & taken else r, where) for r, where in located]


def _groups(record: Any) -> set[tuple[str | None, str]]:
    """What the offline tables average within."""
    if not isinstance(record, Record):
        return set()
    return {(record.preset, name) for name in (record.algorithm, _family(record)) if name}


def _renamed(record: Record) -> Record:
    family = _family(record)
    return record.model_copy(update={"algorithm": record.algorithm + MARK, "family": family and family + MARK})


def _family(record: Record) -> str | None:
    return record.family or next((name for name, own in FORMAT_1_FAMILIES.items() if record.algorithm in own), None)


@cache
def _earlier_hashes() -> set[str]:
    return set(read_toml(shipped("baselines") / "earlier_presets.toml")["hashes"])
