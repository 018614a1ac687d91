"""The replay buffer: the latest transitions of the learner's own, without rewards."""

from typing import Any

import numpy as np

from stylebench.learning.sampling import Transitions


class Replay:
    def __init__(self, size: int, state_size: int, action_size: int) -> None:
        widths = state_size, action_size, state_size
        self.stored: list[Any] = [np.zeros((size, width), np.float32) for width in widths]
        self.failed: Any = np.zeros(size, bool)
        self.size, self.added = size, 0

    @property
    def filled(self) -> int:
        return min(self.added, self.size)

    @property
    def transitions(self) -> Transitions:
        states, actions, next_states = self.stored
        unused: Any = np.zeros(self.size, bool)
        return Transitions(states, actions, unused, next_states, self.failed, unused)

    def add(self, states: np.ndarray, actions: np.ndarray, failed: bool = False) -> None:
        """One episode: T + 1 states and T actions."""
        rows = (self.added + np.arange(len(actions))) % self.size
        for column, values in zip(self.stored, (states[:-1], actions, states[1:]), strict=True):
            column[rows] = values
        self.failed[rows] = failed & (rows == rows[-1])
        self.added += len(actions)
