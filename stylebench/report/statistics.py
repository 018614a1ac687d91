"""Statistics over seeds, after Agarwal et al. (2021), and the measures of a style-return trade-off.

A stratum is one task's scores, one for each seed, along the last axis.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np

RESAMPLES = 2000
_RANKS = np.arange(RESAMPLES, dtype=float)


def mean_of_means(strata: Sequence[np.ndarray]) -> np.ndarray:
    return np.mean([stratum.mean(axis=-1) for stratum in strata], axis=0)


def interquartile_mean(strata: Sequence[np.ndarray]) -> np.ndarray:
    """Each stratum weighs the same, however many seeds it has. With equal counts, it is scipy's `trim_mean`."""
    sizes = np.array([stratum.shape[-1] for stratum in strata])
    runs, weights = np.concatenate(strata, axis=-1), np.repeat(sizes.min() / sizes, sizes)
    order = np.argsort(runs, axis=-1)
    total = sizes.min() * len(sizes)
    cut = total // 4
    ends = np.cumsum(weights[order], axis=-1).clip(cut, total - cut)
    inside = np.diff(ends, axis=-1, prepend=cut)  # each run's weight between the cuts
    return (inside * np.take_along_axis(runs, order, axis=-1)).sum(axis=-1) / (total - 2 * cut)


def interval(
    strata: Sequence[np.ndarray], statistic: Callable[[Sequence[np.ndarray]], np.ndarray]
) -> tuple[float, float]:
    """95%, by a percentile bootstrap of the seeds within each stratum. NaN with a single seed."""
    if min(map(len, strata)) < 2:
        return np.nan, np.nan
    draws = _draws(tuple(map(len, strata)))
    return _middle(statistic([stratum[drawn] for stratum, drawn in zip(strata, draws, strict=True)]))


def interval_of_sum(strata: Sequence[np.ndarray], weights: np.ndarray) -> tuple[float, float]:
    """The same for a weighted sum of the strata's means, which is one product."""
    sizes = tuple(map(len, strata))
    if min(sizes) < 2:
        return np.nan, np.nan
    return _middle(_shares(sizes) @ (np.concatenate(strata) * np.repeat(weights, sizes)))


def _middle(resampled: np.ndarray) -> tuple[float, float]:
    """As `np.percentile` gives it, which takes ten times as long."""
    low, high = np.interp(np.array([0.025, 0.975]) * (RESAMPLES - 1), _RANKS, np.sort(resampled)).round(9)
    return float(low), float(high)


@lru_cache(maxsize=32)
def _draws(sizes: tuple[int, ...]) -> list[np.ndarray]:
    """For each stratum, the seeds of each resample."""
    rng = np.random.default_rng(0)
    return [rng.choice(size, (RESAMPLES, size)) for size in sizes]


@lru_cache(maxsize=32)
def _shares(sizes: tuple[int, ...]) -> np.ndarray:
    """(RESAMPLES, all seeds): each one's share of its stratum's resample."""
    return np.hstack([np.eye(drawn.shape[1])[drawn].mean(axis=1) for drawn in _draws(sizes)])


def probability_of_improvement(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> float:
    """That a run of the first beats a run of the second on a random pair. A tie counts half."""
    gaps = (np.subtract.outer(ours, theirs).round(9) for ours, theirs in zip(first, second, strict=True))
    return float(np.mean([(np.sign(gap).mean() + 1) / 2 for gap in gaps]))


def relative_change(values: Sequence[float], baselines: Sequence[float]) -> float:
    """In percent, for each dataset and then averaged. NaN if any is missing."""
    scale = np.abs(baselines)
    return float(np.mean(100 * np.subtract(values, baselines) / np.where(scale > 0, scale, np.nan)))


def hypervolume(points: Iterable[tuple[float, float]]) -> float:
    """The area that (alignment, return) points dominate, from (0, 0). NaN if any is missing."""
    points = list(points)
    if np.isnan(points).any():
        return np.nan
    area = height = 0.0
    for x, y in sorted(points, reverse=True):
        area += max(x, 0) * max(y - height, 0)
        height = max(height, y)
    return area


def distance_to_ideal(alignment: float, normalized_return: float) -> float:
    return float(np.hypot(100 - alignment, 100 - normalized_return))
