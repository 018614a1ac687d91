"""A trained flow, in numpy."""

import numpy as np

from stylebench.methods.policy import Policy


class FlowPolicy(Policy):
    def _act(self, states: np.ndarray, labels: np.ndarray) -> np.ndarray:
        points, steps = self._noise(labels), self._arrays["euler_steps"].item()
        for step in range(steps):
            time = np.full((*labels.shape, 1), step / steps, np.float32)
            points = points + self._network(np.concatenate([states, points, time], axis=-1), labels) / steps
        return points


policy_class = FlowPolicy
