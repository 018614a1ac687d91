"""Pictures of a Gymnasium environment, without a display."""

import os
import sys
from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np

from stylebench.errors import StylebenchError


def _silence_destructors() -> None:
    """A half-built OpenGL context fails again when it is collected, with a traceback that hides the cause."""
    report = sys.unraisablehook
    sys.unraisablehook = lambda failure: (
        None if "mujoco" in getattr(failure.object, "__module__", "") else report(failure)
    )


def picture(env: Any) -> np.ndarray:
    if sys.platform == "linux":
        os.environ.setdefault("MUJOCO_GL", "egl")
    body = env.unwrapped
    with suppress(AttributeError, KeyError):  # a MuJoCo body would run out of the default camera's sight
        body.mujoco_renderer.camera_id = body.model.camera("track").id
    try:
        return env.render()
    except gym.error.DependencyNotInstalled:
        raise
    except Exception as error:  # each OpenGL backend fails in its own way
        _silence_destructors()
        raise StylebenchError(
            f"cannot render: there is no working OpenGL for MUJOCO_GL={os.environ.get('MUJOCO_GL', '')} ({error}). "
            "On Debian or Ubuntu: apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri libgl1 libopengl0"
        ) from None
