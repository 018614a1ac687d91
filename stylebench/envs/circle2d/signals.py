"""The signals and labelling functions behind Circle2d's criteria, whose cards hold the parameters."""

from collections.abc import Sequence

import numpy as np

from stylebench.criteria.windows import binned, uniform_edges, window_mean
from stylebench.envs.circle2d.simulator import HISTORY, speed_of, wrap
from stylebench.trajectory import Trajectory

RIGHT, LEFT, STRAIGHT = 0, 1, 2


def position(trajectory: Trajectory, x_edges: Sequence[float], y_split: float) -> np.ndarray:
    x, y = _positions(trajectory)[:-1].T
    return 2 * binned(x, np.asarray(x_edges)) + (y > y_split)


def movement_direction(trajectory: Trajectory, bins: int, shortest: float) -> np.ndarray:
    dx, dy = np.diff(_positions(trajectory), axis=0).T
    revolutions = np.arctan2(dy, dx) % (2 * np.pi) / (2 * np.pi)
    return np.where(np.hypot(dx, dy) < shortest, bins, binned(revolutions, uniform_edges(0, 1, bins)))


def turn_direction(trajectory: Trajectory, turn_window: int, straight_below: float) -> np.ndarray:
    rate = window_mean(_turns(trajectory), turn_window)
    return np.where(np.abs(rate) < straight_below, STRAIGHT, np.where(rate > 0, LEFT, RIGHT))


def radius(
    trajectory: Trajectory, low: float, high: float, bins: int, fit_window: int, turn_window: int, straight_below: float
) -> np.ndarray:
    radii = fitted_radius(trajectory, fit_window)
    straight = turn_direction(trajectory, turn_window, straight_below) == STRAIGHT
    return np.where(straight | np.isnan(radii), bins, binned(radii, uniform_edges(low, high, bins)))


def fitted_radius(trajectory: Trajectory, window: int) -> np.ndarray:
    """Radius of the algebraic least-squares circle through each window; NaN where it is a line or a point."""
    points = _positions(trajectory)
    x, y = (points - points.mean(axis=0)).T  # centred, to keep the running sums small
    z = x * x + y * y
    terms = np.stack([x, y, z, x * x, x * y, y * y, x * z, y * z], axis=1)
    mx, my, mz, xx, xy, yy, xz, yz = window_mean(terms, window, len(trajectory)).T
    # z = 2·cx·x + 2·cy·y + constant is a linear regression, solved from covariances.
    xx, xy, yy, xz, yz = xx - mx * mx, xy - mx * my, yy - my * my, xz - mx * mz, yz - my * mz
    determinant, spread = xx * yy - xy * xy, xx + yy
    determinant = np.where((spread > 1e-6) & (determinant > 1e-8 * spread**2), determinant, np.nan)
    cx, cy = (yy * xz - xy * yz) / (2 * determinant), (xx * yz - xy * xz) / (2 * determinant)
    return np.sqrt(spread + (mx - cx) ** 2 + (my - cy) ** 2)


def commanded_speed(trajectory: Trajectory) -> np.ndarray:
    return speed_of(trajectory.actions)


def curvature_noise(trajectory: Trajectory, std_window: int) -> np.ndarray:
    changes = np.diff(_turns(trajectory))
    mean, mean_square = window_mean(np.stack([changes, changes**2], axis=1), std_window, len(trajectory)).T
    return np.sqrt(np.maximum(mean_square - mean**2, 0))


def pose_and_turns(observations: np.ndarray) -> np.ndarray:
    """The features: x, y, the heading's sine and cosine, and the last two turns."""
    headings = observations[..., 2:9:3]
    turns = wrap(headings[..., :-1] - headings[..., 1:])
    return np.concatenate([observations[..., :2], np.sin(headings[..., :1]), np.cos(headings[..., :1]), turns], axis=-1)


def observations_of(features: np.ndarray) -> np.ndarray:
    states = np.column_stack([features[:, :2], np.arctan2(features[:, 2], features[:, 3])])
    return np.hstack([states[np.maximum(np.arange(len(states)) - age, 0)] for age in range(HISTORY)])


def _positions(trajectory: Trajectory) -> np.ndarray:
    return trajectory.observations[:, :2].astype(np.float64)


def _turns(trajectory: Trajectory) -> np.ndarray:
    return wrap(np.diff(trajectory.observations[:, 2].astype(np.float64)))
