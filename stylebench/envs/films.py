"""Three ways to film an episode of any Gymnasium environment."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from stylebench.envs import opengl
from stylebench.trajectory import Trajectory

MOST_TRACES = 8


def replayed(env: Any, trajectory: Trajectory, seed: int) -> Iterator[np.ndarray]:
    env.reset(seed=seed)
    for action in trajectory.actions:
        env.step(action if action.ndim else int(action))
        yield opengl.picture(env)


def posed(env: Any, trajectory: Trajectory) -> Iterator[np.ndarray]:
    """A MuJoCo body in each observed state. Its place on the floor follows from its velocity."""
    env.reset(seed=0)
    body = env.unwrapped
    for observation in trajectory.observations:
        hidden = body.model.nq + body.model.nv - len(observation)
        place = body.data.qpos[:hidden] + body.dt * body.data.qvel[:hidden]
        body.set_state(*np.split(np.r_[place, observation], [body.model.nq]))
        yield opengl.picture(env)


def charted(trajectory: Trajectory, size: int) -> Iterator[np.ndarray]:
    """Where nothing else can be drawn: the first observations over time, one above the other."""
    values = trajectory.observations[:, :MOST_TRACES].astype(np.float64)
    shares, count = (values - values.min(axis=0)) / (np.ptp(values, axis=0) + 1e-12), values.shape[1]
    xs, ys = np.linspace(0, size - 1, len(values)), size * (0.2 + 0.8 * (np.arange(count) + 0.9 - 0.8 * shares) / count)
    image = Image.new("RGB", (size, size), "white")
    for t in range(len(trajectory)):
        for before, after in ys[t : t + 2].T:
            ImageDraw.Draw(image).line([xs[t], before, xs[t + 1], after], fill="#2a6fb0")
        yield np.array(image)
