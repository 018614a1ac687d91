"""Bins, and windows that are centred on a step and cut at the episode's ends."""

import numpy as np


def uniform_edges(low: float, high: float, count: int) -> np.ndarray:
    """Inner edges only, so that values out of range fall in the end bins."""
    # Rounded, so that a third of [-0.3, 0.3] is -0.1 and not its floating-point neighbour.
    return np.linspace(low, high, count + 1)[1:-1].round(15)


def binned(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A value on an edge goes to the upper bin."""
    return np.searchsorted(edges, values, side="right")


def window_mean(values: np.ndarray, window: int, steps: int | None = None) -> np.ndarray:
    """Mean of the rows of `values` around each of `steps` centres; 0 where a window is empty."""
    if not isinstance(window, int) or window < 1 or window % 2 == 0:
        raise ValueError(f"a window must be a positive odd number, not {window!r}")
    centres = np.arange(len(values) if steps is None else steps)
    first = np.clip(centres - window // 2, 0, len(values))
    last = np.clip(centres + window // 2 + 1, 0, len(values))
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, dtype=np.float64, out=sums[1:])
    return ((sums[last] - sums[first]).T / np.maximum(last - first, 1)).T


def majority(labels: np.ndarray, window: int) -> np.ndarray:
    """The commonest label in each window. A tie keeps the centre's if it is tied, else the smallest."""
    if window == 1:
        return labels
    votes = window_mean(labels[:, None] == np.arange(labels.max() + 1), window)
    centre_wins = votes[np.arange(len(labels)), labels] == votes.max(axis=1)
    return np.where(centre_wins, labels, votes.argmax(axis=1))
