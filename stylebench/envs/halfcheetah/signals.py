"""The signals behind HalfCheetah's criteria. Their bins are on the cards."""

import numpy as np

from stylebench.envs.halfcheetah import environment as cheetah
from stylebench.trajectory import Trajectory


def speed(trajectory: Trajectory) -> np.ndarray:
    return np.abs(cheetah.velocities(trajectory))


def angle(trajectory: Trajectory) -> np.ndarray:
    return cheetah.pitch(trajectory.observations[:-1])


def torso_height(trajectory: Trajectory) -> np.ndarray:
    return cheetah.torso_height(trajectory.observations[:-1])


def foot_height(trajectory: Trajectory, leg: str) -> np.ndarray:
    return cheetah.foot_height(trajectory.observations[:-1], f"{leg}foot")
