"""The three relabelling distributions and their mixture, as exact probabilities."""

from typing import NamedTuple

import numpy as np


class Mixture(NamedTuple):
    """Shares, which sum to 1."""

    current: float = 0.0  # the sample's own label
    future: float = 0.0  # that of a uniformly drawn later step of its episode
    random: float = 0.0  # that of a uniformly drawn step of the dataset


def label_shares(labels: np.ndarray, count: int) -> np.ndarray:
    """p(z), (K,)"""
    return (np.bincount(labels, minlength=count) / len(labels)).astype(np.float32)


def label_odds(mixture: Mixture, labels: np.ndarray, steps_left: np.ndarray, count: int) -> np.ndarray:
    """(N, K): the chance that `sampling.relabel` gives each sample each label."""
    own = np.eye(count, dtype=np.float32)[labels]
    odds = mixture.current * own + mixture.random * label_shares(labels, count)
    if mixture.future:
        seen = np.cumsum(own, axis=0, dtype=np.int32)
        later = seen[np.arange(len(labels)) + steps_left] - seen
        left = steps_left[:, None].astype(np.float32)
        odds += mixture.future * np.where(left > 0, later.astype(np.float32) / np.maximum(left, 1), own)
    return odds
