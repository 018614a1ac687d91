"""The signals behind HalfCheetah's criteria. Their bins are on the cards."""

import numpy as np

from stylebench.envs import halfcheetah
from stylebench.trajectory import Trajectory


def speed(trajectory: Trajectory) -> np.ndarray:
    return np.abs(halfcheetah.velocity(trajectory.actions, trajectory.rewards))


def angle(trajectory: Trajectory) -> np.ndarray:
    return halfcheetah.pitch(trajectory.observations[:-1])


def torso_height(trajectory: Trajectory) -> np.ndarray:
    return halfcheetah.torso_height(trajectory.observations[:-1])


def foot_height(trajectory: Trajectory, leg: str) -> np.ndarray:
    return halfcheetah.foot_height(trajectory.observations[:-1], leg)
