"""The signals behind Walker2d's criteria. Their bins are on the cards."""

import numpy as np

from stylebench.envs.walker2d import environment as walker
from stylebench.trajectory import Trajectory


def speed(trajectory: Trajectory) -> np.ndarray:
    return np.abs(walker.velocities(trajectory))


def angle(trajectory: Trajectory) -> np.ndarray:
    return walker.pitch(trajectory.observations[:-1])


def torso_height(trajectory: Trajectory) -> np.ndarray:
    return walker.torso_height(trajectory.observations[:-1])


def foot_height(trajectory: Trajectory, geom: str) -> np.ndarray:
    return walker.foot_height(trajectory.observations[:-1], geom)
