"""A policy to picture, with what it was trained for."""

from typing import NamedTuple

from gymnasium.envs.registration import EnvSpec

from stylebench.criteria.criterion import Criterion
from stylebench.envs.environment import PolicyFunction
from stylebench.envs.layout import reads_infos
from stylebench.methods.policy import PolicyCard


class Subject(NamedTuple):
    policy: PolicyFunction
    card: PolicyCard
    criterion: Criterion | None  # None for a user's own that they have not named

    @property
    def spec(self) -> EnvSpec:
        return EnvSpec.from_json(self.card.env_spec)

    @property
    def reads_infos(self) -> bool:
        return self.criterion is not None and reads_infos(self.criterion, self.spec)
