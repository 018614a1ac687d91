"""The one description of a run. Its hash is its record's key, and a record is current while that is unchanged."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

from stylebench.files import digest

FIRST_TUNING_SEED = 100  # those below it are reported
HOLD = "hold"  # the paper's protocol
ROBUSTNESS = ("switch", "start", "push", "noise")  # its mean is over those that a dataset supports

Text = Annotated[str, Field(min_length=1, max_length=200)]

# What tables read, and no score depends on.
DESCRIPTIVE = {
    *("external", "family", "sees", "budgeted"),
    *("card_criteria", "robustness_protocols", "demonstrated_return", "learned_judge"),
}


class Stored(BaseModel):
    """A misspelt key, a NaN or an infinity is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True)


class Setup(NamedTuple):
    """The runs of one setup differ only in their seed and protocol."""

    task: str
    algorithm: str
    preset: str
    overrides: str


class Identity(NamedTuple):
    """Two records with the same identity claim the same place in the same table."""

    setup: Setup
    seed: int
    protocol: str


class Run(Stored):
    """What both tracks have."""

    dataset: Text  # or a Minari id of demonstrations
    criterion: Text | None
    algorithm: Text
    preset: Text | None  # None for a policy that was trained elsewhere
    overrides: dict[str, Any]  # what `--set` changed
    seed: NonNegativeInt
    settings: dict[str, Any]  # those that its method uses; for a policy trained elsewhere, whatever its author reports
    revision: PositiveInt = 1  # of our code behind the algorithm
    code_hash: Text | None = None  # of a user's
    criterion_hash: Text | None = None
    learned_judge: bool = False  # whether its criterion is a classifier, fitted to clips that someone marked
    context_hash: Text | None = None  # of whatever else it reads that no shipped card fixes, such as a user's world
    jax_mode: dict[str, Any] = Field(default_factory=dict)  # the options that are not JAX's defaults

    @property
    def task(self) -> str:
        return f"{self.dataset}, {self.criterion}"

    @property
    def file(self) -> str:
        """The stem of the file that holds its record."""
        return self.dataset

    @property
    def setup(self) -> Setup:
        overrides = json.dumps(self.overrides, sort_keys=True) if self.overrides else ""
        return Setup(self.task, self.algorithm, self.preset or "", overrides)

    @property
    def identity(self) -> Identity:
        return Identity(self.setup, self.seed, HOLD)


class OfflineRun(Run):
    criterion: Text
    protocol: Text = HOLD
    protocol_hash: Text | None = None
    dataset_hash: Text
    prompts: list[NonNegativeInt]
    reference_returns: tuple[float, float]
    card_criteria: list[Text]  # the criteria that the dataset's score is the mean of
    robustness_protocols: list[Text] = Field(default_factory=list)  # those that its robustness is the mean of
    external: bool  # not one of the shipped algorithms
    family: Text | None = None
    sees: list[Text] = Field(default_factory=list)  # beyond observations and labels
    budgeted: bool = False  # whether the preset sets its steps and sizes, as it does the paper's algorithms'

    @property
    def identity(self) -> Identity:
        return Identity(self.setup, self.seed, self.protocol)


class ImitationRun(Run):
    """One of the state-only track. It learns online, so it never stands in an offline table."""

    file: ClassVar[str] = "imitation"  # no dataset has this name, as it lacks a version
    preset: Text
    label: Text | None
    demonstrations_hash: Text
    demonstrated_return: float | None = None  # the mean over its demonstrations, if a shipped demonstrator gave them

    @property
    def task(self) -> str:
        return f"{self.dataset}, {self.criterion} {self.label}" if self.criterion else self.dataset


def key_of(run: Run, defaults: Mapping[str, Any]) -> str:
    """Of a run or its record."""
    return digest(_determinants(run, defaults))


def differences(old: Run, new: Run, defaults: Mapping[str, Any]) -> list[str]:
    """A phrase for each thing that tells their keys apart."""
    before, after = _determinants(old, defaults), _determinants(new, defaults)
    names = [name.removesuffix("_hash").replace("_", " ") for name in after if before[name] != after[name]]
    return [f"the {name} changed" for name in sorted(names)]


def _determinants(run: Run, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A setting at its default is left out, so that adding one outdates nothing."""
    kind = OfflineRun if isinstance(run, OfflineRun) else ImitationRun
    fields = run.model_dump(mode="json", include=kind.model_fields.keys() - DESCRIPTIVE - {"preset", "overrides"})
    fields["settings"] = {name: value for name, value in run.settings.items() if value != defaults.get(name, ...)}
    return fields
