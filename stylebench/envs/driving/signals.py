"""The signals behind the driving criteria, and the features that networks may see.

An observation is x, y and their velocities for seven cars: the driven one, and then the nearest behind and ahead in the
left, own and right lanes. A missing car is a copy of the driven one.
"""

import numpy as np

from stylebench.envs.driving.ngsim import CLASS_LENGTHS, LANE_WIDTH
from stylebench.envs.driving.traffic import DT
from stylebench.trajectory import Trajectory

CARS, OWN_BEHIND, OWN_AHEAD = 7, 3, 4
LEAST_SPEED = 1.0  # m/s, under which a time gap means nothing
FAR = 150.0  # metres, at which the features put a missing car
_FAR_PLACES = (-FAR, FAR) * 3


def cars_of(observations: np.ndarray) -> np.ndarray:
    return observations.reshape(*observations.shape[:-1], CARS, 4)


def speeds_of(observations: np.ndarray) -> np.ndarray:
    return np.hypot(observations[..., 2].astype(np.float64), observations[..., 3])


def gap_ahead(observations: np.ndarray) -> np.ndarray:
    """To the next vehicle in the lane, which counts as a car because no state shows lengths. Infinite without one."""
    distances = observations[..., 4 * OWN_AHEAD].astype(np.float64) - observations[..., 0]
    return np.where(distances > 0, np.maximum(distances - CLASS_LENGTHS[2], 0), np.inf)


def speed(trajectory: Trajectory) -> np.ndarray:
    return speeds_of(trajectory.observations[:-1])


def headway(trajectory: Trajectory) -> np.ndarray:
    """In seconds; -1 where there is none."""
    metres, speeds = gap_ahead(trajectory.observations[:-1]), speed(trajectory)
    return np.where(np.isfinite(metres) & (speeds >= LEAST_SPEED), metres / np.maximum(speeds, LEAST_SPEED), -1)


def harshness(trajectory: Trajectory, steps: int) -> np.ndarray:
    """The root mean square of the acceleration in a centred window, which is cut short at an episode's ends."""
    squares = (np.diff(speeds_of(trajectory.observations)) / DT) ** 2
    centred = slice(steps // 2, steps // 2 + len(squares))
    sums, counts = (np.convolve(rows, np.ones(steps))[centred] for rows in (squares, np.ones(len(squares))))
    return np.sqrt(sums / counts)


def lane(trajectory: Trajectory) -> np.ndarray:
    """In lanes from the left edge."""
    return trajectory.observations[:-1, 1] / LANE_WIDTH


def offset(trajectory: Trajectory) -> np.ndarray:
    """In metres to the right of the lane's centre."""
    return trajectory.observations[:-1, 1] % LANE_WIDTH - LANE_WIDTH / 2


def gaps(observations: np.ndarray) -> np.ndarray:
    """The driven car's y and velocity, and each neighbour relative to it."""
    own = observations[..., :4]
    columns = [own[..., 1:]]
    for car, far in enumerate(_FAR_PLACES, start=1):
        relative = observations[..., 4 * car : 4 * car + 4] - own
        is_missing = 1 - np.sign(abs(relative[..., :1]))
        columns += [np.clip(relative[..., :1], -FAR, FAR) + far * is_missing, relative[..., 1:]]
    return np.concatenate(columns, axis=-1)


def observations_of(features: np.ndarray) -> np.ndarray:
    """The inverse of `gaps`, but for the place along the road, which no signal reads."""
    own = np.pad(features[:, :3], [(0, 0), (1, 0)])[:, None]
    relative = features[:, 3:].reshape(len(features), CARS - 1, 4)
    is_missing = abs(relative[..., :1]) >= FAR
    return np.hstack([own, own + np.where(is_missing, 0, relative)]).reshape(len(features), -1)
