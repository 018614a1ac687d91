"""Gymnasium's Walker2d-v5, whose episodes end when it falls."""

import numpy as np

from stylebench.envs.body import Body

HEIGHTS, MOST_PITCH = (0.8, 2.0), 1.0  # within which Gymnasium calls it healthy


class Walker2d(Body):
    id, name = "Walker2d-v5", "walker2d"
    signals = "stylebench.envs.walker2d.signals"
    standing_height, control_weight = 0.0, 1e-3
    healthy_reward, top_velocity = 1.0, 10.0
    requirements = ("gymnasium>=1.2", "mujoco>=4.2,<4.3")

    def fallen(self, observations: np.ndarray) -> np.ndarray:
        height, pitch = observations[..., 0], observations[..., 1]
        return (height <= HEIGHTS[0]) | (height >= HEIGHTS[1]) | (abs(pitch) >= MOST_PITCH)


environment = Walker2d()
