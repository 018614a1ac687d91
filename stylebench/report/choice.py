"""Narrowing records to the datasets, criteria and algorithms that a user names."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from stylebench.data import store
from stylebench.data.registry import shipped_variant
from stylebench.errors import StylebenchError, unknown
from stylebench.methods.catalogue import PAPER_COLUMNS
from stylebench.report.agreement import Located
from stylebench.report.revisions import MARK, OWN_MARK

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Choice:
    """Named after a record's fields. An empty one allows any value."""

    dataset: tuple[str, ...] = ()
    criterion: tuple[str, ...] = ()
    algorithm: tuple[str, ...] = ()

    @classmethod
    def of(cls, datasets: Names, criteria: Names, algorithms: Names) -> "Choice":
        """In any spelling that `evaluate` takes."""
        stored = (str(shipped_variant(n) or n.removeprefix(f"{store.NAMESPACE}/")) for n in _listed(datasets))
        combined = ("+".join(map(str.strip, name.split("+"))) for name in _listed(criteria))
        return cls(tuple(stored), tuple(combined), tuple(_listed(algorithms)))

    def apply(self, located: list[Located]) -> list[Located]:
        kept, wanted = located, {field: set(names) for field, names in vars(self).items() if names}
        for field, names in wanted.items():
            held = sorted({name for record, _ in located for name in _names(record, field)})
            for name in sorted(names - {"all", *held}):
                raise unknown(f"{field} in these records:", name, held)
            names |= set(PAPER_COLUMNS if field == "algorithm" else held) if "all" in names else set()
            kept = [(record, where) for record, where in kept if _names(record, field) & names]
        if located and not kept:
            raise StylebenchError(f"no record has that {' and '.join(wanted)} together.")
        return kept


def _names(record: Any, field: str) -> set[str]:
    """A name also chooses what is marked apart from it."""
    name = getattr(record, field)
    return {name, name.removesuffix(MARK).removesuffix(OWN_MARK)} if name else set()


def _listed(names: Names) -> list[str]:
    return [str(name).strip() for name in ([names] if isinstance(names, str) else names or ())]
