"""Labels, in numpy: the three relabelling distributions as exact probabilities, and the codes that networks see."""

from typing import NamedTuple

import numpy as np


class Mixture(NamedTuple):
    """Shares, which sum to 1."""

    current: float = 0.0  # the sample's own label
    future: float = 0.0  # that of a uniformly drawn later step of its episode
    random: float = 0.0  # that of a uniformly drawn step of the dataset


def parse_mixture(text: str) -> Mixture:
    """`random`, or shares such as `current:0.2+random:0.8`."""
    shares = {}
    for part in text.split("+"):
        name, _, share = (word.strip() for word in part.partition(":"))
        if name not in Mixture._fields or name in shares:
            raise ValueError("give current, future, random, or a mixture such as current:0.2+random:0.8")
        shares[name] = float(share or 1)
    if not all(share >= 0 for share in shares.values()) or abs(sum(shares.values()) - 1) > 1e-6:
        raise ValueError("the shares of a mixture must be positive and sum to 1")
    return Mixture(**shares)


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


def label_codes(factors: tuple[int, ...]) -> np.ndarray:
    """A row for each label: its parts one-hot, side by side. So an embedding is the sum of its parts' own, and a
    combination that the data lacks has one too."""
    parts = np.unravel_index(np.arange(np.prod(factors)), factors)
    return np.hstack([np.eye(size, dtype=np.float32)[part] for size, part in zip(factors, parts, strict=True)])
