"""A scripted controller for each of Circle2d's shipped criteria: (observations, labels) -> actions."""

import numpy as np

from stylebench.envs.circle2d.simulator import HALF_WIDTH, MAX_SPEED, MIN_SPEED, action_for, wrap

TURN_BACK_AT = HALF_WIDTH - MAX_SPEED  # so that no wall bends a step


def position(observations: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Head for the nearest point that is well inside the region, and dither there."""
    x, y = observations[:, :2].T
    edges, column = np.array([-np.inf, -15, 0, 15, np.inf]), labels // 2
    dx = np.clip(x, edges[column] + MAX_SPEED, edges[column + 1] - MAX_SPEED) - x
    dy = np.where(labels % 2, np.maximum(y, MAX_SPEED), np.minimum(y, -MAX_SPEED)) - y
    return _head(observations, np.arctan2(dy, dx), np.clip(np.hypot(dx, dy), MIN_SPEED, MAX_SPEED))


def movement_direction(observations: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Creep the asked way, and take one long step back whenever a wall is near: six steps in seven count."""
    angle = (labels + 0.5) * np.pi / 4
    direction = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    back = (observations[:, :2] * np.sign(direction) > TURN_BACK_AT).any(axis=1)
    return _head(observations, angle + np.pi * back, np.where(back, MAX_SPEED, MIN_SPEED))


def turn_direction(observations: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return action_for(labels - 0.5, np.ones(len(labels)))


def radius(observations: np.ndarray, labels: np.ndarray) -> np.ndarray:
    pace = np.full(len(labels), 2.0)
    return action_for(pace / (3.5 + 3 * labels), pace)


def speed(observations: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return action_for(np.full(len(labels), 0.5), MIN_SPEED + labels * (MAX_SPEED - MIN_SPEED) / 2)


def curvature_noise(observations: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Alternate between two turns, which differ by the wanted standard deviation."""
    gentle, sharp = 0.3, 0.3 + 0.4 * labels
    was_gentle = wrap(observations[:, 2] - observations[:, 5]) < (gentle + sharp) / 2
    return action_for(np.where(was_gentle, sharp, gentle), np.ones(len(labels)))


def _head(observations: np.ndarray, angle: np.ndarray, pace: np.ndarray) -> np.ndarray:
    return action_for(wrap(angle - observations[:, 2]), pace)


BY_CRITERION = {
    controller.__name__: controller
    for controller in (position, movement_direction, turn_direction, radius, speed, curvature_noise)
}
