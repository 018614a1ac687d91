"""A dataset as stages name it, and the scale of its columns."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.data.arrays import content_hash
from stylebench.data.dataset import Dataset
from stylebench.envs.environment import environment_hash
from stylebench.envs.rollout import actions_of

MOST_COPIED_BYTES = 200_000_000  # a dataset up to this size can share a batch with others, at a copy for each run
LEAST_STD = 1e-3
STEP_COLUMNS = ("observations", "actions", "next_observations", "terminations")


@dataclass(frozen=True)
class Source:
    """Stages of one source share its arrays."""

    dataset: str
    content_hash: str
    env_spec: str
    samples: int
    observation_size: int
    action_size: int
    steps_hash: str  # of its transitions without their rewards, however they are cut into episodes
    standardise: bool = False
    features: bool = False  # the environment's own, if it has any, and standardised actions
    env_code: tuple[str, ...] = ()  # hashes of what a user wrote of its environment
    discrete: bool = False  # then `action_size` counts the choices
    goal: bool = False  # whether every termination is a success

    @property
    def spec(self) -> EnvSpec:
        return EnvSpec.from_json(self.env_spec)

    @property
    def bytes(self) -> int:
        return 4 * self.samples * (2 * self.observation_size + self.action_size + 3)

    @property
    def copied_bytes(self) -> int:
        return self.bytes if self.bytes <= MOST_COPIED_BYTES else 0

    @property
    def shape(self) -> Any:
        """Runs on sources of one shape can share a batch."""
        sizes = self.samples, self.observation_size, self.action_size
        return (sizes, self.features and self.env_spec) if self.copied_bytes else self

    @classmethod
    def of(cls, dataset: Dataset) -> "Source":
        discrete = dataset.actions.ndim == 1
        action_size = actions_of(dataset.metadata.spec).size if discrete else dataset.actions.shape[1]
        sizes = dataset.observations.shape[1], action_size
        code = tuple(environment_hash(dataset.metadata.spec))
        steps = content_hash({name: getattr(dataset, name) for name in STEP_COLUMNS})
        goal = dataset.metadata.card.terminations == "success"
        named = dataset.name, dataset.content_hash, dataset.metadata.env_spec
        return cls(*named, len(dataset), *sizes, env_code=code, steps_hash=steps, discrete=discrete, goal=goal)


class Scale(NamedTuple):
    """Networks see (x - mean) / std."""

    mean: np.ndarray
    std: np.ndarray
    muted: np.ndarray | bool = False  # the columns that they see as 0

    @classmethod
    def of(cls, rows: np.ndarray, standardise: bool) -> "Scale":
        if not standardise:
            return cls(np.zeros(rows.shape[1], np.float32), np.ones(rows.shape[1], np.float32))
        mean, std = rows.mean(axis=0, dtype=np.float64), rows.std(axis=0, dtype=np.float64)
        return cls(mean.astype(np.float32), std.astype(np.float32) + LEAST_STD)

    def without_constants(self) -> "Scale":
        """The data says nothing of a constant column, and any change in it would reach a network magnified."""
        return self._replace(muted=self.std < 1.01 * LEAST_STD)

    @property
    def spread(self) -> np.ndarray:
        return np.where(self.muted, np.float32(1e30), self.std)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.mean) / self.spread

    def restore(self, rows: Any) -> np.ndarray:
        return rows * self.std + self.mean

    def stored(self) -> dict[str, np.ndarray]:
        """Under the names that the files of policies have."""
        return {"centre": self.mean, "spread": self.spread}
