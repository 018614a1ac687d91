"""Records whose preset or demonstrations have changed under their name. They are never averaged with today's."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from stylebench.files import shipped
from stylebench.results.records import FORMAT_1_FAMILIES, ImitationRecord, Record
from stylebench.schema import read_toml

MARK, OWN_MARK = " (earlier)", " (Minari)"
NOTE = "Methods marked so ran at an earlier revision of the preset."


class _EarlierImitation(ImitationRecord):
    """An imitation record has no hash of its preset, so only a later one beside it shows that its budget is old."""


def is_earlier(record: Any) -> bool:
    if isinstance(record, ImitationRecord):
        noiseless = (record.algorithm, record.preset) == ("bco", "fast") and "cloning_noise" not in record.settings
        return noiseless or isinstance(record, _EarlierImitation)
    return isinstance(record, Record) and record.preset_hash in _earlier_hashes()


def imitations_apart(located: Iterable[tuple[Any, str]]) -> list[tuple[Any, str]]:
    """Beside today's, marks a first release's budget, and a Minari dataset that has a shipped demonstrator's name."""
    located = list(located)
    imitations = [record for record, _ in located if isinstance(record, ImitationRecord)]
    demonstrators = {record.dataset for record in imitations if record.demonstrated_return is not None}
    today = {record.identity[:4]: record.settings for record in imitations if record.version > 1}

    def marked(record: ImitationRecord) -> ImitationRecord:
        if record.dataset in demonstrators and record.demonstrated_return is None:
            return record.model_copy(update={"dataset": record.dataset + OWN_MARK})
        usual = record.settings | today.get(record.identity[:4], {})
        outdated = record.version == 1 and any(usual[key] != value for key, value in record.settings.items())
        return _EarlierImitation(**dict(record)) if outdated else record

    return [(marked(r) if isinstance(r, ImitationRecord) else r, where) for r, where in located]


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
