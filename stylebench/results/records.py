"""A record: the description of a run, its scores, and where they came from."""

import math
from collections.abc import Iterable, Sequence, Sized
from itertools import compress
from statistics import fmean
from typing import Annotated, Final, Literal, Self

import pandas as pd
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from stylebench.results.run import ImitationRun, OfflineRun, Stored, Text

VERSION: Final = 3

Percent = Annotated[float, Field(ge=0, le=100)]


class LabelResult(Stored):
    """The episodes that were prompted with one label."""

    label: NonNegativeInt
    name: Text
    alignments: Annotated[list[Percent], Field(min_length=1)]
    returns: list[float]  # raw, not normalised
    steps: list[PositiveInt]
    parts: dict[str, list[Percent]] = Field(default_factory=dict)  # of a combination: each one's own alignments
    transition_kl: NonNegativeFloat | None = None
    # Where an episode can fall: how many did, and each one's alignment over only the steps that it ran.
    falls: NonNegativeInt | None = None
    alignments_while_up: list[Percent] = Field(default_factory=list)
    arrived: list[bool] = Field(default_factory=list)  # of each episode, where it ends at a goal
    # Where prompts change: the steps until each new one was followed, and the alignment at each step since a change.
    # A prompt that was never followed has at least as many steps as `after_change` is long.
    follow_steps: list[NonNegativeInt] = Field(default_factory=list)
    after_change: list[Percent] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check(self) -> Self:
        others: list[Sized] = [self.returns, self.steps, *self.parts.values()]
        others += [self.alignments_while_up or self.steps, self.arrived or self.steps]
        if set(map(len, others)) != {len(self.alignments)}:
            raise ValueError("alignments, returns and steps must have one entry for each episode")
        return self

    @property
    def alignment(self) -> float:
        return sum(self.alignments) / len(self.alignments)

    @property
    def percent_fallen(self) -> float:
        return 100 * (self.falls or 0) / len(self.steps)

    @property
    def success(self) -> float:
        """The percentage of episodes that arrived; NaN without a goal."""
        return 100 * fmean(self.arrived) if self.arrived else math.nan

    @property
    def ranked_alignment(self) -> float:
        """An episode that never reaches its goal counts as not aligned."""
        return sum(compress(self.alignments, self.arrived)) / len(self.arrived) if self.arrived else self.alignment


class ScorePoint(Stored):
    """Of a policy while it trains."""

    step: NonNegativeInt
    alignment: Percent
    normalized_return: float


class Provenance(Stored):
    version: Literal[3] = VERSION
    key: Text | None = None  # the hash of its run, and of what only running it showed
    reads: dict[str, str] = Field(default_factory=dict)  # what users' code read, with its stamps
    versions: dict[str, str]
    device: Text
    seconds: NonNegativeFloat  # of all the stages behind this record, shared ones in full
    training_seconds: NonNegativeFloat | None = None  # the same without rollouts, if they were timed apart
    created: Text  # ISO 8601, UTC


class Record(Provenance, OfflineRun):
    format: Literal["stylebench-record"] = "stylebench-record"
    labels: Annotated[list[LabelResult], Field(min_length=1)]
    unseen: list[LabelResult] = Field(default_factory=list)  # combinations that the data lacks; in no mean
    curve: list[ScorePoint] = Field(default_factory=list)
    policy_hash: Text | None = None  # of a user's policy: of its values, of what it scored under `hold`, or both

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.reference_returns[0] >= self.reference_returns[1]:
            raise ValueError("reference_returns must increase")
        if len({result.label for result in self.labels}) < len(self.labels):
            raise ValueError("a label appears twice")
        return self

    def mean_alignment(self) -> float:
        return fmean(result.alignment for result in self.labels)

    def ranked_alignment(self) -> float:
        return fmean(result.ranked_alignment for result in self.labels)

    def mean_success(self) -> float:
        return fmean(result.success for result in self.labels)

    def mean_return(self) -> float:
        return fmean(map(self.label_return, self.labels))

    def label_return(self, result: LabelResult) -> float:
        """Mean normalized return of one label's episodes: 0 and 100 at the reference returns, unclipped."""
        low, high = self.reference_returns
        return 100 * (sum(result.returns) / len(result.returns) - low) / (high - low)


class Scores(Stored):
    """Of an imitator's test episodes."""

    returns: Annotated[list[float], Field(min_length=1)]
    alignments: list[Percent]  # empty without a label
    arrived: list[bool] = Field(default_factory=list)  # empty without a goal
    prediction_gap: NonNegativeFloat | None


class CurvePoint(Scores):
    steps: PositiveInt  # in the environment, so far
    losses: dict[str, float]


class ImitationRecord(Scores, Provenance, ImitationRun):
    format: Literal["stylebench-imitation-record"] = "stylebench-imitation-record"
    transition_kl: NonNegativeFloat | None = None  # None without the `imitation` extra
    curve: Annotated[list[CurvePoint], Field(min_length=1)]


def label_frame(records: Iterable[Record], protocol: bool = False, settings: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each record and label, with the means over its episodes. Only a goal gives it `success`."""
    columns = ["dataset", "criterion", "algorithm", "seed"]
    if protocol:
        columns.append("protocol")
    scores = ["label", "alignment", "normalized_return", "success"]
    rows = []
    for record in sorted(records, key=lambda record: record.identity):
        names = [getattr(record, name) for name in columns] + [record.settings.get(name) for name in settings]
        rows += [(*names, each.name, each.alignment, record.label_return(each), each.success) for each in record.labels]
    swept = [f"{name} (setting)" if name in columns + scores else name for name in settings]
    frame = pd.DataFrame(rows, columns=[*columns, *swept, *scores])
    return frame if frame["success"].notna().any() else frame.drop(columns="success")
