"""One episode: what generators and rollouts produce, and what criteria label."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from stylebench.errors import StylebenchError

SUCCESS = "is_success"  # Gymnasium's usual name for the info that tells an arrival from a failure


@dataclass(frozen=True)
class Trajectory:
    """An episode of T transitions. Transition t is (observations[t], actions[t], observations[t + 1])."""

    observations: np.ndarray  # (T + 1, observation size)
    actions: np.ndarray  # (T, action size), or (T,) for discrete ones
    rewards: np.ndarray  # (T,)
    terminated: bool = False  # otherwise it was truncated
    infos: Mapping[str, np.ndarray] = field(default_factory=dict)  # T + 1 rows each
    labels: dict[str, np.ndarray] = field(default_factory=dict)  # by criterion, (T,) each

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def total_reward(self) -> float:
        return float(self.rewards.sum(dtype=np.float64))

    @property
    def succeeded(self) -> bool:
        """By its own infos, which only an environment whose terminations are "either" need have."""
        if self.terminated and SUCCESS not in self.infos:
            raise StylebenchError(f"where terminations are `either`, every step must report the info {SUCCESS}.")
        return self.terminated and bool(self.infos[SUCCESS][-1])

    def cut(self, start: int, stop: int) -> "Trajectory":
        """Transitions `start` to `stop`. Ending before the episode does is a truncation."""
        return Trajectory(
            self.observations[start : stop + 1],
            self.actions[start:stop],
            self.rewards[start:stop],
            self.terminated and stop >= len(self),
            {name: rows[start : stop + 1] for name, rows in self.infos.items()},
            {name: rows[start:stop] for name, rows in self.labels.items()},
        )


def repeat_last(rows: np.ndarray) -> np.ndarray:
    """Per-transition rows as the T + 1 rows of an info array."""
    return np.concatenate([rows, rows[-1:]])
