"""A trained one-step policy, in numpy."""

import numpy as np

from stylebench.methods.policy import Policy


class OneStepPolicy(Policy):
    def _act(self, states: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return self._network(np.concatenate([states, self._noise(labels)], axis=-1), labels)


policy_class = OneStepPolicy
