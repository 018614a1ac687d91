"""A trial: a run, together with the code and the data that its description only names."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from stylebench.code.reads import changes
from stylebench.criteria.criterion import Criterion
from stylebench.data.cards import DatasetCard, has_failed
from stylebench.engine.stage import Stage
from stylebench.envs.horizon import lost_steps
from stylebench.envs.layout import reads_infos
from stylebench.methods.source import Source
from stylebench.results.run import OfflineRun, Run, differences, key_of
from stylebench.trajectory import Trajectory

if TYPE_CHECKING:
    from stylebench.methods.method import BaseMethod
    from stylebench.protocols.protocol import Protocol

SCORE_EVERY = "--score-every"


@dataclass(frozen=True, eq=False)
class TaskData:
    """One dataset, labelled by one criterion."""

    card: DatasetCard
    source: Source
    criterion: Criterion
    criterion_hash: str
    meaning_hash: str  # the same without its function's file, which may gain other code while a policy lasts
    labels: np.ndarray  # (N,); empty in the dry run of a dataset that is not generated
    labels_hash: str
    unseen: list[int]  # prompts that the data lacks, which only a combination can have
    value_hashes: dict[str, str] = field(default_factory=dict)  # of what other criteria give on it, once worked out

    @cached_property
    def can_fall(self) -> bool:
        return self.card.can_fall(self.source.spec)

    @cached_property
    def reads_infos(self) -> bool:
        return self.card.needs_infos(self.source.spec) or reads_infos(self.criterion, self.source.spec)

    def lost_steps(self, episode: Trajectory) -> int:
        self.card.check_end(episode)
        return lost_steps(episode, self.source.spec) if has_failed(episode, self.card.terminations) else 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Trial:
    run: Run
    method: "BaseMethod"
    device: str = "cpu"  # its kind, since each rounds differently
    swept: tuple[str, ...] = ()  # the keys that tell it from its neighbours in a sweep
    score_every: int | None = None  # steps of training

    @cached_property
    def trained(self) -> Any:
        """The last of the stages that train it, if any do."""
        stage = self.method.stage(self)
        if stage and self.trains_with_users_code:
            return replace(stage, watched=True, options=self.options, owner=stage.owner or self.run.code_hash or "")
        return stage

    @property
    def trains_with_users_code(self) -> bool:
        return bool(self.run.code_hash)

    @property
    def options(self) -> dict[str, str]:
        return {SCORE_EVERY: str(self.score_every)} if self.score_every else {}

    @cached_property
    def stage(self) -> Stage:
        """The last of all, whose header holds the `outcome`."""
        return self.trained

    @cached_property
    def key(self) -> str:
        return key_of(self.run, self.method.defaults)

    def changes_since(self, record: Any) -> list[str]:
        """Why running it again may not repeat this record. Empty while that is current."""
        found = changes(getattr(record, "reads", {}), self.options)
        if key_of(record, self.method.defaults) != self.key:
            found += differences(record, self.run, self.method.defaults)
        if self.score_every and not has_steps(record.curve, getattr(self.trained, "score_steps", ())):
            found.append(f"{SCORE_EVERY} asks for more points")
        return found


@dataclass(frozen=True, kw_only=True, eq=False)
class OfflineTrial(Trial):
    run: OfflineRun
    task: TaskData
    protocol: "Protocol"
    episodes: int  # of evaluation, for each label

    @cached_property
    def stage(self) -> Stage:
        return self.protocol.stage(self)

    def about(self, labelled: bool = True) -> str:
        """What tells its stages from others of their kind."""
        words = [self.run.dataset, self.run.criterion] if labelled else [self.run.dataset]
        words += [f"{key}={value}" for key, value in self.run.overrides.items() if key in self.swept]
        return ", ".join([*words, f"seed {self.run.seed}"])


@dataclass(frozen=True, kw_only=True, eq=False)
class TrialStage(Stage):
    """One that trains for an offline trial. Its header may hold `losses` and `scores`, each a list of points."""

    trial: OfflineTrial
    labelled: bool = True  # otherwise it serves every criterion
    score_steps: tuple[int, ...] = ()  # at which it must score its policy

    @property
    def done(self) -> bool:
        return super().done and (not self.score_steps or has_steps(self.folder.header["scores"], self.score_steps))


def has_steps(points: Iterable[Any], steps: Iterable[int]) -> bool:
    return {dict(point)["step"] for point in points}.issuperset(steps)
