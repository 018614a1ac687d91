"""Many episodes of one environment, in step."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import gymnasium as gym
import numpy as np


class Batch(ABC):
    observations: np.ndarray  # (episodes, observation size)

    @abstractmethod
    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Advance `observations`; return rewards and terminations."""

    def infos(self) -> dict[str, np.ndarray]:
        return {}

    def close(self) -> None:  # noqa: B027
        """Release whatever it holds."""


class GymnasiumBatch(Batch):
    """One copy of the environment for each episode. A terminated episode stands still."""

    def __init__(self, envs: list[gym.Env], seeds: Sequence[int], endless: bool) -> None:
        self._envs, self._endless, self._ended = envs, endless, np.zeros(len(seeds), bool)
        self.observations = np.array([env.reset(seed=int(seed))[0] for env, seed in zip(envs, seeds, strict=True)])

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.observations, rewards = self.observations.copy(), np.zeros(len(actions))
        for i in np.flatnonzero(~self._ended):
            self.observations[i], rewards[i], terminated, truncated, _ = self._envs[i].step(actions[i])
            self._ended[i] = (terminated or truncated) and not self._endless
        return rewards, self._ended.copy()

    def close(self) -> None:
        for env in self._envs:
            env.close()
