"""What a weight function sees."""

from collections.abc import Mapping

import numpy as np

from stylebench.errors import StylebenchError
from stylebench.learning import weights
from stylebench.learning.relabelling import label_shares


class Samples:
    """All N samples at once, with a column for each of the K labels."""

    def __init__(
        self, tables: Mapping[str, np.ndarray], labels: np.ndarray, count: int, beta: float, max_weight: float
    ) -> None:
        self._tables, self._max_weight = tables, max_weight
        self.labels: np.ndarray = labels  # (N,), each sample's own
        self.shares: np.ndarray = label_shares(labels, count)  # (K,), p(z)
        self.beta: float = beta

    @property
    def task_advantage(self) -> np.ndarray:
        """A_r, (N, 1)"""
        return self._table("task_advantage")

    @property
    def style_advantage(self) -> np.ndarray:
        """A_λ, (N, K)"""
        return self._table("style_advantage")

    @property
    def chi(self) -> np.ndarray:
        """p(z | s, a) by the `estimator` setting, (N, K)"""
        return self._table("chi")

    @property
    def density_ratio(self) -> np.ndarray:
        """exp T = p(z | s, a) / p(z) by the `mine` estimator, (N, K)"""
        return self._table("density_ratio") / np.where(self.shares > 0, self.shares, 1)

    def exp(self, exponent: np.ndarray) -> np.ndarray:
        """The exponential, capped at the `max_weight` setting."""
        return weights.capped_exp(exponent, self._max_weight)

    gate = staticmethod(weights.gate)

    def _table(self, name: str) -> np.ndarray:
        if name not in self._tables:
            raise StylebenchError(f"the algorithm reads {name}, so its `needs` must list {name!r}.")
        return self._tables[name]
