"""The judge that `learn-criterion` fits: a small network on the means and spreads of the steps around each one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stylebench.criteria.windows import window_mean
from stylebench.trajectory import Trajectory


def window_features(trajectory: Trajectory, window: int) -> np.ndarray:
    """(T, F). A window of one step has no spread."""
    states = trajectory.observations.astype(np.float64)
    steps = np.column_stack([states[:-1], np.diff(states, axis=0), trajectory.actions, trajectory.rewards])
    if window == 1:
        return steps
    means = window_mean(steps, window)
    spreads = np.sqrt(np.maximum(window_mean(steps**2, window) - means**2, 0))
    return np.hstack([means, spreads])


def classify(trajectory: Trajectory, window: int, layers: Sequence[dict[str, Any]], environment: str) -> np.ndarray:
    """`environment` is Gymnasium's JSON of the one that it was learned in, for the check of a dataset's layout."""
    x = window_features(trajectory, window)
    for index, layer in enumerate(layers):
        x = (np.maximum(x, 0) if index else x) @ np.array(layer["kernel"]) + layer["bias"]
    return x.argmax(axis=1)
