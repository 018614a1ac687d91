"""Narrowing records to the suite, datasets, criteria and algorithms that a user names."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from stylebench.data.names import stored_name
from stylebench.data.suites import Suite, find_suite, shipped_suites
from stylebench.errors import StylebenchError, unknown
from stylebench.progress import notice
from stylebench.report.agreement import Located, unmarked
from stylebench.results.records import Record

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Choice:
    """The first three are named after a record's fields. An empty one allows any value."""

    dataset: tuple[str, ...] = ()
    criterion: tuple[str, ...] = ()
    algorithm: tuple[str, ...] = ()
    suite: Suite | None = None

    @classmethod
    def of(cls, datasets: Names, criteria: Names, algorithms: Names, suite: str | Path | None = None) -> "Choice":
        """In any spelling that `evaluate` takes."""
        combined = ("+".join(map(str.strip, name.split("+"))) for name in _listed(criteria))
        chosen = None if suite is None else find_suite(suite)
        return cls(tuple(map(stored_name, _listed(datasets))), tuple(combined), tuple(_listed(algorithms)), chosen)

    @property
    def suites(self) -> list[Suite]:
        """The first gives the order of the algorithms and the columns of the tables."""
        return [self.suite] if self.suite else list(shipped_suites().values())

    @property
    def names_criteria(self) -> bool:
        return bool(self.criterion or (self.suite and self.suite.criteria))

    def suites_naming(self, dataset: str, criterion: str) -> list[Suite]:
        return [suite for suite in self.suites if suite.criteria and suite.holds(dataset, criterion)]

    def apply(self, located: list[Located]) -> list[Located]:
        kept = located = self._in_suite(located, self.suite) if self.suite else located
        fields = [field for field in ("dataset", "criterion", "algorithm") if getattr(self, field)]
        for field in fields:
            names = set(getattr(self, field))
            spellings = {name: _spellings(name) for name in {getattr(record, field) for record, _ in located} if name}
            held = set().union(*spellings.values())
            if absent := names - held - {"all"}:
                raise unknown(f"{field} in these records:", min(absent), sorted(held))
            if "all" in names:
                names |= set(self.suites[0].all if field == "algorithm" else held)
            chosen = {name for name in spellings if spellings[name] & names}
            kept = [(record, where) for record, where in kept if getattr(record, field) in chosen]
        if located and not kept:
            raise StylebenchError(f"no record has that {' and '.join(fields)} together.")
        return kept

    @property
    def families(self) -> dict[str, tuple[str, ...]]:
        """Those that a card declares."""
        suites = *shipped_suites().values(), *self.suites
        return {name: members for suite in suites for name, members in suite.families.items()}

    def _in_suite(self, located: list[Located], suite: Suite) -> list[Located]:
        kept = [(r, where) for r, where in located if isinstance(r, Record) and suite.holds(r.dataset, r.criterion)]
        if suite.algorithms and not suite.open and not self.algorithm:
            others = {record.algorithm for record, _ in kept} - {*suite.algorithms, *suite.references}
            kept = [(record, where) for record, where in kept if record.algorithm not in others]
            if others:
                notice(
                    f"The suite {suite.name} leaves out {', '.join(sorted(others))}, as its card does not list them."
                )
        if not kept:
            raise StylebenchError(f"no record is of the suite {suite.name}. `stylebench evaluate --suite` runs it.")
        return kept


def _spellings(name: str) -> set[str]:
    """A name also chooses what is marked apart from it."""
    return {name, unmarked(name)}


def _listed(names: Names) -> list[str]:
    return [str(name).strip() for name in ([names] if isinstance(names, str) else names or ())]
