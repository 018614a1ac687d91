"""Result records: one line of JSON for each (dataset, criterion, algorithm, settings, seed, protocol)."""

import json
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Annotated, Any, ClassVar, Final, Literal, Self

import pandas as pd
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from stylebench.files import digest
from stylebench.schema import Strict

VERSION: Final = 2
# A record of format 1 does not name its family. These were the only ones.
FORMAT_1_FAMILIES: dict[str, tuple[str, ...]] = {
    "SORL": ("sorl", "sorl-beta1", "sorl-beta3"),
    "SCIQL": ("sciql", "sciql-style-first", "sciql-task-first"),
    "SCIQL+": ("sciql-plus", "sciql-plus-style-first", "sciql-plus-task-first"),
}

Text = Annotated[str, Field(min_length=1, max_length=200)]
Percent = Annotated[float, Field(ge=0, le=100)]


class LabelResult(Strict):
    """The episodes that were prompted with one label."""

    label: NonNegativeInt
    name: Text
    alignments: Annotated[list[Percent], Field(min_length=1)]
    returns: list[float]  # raw, not normalised
    steps: list[PositiveInt]
    parts: dict[str, list[Percent]] = Field(default_factory=dict)  # of a combination: each one's own alignments
    transition_kl: NonNegativeFloat | None = Field(default=None, exclude_if=lambda value: value is None)
    # Where an episode can fall: how many did, and each one's alignment over only the steps that it ran.
    falls: NonNegativeInt | None = None
    alignments_while_up: list[Percent] = Field(default_factory=list)
    # Where prompts change: the steps until each new one was followed, and the alignment at each step since a change.
    follow_steps: list[NonNegativeInt] = Field(default_factory=list)
    after_change: list[Percent] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check(self) -> Self:
        others = self.returns, self.steps, self.alignments_while_up or self.steps, *self.parts.values()
        if set(map(len, others)) != {len(self.alignments)}:
            raise ValueError("alignments, returns and steps must have one entry for each episode")
        return self

    @property
    def alignment(self) -> float:
        return sum(self.alignments) / len(self.alignments)


class ScorePoint(Strict):
    """Of a policy while it trains."""

    step: NonNegativeInt
    alignment: Percent
    normalized_return: float


class BaseRecord(Strict):
    """What both tracks keep on a run."""

    format: str
    version: Literal[1, 2] = 1
    key: Text | None = None  # a hash of all that determined it; format 1 has none
    dataset: Text  # or a Minari id of demonstrations
    algorithm: Text
    seed: NonNegativeInt
    overrides: dict[str, Any]  # what `--set` changed
    settings: dict[str, Any]  # those that its method uses; for a policy trained elsewhere, whatever its author reports
    versions: dict[str, str]
    device: Text
    seconds: NonNegativeFloat  # of all the stages behind this record, shared ones in full
    created: Text  # ISO 8601, UTC

    def line(self) -> str:
        """With the keys that it was given, so that an older record is written as it was read."""
        fields = self.model_dump(mode="json", exclude_unset=True)
        fields |= {"checksum": digest(fields)} if self.version > 1 else {}
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":")) + "\n"


class Record(BaseRecord):
    format: Literal["stylebench-record"] = "stylebench-record"
    criterion: Text
    protocol: Text = "hold"
    protocol_hash: Text | None = None
    robustness_protocols: list[Text] = Field(default_factory=list)  # those that its robustness is the mean of
    family: Text | None = None
    sees: list[Text] = Field(default_factory=list)  # beyond observations and labels
    external: bool  # not one of the shipped algorithms
    preset: Text | None  # None for a policy that was trained elsewhere
    preset_hash: Text | None  # of the preset's settings, which a later release may change
    dataset_hash: Text
    criterion_hash: Text
    code_hash: Text | None  # of the algorithm
    card_criteria: list[Text]  # the criteria that the dataset's score is the mean of
    reference_returns: tuple[float, float]
    labels: Annotated[list[LabelResult], Field(min_length=1)]
    unseen: list[LabelResult] = Field(default_factory=list)  # combinations that the data lacks; in no mean
    curve: list[ScorePoint] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.reference_returns[0] >= self.reference_returns[1]:
            raise ValueError("reference_returns must increase")
        if len({result.label for result in self.labels}) < len(self.labels):
            raise ValueError("a label appears twice")
        return self

    @property
    def task(self) -> str:
        return f"{self.dataset}, {self.criterion}"

    @property
    def file(self) -> str:
        return self.dataset

    @property
    def identity(self) -> tuple[Any, ...]:
        """Two records with the same identity claim the same place in the same table."""
        column = self.algorithm, self.preset or "", digest(self.overrides)
        return self.dataset, self.criterion, *column, self.seed, self.protocol

    @property
    def seen(self) -> list[str]:
        """`sees`, which format 1 leaves to the settings of what was trained here."""
        return ["features"] if self.version == 1 and self.preset and self.settings.get("features") else self.sees

    def mean_alignment(self) -> float:
        return fmean(result.alignment for result in self.labels)

    def mean_return(self) -> float:
        return fmean(map(self.label_return, self.labels))

    def label_return(self, result: LabelResult) -> float:
        """Mean normalized return of one label's episodes: 0 and 100 at the reference returns, unclipped."""
        low, high = self.reference_returns
        return 100 * (sum(result.returns) / len(result.returns) - low) / (high - low)


class Scores(Strict):
    """Of an imitator's test episodes."""

    returns: Annotated[list[float], Field(min_length=1)]
    alignments: list[Percent]  # empty without a label
    prediction_gap: NonNegativeFloat | None


class CurvePoint(Scores):
    steps: PositiveInt  # in the environment, so far
    losses: dict[str, float]


class ImitationRecord(Scores, BaseRecord):
    """One run of the state-only track. It learns online, so it is never a `Record`."""

    file: ClassVar[str] = "imitation"  # no dataset has this name, as it lacks a version
    format: Literal["stylebench-imitation-record"] = "stylebench-imitation-record"
    criterion: Text | None
    label: Text | None
    preset: Text
    demonstrations_hash: Text
    criterion_hash: Text | None = None
    demonstrated_return: float | None = None  # the mean over its demonstrations, if a shipped demonstrator gave them
    transition_kl: NonNegativeFloat | None = None  # None without the `imitation` extra
    curve: Annotated[list[CurvePoint], Field(min_length=1)]

    @property
    def task(self) -> str:
        return f"{self.dataset}, {self.criterion} {self.label}" if self.criterion else self.dataset

    @property
    def identity(self) -> tuple[str, str, str, str, int]:
        return self.task, self.preset, digest(self.overrides), self.algorithm, self.seed


def label_frame(records: Iterable[Record], protocol: bool = False, settings: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each record and label, with the means over its episodes."""
    columns = ["dataset", "criterion", "algorithm", "seed", *["protocol"] * protocol]
    rows = [
        (
            *(getattr(r, name) for name in columns),
            *map(r.settings.get, settings),
            x.name,
            x.alignment,
            r.label_return(x),
        )
        for r in sorted(records, key=lambda record: record.identity)
        for x in r.labels
    ]
    return pd.DataFrame(rows, columns=[*columns, *settings, "label", "alignment", "normalized_return"])
