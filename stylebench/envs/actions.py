"""The two kinds of action: a row of real numbers within bounds, and one of several choices."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from stylebench.errors import StylebenchError


class Continuous(NamedTuple):
    low: np.ndarray
    high: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    @property
    def size(self) -> int:
        """Of a network's inputs or outputs."""
        return len(self.low)

    def encoded(self, actions: np.ndarray) -> np.ndarray:
        return actions

    def taken(self, actions: np.ndarray) -> np.ndarray:
        """As the environment gets them."""
        return np.clip(actions, self.low, self.high).astype(np.float32)

    def random(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.uniform(self.low, self.high, (count, self.size))

    def still(self, count: int) -> np.ndarray:
        return self.taken(np.zeros((count, self.size)))

    def stored(self) -> dict[str, np.ndarray]:
        """Under the names that the files of policies have."""
        return {"action_low": self.low, "action_high": self.high}


class Discrete(NamedTuple):
    choices: np.ndarray  # consecutive whole numbers

    @property
    def shape(self) -> tuple[int, ...]:
        return ()

    @property
    def size(self) -> int:
        return len(self.choices)

    def encoded(self, actions: np.ndarray) -> np.ndarray:
        return (actions[:, None] == self.choices).astype(np.float32)

    def taken(self, actions: np.ndarray) -> np.ndarray:
        wrong = actions[~np.isin(actions, self.choices)]
        if len(wrong):
            first, last = self.choices[[0, -1]]
            raise StylebenchError(f"an action must be a whole number from {first} to {last}, not {wrong[0]}.")
        return actions.astype(np.int64)

    def random(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.choice(self.choices, count)

    def still(self, count: int) -> np.ndarray:
        return np.full(count, self.choices[0])

    def stored(self) -> dict[str, np.ndarray]:
        return {"action_choices": self.choices}


Actions = Continuous | Discrete


def actions_in(space: Any) -> Actions:
    if isinstance(space, gym.spaces.Discrete):
        return Discrete(np.arange(space.start, space.start + space.n, dtype=np.int64))
    return Continuous(space.low, space.high)
