"""The pieces that advantage weights are made of."""

import numpy as np


def capped_exp(exponent: np.ndarray, cap: float) -> np.ndarray:
    """min(exp x, cap). The cap comes first, because the exp would overflow."""
    return np.exp(np.minimum(exponent, float(np.log(cap))))


def gate(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A₁ + sigmoid(A₁)·A₂: the second advantage counts only as far as the first is good."""
    return first + (1 + np.tanh(first / 2)) / 2 * second


def spreads(table: np.ndarray) -> np.ndarray:
    """The standard deviation of each column of (N, K), never 0."""
    return table.std(axis=0, dtype=np.float64).astype(np.float32) + 1e-9


def standard_scores(table: np.ndarray) -> np.ndarray:
    return (table - table.mean(axis=0, dtype=np.float64).astype(np.float32)) / spreads(table)


def balanced(weights: np.ndarray) -> np.ndarray:
    """(N, K), scaled so that every label with any weight has the same total, and a row sums to 1 on average."""
    means = weights.mean(axis=0, dtype=np.float64).astype(np.float32)
    return weights / np.where(means > 0, means * np.count_nonzero(means), 1).astype(np.float32)
