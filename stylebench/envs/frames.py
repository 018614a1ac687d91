"""An episode as RGB frames, without a display."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.envs import circle2d, halfcheetah
from stylebench.envs.rollout import make_env
from stylebench.errors import StylebenchError
from stylebench.trajectory import Trajectory


def frames(spec: EnvSpec, trajectory: Trajectory, size: int, seed: int | None = None) -> Iterator[np.ndarray]:
    """Other environments than our two replay the actions, and so need the `seed` of the episode's reset."""
    if spec.id == circle2d.ENV_ID:
        yield from (circle2d.draw(trajectory.observations[: t + 2, :2], size) for t in range(len(trajectory)))
        return
    if sys.platform == "linux":
        os.environ.setdefault("MUJOCO_GL", "egl")
    if spec.id == halfcheetah.ENV_ID:
        env: Any = make_env(spec, render_mode="rgb_array", width=size, height=size).unwrapped
        env.model.vis.quality.shadowsize = env.model.vis.quality.offsamples = 0  # most of a software renderer's time
        env.model.mat_reflectance[:] = 0
        with closing(env):
            for observation, x in zip(trajectory.observations, trajectory.infos["x_position"], strict=True):
                halfcheetah.set_state(env, observation, x % 20)  # the floor's pattern ends after 40 m
                yield _picture(env)
        return
    if seed is None:
        raise StylebenchError(f"stored episodes of {spec.id} cannot be drawn; a trained policy can.")
    with closing(make_env(spec, render_mode="rgb_array")) as env:
        env.reset(seed=seed)
        for action in trajectory.actions:
            env.step(action)
            yield _picture(env)


def _silence_destructors() -> None:
    """A half-built OpenGL context fails again when it is collected, with a traceback that hides the cause."""
    report = sys.unraisablehook
    sys.unraisablehook = lambda failure: (
        None if "mujoco" in getattr(failure.object, "__module__", "") else report(failure)
    )


def _picture(env: Any) -> np.ndarray:
    try:
        return env.render()
    except Exception as error:  # each OpenGL backend fails in its own way
        _silence_destructors()
        raise StylebenchError(
            f"cannot render: there is no working OpenGL for MUJOCO_GL={os.environ.get('MUJOCO_GL', '')} ({error}). "
            "On Debian or Ubuntu: apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri libgl1 libopengl0"
        ) from None
