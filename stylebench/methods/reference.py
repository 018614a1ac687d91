"""Algorithms that learn nothing. They show the floor or the ceiling."""

from collections.abc import Callable
from dataclasses import dataclass

from stylebench.criteria.criterion import Criterion
from stylebench.data.cards import DatasetCard
from stylebench.envs.environment import PolicyFunction
from stylebench.methods.method import BaseMethod
from stylebench.methods.trial import OfflineTrial


@dataclass(frozen=True, kw_only=True)
class Reference(BaseMethod):
    policy: Callable[[OfflineTrial], PolicyFunction]
    where: Callable[[DatasetCard, Criterion], bool] = lambda card, criterion: True

    def stage(self, trial: OfflineTrial) -> None:
        return None

    def load(self, trial: OfflineTrial) -> PolicyFunction:
        return self.policy(trial)

    def covers(self, card: DatasetCard, criterion: Criterion) -> bool:
        return self.where(card, criterion)
