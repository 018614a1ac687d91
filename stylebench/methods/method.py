"""What the benchmark asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from stylebench.assignments import value_of
from stylebench.criteria.criterion import Criterion
from stylebench.data.cards import DatasetCard
from stylebench.engine.stage import Stage
from stylebench.envs.environment import PolicyFunction
from stylebench.errors import StylebenchError
from stylebench.methods.presets import COMMON, read_preset
from stylebench.methods.settings import BaseSettings
from stylebench.schema import parse

SEES = ("features", "criterion", "signals")  # hand-made ones; the labelling function itself; the values behind labels


@dataclass(frozen=True, kw_only=True)
class BaseMethod(ABC):
    revision: int = 1  # raise it with any change that alters its results
    model: ClassVar[type[BaseSettings]] = BaseSettings
    presets = COMMON  # its family's file in baselines/presets
    family = None  # type: str | None  # algorithms of one family share a hypervolume
    track: ClassVar[str] = "evaluate"  # the command that runs it
    traced: ClassVar[bool] = False  # whether a seed may train another policy next time, so that records must say which
    budgeted: ClassVar[bool] = False  # whether it must keep to the steps and sizes of the paper's algorithms

    @abstractmethod
    def stage(self, trial: Any) -> Stage | None:
        """The last of the stages that train it; None if it learns nothing."""

    @abstractmethod
    def load(self, trial: Any) -> PolicyFunction:
        """Its policy, once that stage is done."""

    def save(self, trial: Any, path: Path) -> None:  # noqa: B027
        """Write its policy for the user, if it has a file format."""

    @property
    def code_hash(self) -> str | None:
        """Of a user's code, which `revision` cannot speak for."""
        return None

    @property
    def conditioned(self) -> bool:
        return True

    def seen(self, settings: Mapping[str, Any]) -> list[str]:
        """Which of SEES it has, beyond observations and labels."""
        return ["features"] if settings.get("features") else []

    def context(self, card: DatasetCard, criterion: Criterion) -> list[Any]:
        """What it reads of these beyond the task's labels, where the registry does not fix that."""
        return []

    def takes_discrete_actions(self, settings: Mapping[str, Any]) -> bool:
        return True

    def covers(self, card: DatasetCard, criterion: Criterion) -> bool:
        return True

    @property
    def keys(self) -> list[str]:
        return list(self.model.model_fields)

    @property
    def defaults(self) -> dict[str, Any]:
        """Of the settings that a run may lack. A new setting gets the value with which nothing changes."""
        return {key: field.default for key, field in self.model.model_fields.items() if not field.is_required()}

    def resolve(self, name: str, preset: str, scopes: Sequence[str], overrides: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that it uses under this name: the preset's, and then the user's."""
        given = {key: value_of(value) for key, value in overrides.items()}
        return self.used(read_preset(self.presets, preset, scopes, name) | given)

    def used(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Those that can change its results: checked, and in one spelling, so that 1 and 1.0 name the same run."""
        known = {key: value for key, value in fields.items() if key in self.model.model_fields}
        return parse(self.model, known, "settings").model_dump(mode="json")

    def for_criterion(self, settings: dict[str, Any], criterion: Criterion) -> dict[str, Any]:
        return settings


def check_family(family: Any) -> None:
    if family is not None and not (isinstance(family, str) and 0 < len(family.strip()) <= 100):
        raise StylebenchError(f"`family` is a name of 1 to 100 characters, unlike {family!r:.120}.")
