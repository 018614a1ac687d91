"""Gymnasium's HalfCheetah-v5: its signals, and many copies of it stepped on all cores."""

import functools
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from stylebench.errors import StylebenchError
from stylebench.machine import usable_cores

ENV_ID = "HalfCheetah-v5"
MASS = 14.0
STANDING_HEIGHT = 0.7
CONTROL_COST = 0.1
SUBSTEPS = 5
_DIVERGED = [int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{part}")) for part in ("QPOS", "QVEL", "QACC")]


def make_env(**options: Any) -> gym.Env:
    """Gymnasium's own environment, once it is known to be the usual cheetah."""
    # MuJoCo would print a deprecation on every load and write a log file. What matters is checked instead.
    mujoco.set_mju_user_warning(lambda message: None)
    env = gym.make(ENV_ID, **options)
    mass = float(env.unwrapped.model.body_mass.sum())  # type: ignore[attr-defined]
    if not math.isclose(mass, MASS, rel_tol=1e-6):
        raise StylebenchError(
            f"with MuJoCo {mujoco.__version__} the cheetah weighs {mass:.1f} kg, not {MASS:g}, so results would "
            'not be comparable. Run `pip install "mujoco>=4.2,<4.3"`.'
        )
    return env


def control_cost(actions: np.ndarray) -> np.ndarray:
    return CONTROL_COST * np.square(actions).sum(-1)


def velocity(actions: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """The forward velocity of each transition, which the reward holds."""
    return rewards + control_cost(actions)


def pitch(observations: np.ndarray) -> np.ndarray:
    return (observations[..., 1] + np.pi) % (2 * np.pi) - np.pi


def torso_height(observations: np.ndarray) -> np.ndarray:
    return STANDING_HEIGHT + observations[..., 0]


def upside_down(observations: np.ndarray) -> np.ndarray:
    return np.cos(observations[..., 1]) < 0


def foot_height(observations: np.ndarray, leg: str) -> np.ndarray:
    """World z of the lowest point of a foot's capsule; `leg` is "b" (back) or "f" (front).

    MuJoCo's own positions lag the observation by a substep, so this follows the planar chain itself.
    """
    model = _model()

    def rise(offset: np.ndarray, angle: np.ndarray) -> np.ndarray:
        return offset[2] * np.cos(angle) - offset[0] * np.sin(angle)

    height, angle = torso_height(observations), observations[..., 1]
    for part in (f"{leg}thigh", f"{leg}shin", f"{leg}foot"):
        height = height + rise(model.body(part).pos, angle)
        angle = angle + observations[..., model.joint(part).qposadr[0] - 1]
    foot = model.geom(f"{leg}foot")
    tilt = 2 * np.arctan2(foot.quat[2], foot.quat[0])
    radius, half_length = foot.size[:2]
    return height + rise(foot.pos, angle) - half_length * np.abs(np.cos(angle + tilt)) - radius


def set_state(env: gym.Env, observation: np.ndarray, x_position: float = 0.0) -> None:
    env.unwrapped.set_state(np.r_[x_position, observation[:8]], observation[8:])  # type: ignore[attr-defined]


@functools.cache
def _model() -> Any:
    return make_env().unwrapped.model  # type: ignore[attr-defined]


class HalfCheetahBatch:
    """Each episode keeps its own MjData, and with it the solver's warm start, as Gymnasium's does.

    (`mujoco.rollout` cannot hand the warm start from one call to the next.)
    """

    def __init__(self, seeds: Sequence[int], workers: int | None = None) -> None:
        env: Any = make_env().unwrapped
        self._model, self._seconds = env.model, env.dt
        self._datas = [mujoco.MjData(env.model) for _ in seeds]
        for data, seed in zip(self._datas, seeds, strict=True):
            env.reset(seed=int(seed))
            data.qpos[:], data.qvel[:] = env.data.qpos, env.data.qvel
            mujoco.mj_forward(env.model, data)
        self._controls = [data.ctrl for data in self._datas]
        self._states = [view for data in self._datas for view in (data.qpos, data.qvel)]
        self._warnings = [data.warning.number for data in self._datas]
        workers = min(workers or len(usable_cores()), len(seeds))
        self._shares = [self._datas[first::workers] for first in range(workers)]
        self._pool = ThreadPoolExecutor(workers)
        self._observe()

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        for control, action in zip(self._controls, actions, strict=True):
            control[:] = action
        before = self._x
        list(self._pool.map(self._advance, self._shares))
        self._observe()
        # MuJoCo resets a diverged simulation and only counts a warning.
        if np.array(self._warnings)[:, _DIVERGED].any() or not np.isfinite(self.observations).all():
            raise StylebenchError("the HalfCheetah simulation diverged. Check the policy and the MuJoCo install.")
        return (self._x - before) / self._seconds - control_cost(actions), np.zeros(len(actions), bool)

    def infos(self) -> dict[str, np.ndarray]:
        return {"x_position": self._x}

    def close(self) -> None:
        self._pool.shutdown()

    def _advance(self, datas: list[Any]) -> None:
        for data in datas:
            mujoco.mj_step(self._model, data, SUBSTEPS)  # releases the GIL

    def _observe(self) -> None:
        states = np.concatenate(self._states).reshape(len(self._datas), -1)
        self._x, self.observations = states[:, 0], states[:, 1:]
