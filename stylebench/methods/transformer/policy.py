"""A trained transformer, in numpy. Each row of a batch is one episode, from `reset` on."""

from collections import deque

import numpy as np

from stylebench.errors import StylebenchError
from stylebench.methods.policy import Policy
from stylebench.methods.transformer import network


class TransformerPolicy(Policy):
    def reset(self) -> None:
        self._history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=self._arrays["context"].item())
        self._cache: network.Cache | None = None
        self._labels, self._last_actions = np.zeros(0, int), np.zeros(0, np.float32)

    def _act(self, states: np.ndarray, labels: np.ndarray) -> np.ndarray:
        weights, shape, states, labels = self._arrays, labels.shape, np.atleast_2d(states), labels.ravel()
        if not self._history:
            self._last_actions = np.zeros((len(labels), len(weights["action_low"])), np.float32)
        elif len(labels) != len(self._labels):
            raise StylebenchError(
                f"this policy keeps the history of {len(self._labels)} episodes, and was given {len(labels)} "
                "observations. Call its reset() before new episodes."
            )
        self._history.append((states, self._last_actions * weights["past_actions"]))
        # A window has one label in training, so a new prompt is given to the remembered steps too.
        if not np.array_equal(labels, self._labels):
            self._labels, self._cache = labels, None
        steps = [self._history[-1]] if self._cache else self._history
        seen, last_actions = (np.stack(column, axis=1) for column in zip(*steps, strict=True))
        shares = np.broadcast_to(weights["prompted_shares"][labels, None], seen.shape[:2])
        x = network.tokens(weights, seen, last_actions, shares, weights["embeddings"][labels])
        actions, self._cache = network.run(weights, x, cache=self._cache)
        self._last_actions = self._clipped(actions[:, -1]).astype(np.float32)
        return self._last_actions.reshape(*shape, -1)


policy_class = TransformerPolicy
