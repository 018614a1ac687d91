"""A suite: the card that says which tasks and algorithms make up a table. Ours are in registry/suites."""

from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, model_validator

from stylebench.data.cards import is_custom, is_toml, load_criterion, parts_of
from stylebench.data.names import stored_name
from stylebench.errors import unknown
from stylebench.files import shipped
from stylebench.schema import Name, Strict, lowercase, parse, read_toml

MAIN = "main"

Names = tuple[Annotated[str, Field(min_length=1)], ...]


class Suite(Strict):
    name: Name
    description: str = ""  # a sentence on what it measures
    datasets: Annotated[Names, Field(min_length=1)]
    criteria: Names = ()  # by default, those on each dataset's card
    algorithms: Names = ()  # in the order of its tables
    references: Names = ()  # floors and ceilings, which are not ranked
    open: bool = False  # whether its tables also hold any other algorithm that has run on it
    core: Names = ()  # what `--algo all` stands for; by default, all its algorithms
    families: dict[str, Names] = Field(default_factory=dict)  # all that a hypervolume needs, the baseline first
    columns: dict[str, Names] = Field(default_factory=dict)  # of a table that shows only some of its algorithms
    parts: dict[str, Names] = Field(default_factory=dict)  # the settings that an algorithm's ablation turns off
    seeds: dict[str, tuple[NonNegativeInt, ...]] = Field(default_factory=dict)  # that a submission needs, by preset

    @model_validator(mode="after")
    def _check(self) -> Self:
        for names in (self.core, *self.families.values(), *self.columns.values(), self.parts):
            for name in names:
                if name not in self.algorithms:
                    raise unknown("algorithm of this suite", name, self.algorithms)
        for table in self.columns:
            if table not in ("alignment", "style-task"):
                raise unknown("table in `columns`", table, ["alignment", "style-task"])
        return self

    @property
    def all(self) -> Names:
        return self.core or self.algorithms

    @cached_property
    def criterion_names(self) -> list[str]:
        """As records know them."""
        return [
            "+".join(load_criterion(part).name if is_custom(part) else str(part) for part in parts_of(criterion))
            for criterion in self.criteria
        ]

    def holds(self, dataset: str, criterion: str) -> bool:
        return dataset in self.datasets and (not self.criteria or criterion in self.criterion_names)


@cache
def shipped_suites() -> dict[str, Suite]:
    """The main one first."""
    suites = {path.stem: _read_card(path) for path in sorted(shipped("registry").glob("suites/*.toml"))}
    return {MAIN: suites[MAIN]} | suites


def find_suite(wanted: str | Path | None = None) -> Suite:
    """By a shipped one's name, or by the path of a card."""
    if wanted is not None and (isinstance(wanted, Path) or is_toml(wanted)):
        return _read_card(Path(wanted))
    name = MAIN if wanted is None else lowercase(wanted)
    if name not in shipped_suites():
        raise unknown("suite", name, shipped_suites())
    return shipped_suites()[name]


def _read_card(path: Path) -> Suite:
    suite = parse(Suite, {"name": path.stem} | read_toml(path), path)

    def beside(criterion: str) -> str:
        """A criterion's file is looked for beside the suite's."""
        files = [path.parent / part if is_toml(part) else part for part in parts_of(criterion)]  # type: ignore[operator,arg-type]
        return "+".join(map(str, files))

    datasets = tuple(dict.fromkeys(map(stored_name, suite.datasets)))
    return suite.model_copy(update={"datasets": datasets, "criteria": tuple(map(beside, suite.criteria))})
