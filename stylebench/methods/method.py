"""What the benchmark asks of a method, and the cell that it is asked to fill."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from stylebench.criteria.criterion import Criterion
from stylebench.data.cards import DatasetCard
from stylebench.engine.stage import Stage
from stylebench.envs.environment import PolicyFunction
from stylebench.methods.settings import BaseSettings, read_preset
from stylebench.methods.source import Source
from stylebench.schema import parse


class BaseMethod(ABC):
    version: ClassVar[int] = 1  # raise it with any change that alters its results
    model: type[BaseSettings] = BaseSettings
    presets: ClassVar[tuple[str, ...]] = ("presets",)  # files in baselines/; the later wins

    @abstractmethod
    def stage(self, cell: Any) -> Stage | None:
        """The last of the stages that train it; None if it learns nothing."""

    @abstractmethod
    def load(self, cell: Any) -> PolicyFunction:
        """Its policy, once that stage is done."""

    def save(self, cell: Any, path: Path) -> None:  # noqa: B027
        """Write its policy for the user, if it has a file format."""

    @property
    def code_hash(self) -> str | None:
        """Of code outside this package, which `version` cannot speak for."""
        return None

    @property
    def conditioned(self) -> bool:
        return True

    @property
    def keys(self) -> list[str]:
        return list(self.model.model_fields)

    def covers(self, card: DatasetCard, criterion: Criterion) -> bool:
        return True

    def resolve(self, preset: str, scopes: Sequence[str], overrides: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that it uses: the preset's, and then the user's."""
        fields = {key: value for file in self.presets for key, value in read_preset(file, preset, scopes).items()}
        return self.used(fields | dict(overrides))

    def used(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Those that can change its results: checked, and in one spelling, so that 1 and 1.0 name the same run."""
        known = {key: value for key, value in fields.items() if key in self.keys}
        return parse(self.model, known, "settings").model_dump(mode="json")

    def for_criterion(self, settings: dict[str, Any], criterion: Criterion) -> dict[str, Any]:
        return settings


@dataclass(frozen=True)
class Column:
    """A method under the name that tables give it."""

    name: str
    method: BaseMethod
    code_hash: str | None = None
    external: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Cell:
    """One method with one seed and its settings."""

    column: Column
    seed: int
    preset: str | None
    overrides: dict[str, Any]  # what `--set` changed
    settings: dict[str, Any]
    device: str  # its kind, since each rounds differently

    @cached_property
    def trained(self) -> Any:
        return self.column.method.stage(self)


@dataclass(frozen=True, kw_only=True, eq=False)
class OfflineCell(Cell):
    card: DatasetCard
    source: Source
    criterion: Criterion
    criterion_hash: str
    unseen: list[int]  # prompts that the data lacks, which only a combination can have

    def about(self, labelled: bool = True) -> str:
        return ", ".join([self.card.name, *[self.criterion.name] * labelled, f"seed {self.seed}"])
