"""Transition KL: how far a policy's (s, s') lie from the demonstrated ones. Needs the `imitation` extra."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stylebench.errors import import_extra
from stylebench.methods.source import Scale

MOST_PAIRS, LEAST_PAIRS = 4000, 20
GRID = 100
FLOOR = 1e-3  # the uniform share of both densities, which keeps the KL finite where the policy never goes


class Densities(NamedTuple):
    """On a grid over the embedding, (GRID, GRID); each sums to 1."""

    demonstrated: np.ndarray
    policy: np.ndarray

    @property
    def kl(self) -> float:
        """KL(demonstrations ‖ policy), in nats."""
        return max(0.0, float((self.demonstrated * np.log(self.demonstrated / self.policy)).sum()))


def pairs_of(episodes: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.hstack([states[:-1], states[1:]]) for states in episodes])


class Embedding:
    """A 2-D UMAP of standardised demonstrated pairs, at least LEAST_PAIRS of them."""

    def __init__(self, demonstrated: np.ndarray) -> None:
        with warnings.catch_warnings(action="ignore"):  # on optional features, and on giving up threads for a seed
            umap = import_extra("umap", "imitation")
            self._scale = Scale.of(demonstrated, standardise=True)
            self._umap = umap.UMAP(random_state=0).fit(self._scale(_some(demonstrated)))

    def densities(self, pairs: np.ndarray) -> Densities:
        with warnings.catch_warnings(action="ignore"):
            return densities(self._umap.embedding_, self._umap.transform(self._scale(_some(pairs))))


def densities(demonstrated: np.ndarray, policy: np.ndarray) -> Densities:
    """Gaussian KDEs of two sets of points (N, 2), with Scott's bandwidth."""
    stats = import_extra("scipy.stats", "imitation")
    demonstrated, policy = (points[np.isfinite(points).all(axis=1)] for points in (demonstrated, policy))
    both = np.concatenate([demonstrated, policy])
    low, size = both.min(axis=0), np.ptp(both, axis=0)
    grid = np.stack(np.meshgrid(*np.linspace(low - size / 5, low + 1.2 * size, GRID).T)).reshape(2, -1)

    def density(points: np.ndarray) -> np.ndarray:
        # A policy that stands still gives one point, which has no bandwidth without a little noise.
        points = np.resize(points, (max(len(points), LEAST_PAIRS), 2))
        noise = size / GRID / 2 * np.random.default_rng(0).standard_normal(points.shape)
        mass = stats.gaussian_kde((points + noise).T)(grid)
        return ((1 - FLOOR) * mass / (mass.sum() or 1) + FLOOR / len(mass)).reshape(GRID, GRID)

    return Densities(density(demonstrated), density(policy))


def _some(pairs: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).permutation(pairs)[:MOST_PAIRS].astype(np.float32)
