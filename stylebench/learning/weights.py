"""The pieces that advantage weights are made of. Arrays of any shape."""

import numpy as np


def capped_exp(exponent: np.ndarray, cap: float) -> np.ndarray:
    """min(exp x, cap). The cap comes first, because the exp would overflow."""
    return np.exp(np.minimum(exponent, float(np.log(cap))))


def gate(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A₁ + sigmoid(A₁)·A₂: the second advantage counts only as far as the first is good."""
    return first + (1 + np.tanh(first / 2)) / 2 * second
