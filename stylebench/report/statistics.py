"""Statistics over seeds, after Agarwal et al. (2021), and the measures of a style-return trade-off.

A stratum is one (dataset, criterion) pair's scores, one for each seed, along the last axis.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

RESAMPLES = 2000


def mean_of_means(strata: Sequence[np.ndarray]) -> np.ndarray:
    return np.mean([stratum.mean(axis=-1) for stratum in strata], axis=0)


def interquartile_mean(strata: Sequence[np.ndarray]) -> np.ndarray:
    runs = np.sort(np.concatenate(strata, axis=-1), axis=-1)
    cut = runs.shape[-1] // 4
    return runs[..., cut : runs.shape[-1] - cut].mean(axis=-1)


def interval(
    strata: Sequence[np.ndarray], statistic: Callable[[Sequence[np.ndarray]], np.ndarray]
) -> tuple[float, float]:
    """95%, by a percentile bootstrap of the seeds within each stratum. NaN with a single seed."""
    if min(map(len, strata)) < 2:
        return np.nan, np.nan
    rng = np.random.default_rng(0)
    low, high = np.percentile(statistic([rng.choice(s, (RESAMPLES, len(s))) for s in strata]), [2.5, 97.5])
    return float(low), float(high)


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
