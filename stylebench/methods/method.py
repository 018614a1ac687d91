"""What the benchmark asks of a method, and the cell that it is asked to fill."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from stylebench.criteria.criterion import Criterion
from stylebench.data.cards import DatasetCard
from stylebench.engine.stage import Stage
from stylebench.envs.environment import PolicyFunction
from stylebench.envs.rollout import lost_steps
from stylebench.errors import StylebenchError
from stylebench.methods.settings import BaseSettings, read_preset
from stylebench.methods.source import Source
from stylebench.schema import parse
from stylebench.trajectory import Trajectory

SEES = ("features", "criterion")  # hand-made ones; the labelling function itself


class BaseMethod(ABC):
    version: ClassVar[int] = 1  # raise it with any change that alters its results
    model: type[BaseSettings] = BaseSettings
    family: str | None = None  # columns of one family share a hypervolume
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
    def budgeted(self) -> bool:
        """Whether presets.toml says how long it trains."""
        return "presets" in self.presets

    @property
    def conditioned(self) -> bool:
        return True

    def seen(self, settings: Mapping[str, Any]) -> list[str]:
        """Which of SEES it has, beyond observations and labels."""
        return ["features"] if settings.get("features") else []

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


def check_family(family: Any) -> None:
    if family is not None and not (isinstance(family, str) and 0 < len(family.strip()) <= 100):
        raise StylebenchError(f"`family` is a name of 1 to 100 characters, unlike {family!r:.120}.")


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
    swept: tuple[str, ...] = ()  # the keys that tell it from its neighbours in a sweep

    @cached_property
    def trained(self) -> Any:
        return self.column.method.stage(self)


@dataclass(frozen=True, kw_only=True, eq=False)
class OfflineCell(Cell):
    card: DatasetCard
    source: Source
    criterion: Criterion
    criterion_hash: str
    labels: np.ndarray  # (N,); empty in the dry run of a dataset that is not generated
    labels_hash: str
    unseen: list[int]  # prompts that the data lacks, which only a combination can have
    episodes: int  # of evaluation, for each label
    score_every: int | None = None  # steps of training

    @cached_property
    def can_fall(self) -> bool:
        return self.card.can_fall(self.source.spec)

    def lost_steps(self, episode: Trajectory) -> int:
        return lost_steps(episode, self.source.spec) if self.can_fall else 0

    @property
    def scoring(self) -> list[str]:
        """For the keys of stages that score. It is empty where nothing can fall, which keeps those keys as released."""
        return ["falls"] * self.can_fall


@dataclass(frozen=True, kw_only=True, eq=False)
class CellStage(Stage):
    """One that trains for an offline cell. Its header may hold `losses` and `scores`, each a list of points."""

    cell: OfflineCell
    labelled: bool = True  # otherwise it serves every criterion
    score_steps: tuple[int, ...] = ()  # at which it must score its policy

    @property
    def done(self) -> bool:
        return super().done and (not self.score_steps or has_steps(self.folder.header["scores"], self.score_steps))


def has_steps(points: Iterable[Any], steps: Iterable[int]) -> bool:
    return {dict(point)["step"] for point in points}.issuperset(steps)


def about(cell: OfflineCell, labelled: bool = True) -> str:
    changes = [f"{key}={value}" for key, value in cell.overrides.items() if key in cell.swept]
    return ", ".join([cell.card.name, *[cell.criterion.name] * labelled, *changes, f"seed {cell.seed}"])
