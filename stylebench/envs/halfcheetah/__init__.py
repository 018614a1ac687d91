"""Gymnasium's HalfCheetah-v5."""

import math
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.envs.body import Body
from stylebench.envs.environment import Features
from stylebench.errors import StylebenchError

MASS = 14.0


def _with_feet(observations: np.ndarray) -> np.ndarray:
    feet = np.stack([environment.foot_height(observations, foot) for foot in ("bfoot", "ffoot")], axis=-1)
    return np.concatenate([observations, feet.astype(np.float32)], axis=-1)


class HalfCheetah(Body):
    id, name = "HalfCheetah-v5", "halfcheetah"
    signals = "stylebench.envs.halfcheetah.signals"
    standing_height, control_weight = 0.7, 0.1
    features = Features("with-feet", 17, _with_feet, lambda rows: rows[:, :17])
    requirements = ("gymnasium>=1.2", "mujoco>=4.2,<4.3")
    terminates = False
    steps_per_second = 20_000

    def make(self, spec: EnvSpec, **options: Any) -> gym.Env:
        env: Any = super().make(spec, **options)
        if not math.isclose(mass := env.unwrapped.model.body_mass.sum(), MASS, rel_tol=1e-6):
            raise StylebenchError(
                f"with MuJoCo {mujoco.__version__} the cheetah weighs {mass:.1f} kg, not {MASS:g}, so results would "
                'not be comparable. Run `pip install "mujoco>=4.2,<4.3"`.'
            )
        return env

    def fallen(self, observations: np.ndarray) -> np.ndarray:
        return np.cos(observations[..., 1]) < 0


environment = HalfCheetah()
