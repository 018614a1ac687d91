"""Circle2d: an agent on a plane, rewarded for staying on one circle."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.envs.circle2d import agent, controllers
from stylebench.envs.circle2d.signals import observations_of, pose_and_turns
from stylebench.envs.circle2d.simulator import Circle2dBatch, Circle2dEnv, draw, random_state
from stylebench.envs.environment import Environment, Features
from stylebench.trajectory import Trajectory

__all__ = ["Circle2dEnv", "environment"]  # stored datasets name the first as their entry point


class Circle2d(Environment):
    id = "stylebench/Circle2d-v0"
    signals = "stylebench.envs.circle2d.signals"
    features = Features("pose-and-turns", 12, pose_and_turns, observations_of)
    controllers = controllers.BY_CRITERION
    generators: ClassVar = {"circles": agent.Circles}
    requirements = ("stylebench",)
    terminates = False
    steps_per_second = 130_000

    def fits(self, spec: EnvSpec) -> bool:
        return spec.kwargs.keys() <= {"reward"} and not spec.additional_wrappers

    def batch(self, spec: EnvSpec, seeds: Sequence[int], endless: bool = False) -> Circle2dBatch:
        return Circle2dBatch(np.array([random_state(np.random.default_rng(seed)) for seed in seeds]), **spec.kwargs)

    def signal_steps(self, parameters: Mapping[str, Any]) -> int:
        windows = (parameters.get(name, 0) for name in ("turn_window", "fit_window", "std_window"))
        return max(windows) + 2  # a change of turn spans two steps

    def frames(self, spec: EnvSpec, trajectory: Trajectory, size: int, seed: int | None) -> Iterator[np.ndarray]:
        return (draw(trajectory.observations[: t + 2, :2], size) for t in range(len(trajectory)))


environment = Circle2d()
