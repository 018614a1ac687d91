"""The cards in registry/: one for each dataset and one for each criterion."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal, Self, get_args

from gymnasium.envs.registration import EnvSpec
from pydantic import Field, NonNegativeInt, model_validator

from stylebench.code.imports import import_object
from stylebench.criteria.combination import combine
from stylebench.criteria.criterion import Criterion
from stylebench.envs.environment import find_environment
from stylebench.envs.nested import Keys
from stylebench.errors import StylebenchError, unknown
from stylebench.files import shipped
from stylebench.schema import Strict, lowercase, parse, read_toml
from stylebench.trajectory import Trajectory

CriterionLike = str | Path | Criterion
Terminations = Literal["failure", "success", "either", "timeout"]


class DatasetCard(Strict):
    name: str
    description: str
    environment: str  # a Gymnasium id
    reference_returns: tuple[float, float]  # normalised to 0 and 100
    criteria: tuple[Criterion, ...]
    aliases: tuple[str, ...] = ()
    plane: tuple[NonNegativeInt, NonNegativeInt] | None = None  # observation columns to draw as a path
    terminations: Terminations | None = "failure"  # what it means when an episode terminates; None if no one has said
    observation_keys: Keys = Field(default_factory=dict)  # of observations that were a Dict or a Tuple

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.reference_returns[0] >= self.reference_returns[1]:
            raise ValueError("the first reference return must be below the second")
        if not self.criteria or len(self.by_name) < len(self.criteria):
            raise ValueError("there must be at least one criterion, and no two with the same name")
        return self

    @property
    def scopes(self) -> tuple[str, str]:
        """The tables of settings that apply to it."""
        return self.environment, self.name

    def can_fall(self, spec: EnvSpec) -> bool:
        """Whether an episode can end in a failure, which makes its remaining steps count as not aligned."""
        return self.terminations in ("failure", "either") and find_environment(spec).terminates

    def needs_infos(self, spec: EnvSpec) -> bool:
        """Whether only the environment's own infos tell a success from a failure. A member's batch reports them."""
        return self.terminations == "either" and not find_environment(spec).id

    def check_end(self, episode: Trajectory) -> None:
        if episode.terminated and self.terminations is None:
            raise StylebenchError(
                f"an episode terminated, as none in {self.name} does, so it is not known whether that is a fall or a "
                "goal. Label the data again with --force and --terminations failure, success or timeout."
            )

    @property
    def has_goal(self) -> bool:
        return self.terminations in ("success", "either")

    @property
    def by_name(self) -> dict[str, Criterion]:
        return {criterion.name: criterion for criterion in self.criteria}

    def criterion(self, wanted: CriterionLike) -> Criterion:
        """One of this dataset's criteria by name, a user's own, or several of those joined by `+`."""
        if len(parts := parts_of(wanted)) > 1:
            return combine([self.criterion(part) for part in parts])
        if is_custom(wanted):
            return load_criterion(wanted).on_columns(self.observation_keys)
        if wanted not in self.by_name:
            raise unknown(f"{self.name} criterion", str(wanted), self.by_name)
        return self.by_name[str(wanted)]


def has_arrived(episode: Trajectory, terminations: str | None) -> bool:
    return episode.succeeded if terminations == "either" else episode.terminated and terminations == "success"


def has_failed(episode: Trajectory, terminations: str | None) -> bool:
    return episode.terminated and terminations in ("failure", "either") and not has_arrived(episode, terminations)


def check_terminations(meaning: str) -> str:
    if lowercase(meaning) not in get_args(Terminations):
        raise unknown("meaning of --terminations", str(meaning), get_args(Terminations))
    return lowercase(meaning)


def parts_of(criterion: CriterionLike) -> Sequence[CriterionLike]:
    """`a+b` names two criteria, unless it is the path of a file."""
    if not isinstance(criterion, str) or (is_toml(criterion) and Path(criterion).is_file()):
        return [criterion]
    return [part.strip() for part in criterion.split("+")]


def is_custom(criterion: CriterionLike) -> bool:
    """A file, a `module:name` or an object, rather than a name on a card."""
    return not isinstance(criterion, str) or ":" in criterion or "/" in criterion or is_toml(criterion)


def is_toml(name: str | Path) -> bool:
    return str(name).strip().lower().endswith(".toml")


def load_criterion(source: CriterionLike) -> Criterion:
    """From a TOML file, a `module:name`, or a shipped card such as `halfcheetah/speed`."""
    if isinstance(source, Criterion):
        return source
    if len(parts := parts_of(source)) > 1:
        return combine([load_criterion(part) for part in parts])
    if isinstance(source, Path) or is_toml(source):
        return Criterion.read(Path(source))
    if ":" in source:
        found = import_object(source)
        if not isinstance(found, Criterion):
            raise StylebenchError(
                f"{source} is not a criterion. Declare its labels: "
                "`stylebench.Criterion(name=..., labels=[...], function=...)`."
            )
        return found
    cards = {f"{path.parent.name}/{path.stem}": path for path in sorted(shipped("registry").glob("criteria/*/*.toml"))}
    if source not in cards:
        raise unknown("criterion", source, cards)
    return Criterion.read(cards[source])


@cache
def shipped_cards() -> dict[str, DatasetCard]:
    return {path.stem: _read_card(path) for path in sorted(shipped("registry").glob("datasets/*.toml"))}


def _read_card(path: Path) -> DatasetCard:
    fields = read_toml(path)
    criteria = [load_criterion(name) for name in fields.get("criteria", [])]
    return parse(DatasetCard, fields | {"name": path.stem, "criteria": criteria}, path)
