"""Columns that learn nothing. They show the floor or the ceiling."""

from collections.abc import Callable
from dataclasses import dataclass

from stylebench.code.fingerprint import fingerprint
from stylebench.criteria.criterion import Criterion
from stylebench.data.cards import DatasetCard
from stylebench.envs.environment import PolicyFunction
from stylebench.methods.method import BaseMethod, OfflineCell


@dataclass(frozen=True, kw_only=True)
class Reference(BaseMethod):
    policy: Callable[[OfflineCell], PolicyFunction]
    where: Callable[[DatasetCard, Criterion], bool] = lambda card, criterion: True
    budgeted = False

    def stage(self, cell: OfflineCell) -> None:
        return None

    def load(self, cell: OfflineCell) -> PolicyFunction:
        return self.policy(cell)

    @property
    def code_hash(self) -> str:
        return fingerprint(self.policy)

    def covers(self, card: DatasetCard, criterion: Criterion) -> bool:
        return self.where(card, criterion)
