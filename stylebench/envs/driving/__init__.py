"""Driving on a freeway, among the traffic that NGSIM recorded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.envs.driving.picture import draw
from stylebench.envs.driving.signals import CARS, gaps, observations_of
from stylebench.envs.driving.simulator import DrivingBatch, DrivingEnv
from stylebench.envs.environment import Environment, Features
from stylebench.trajectory import Trajectory

__all__ = ["DrivingEnv", "environment"]  # stored datasets name the first as their entry point

DOWNLOAD = "Download NGSIM's vehicle trajectories (doi:10.21949/1504477), and run"


class Driving(Environment):
    id = "stylebench/Driving-v0"
    signals = "stylebench.envs.driving.signals"
    features = Features("gaps", 4 * CARS, gaps, observations_of)
    requirements = ("stylebench",)
    terminations = "either"
    steps_per_second = 200_000
    downloads: ClassVar = {
        "i80-lane1-v0": f"{DOWNLOAD}: stylebench ngsim trajectories-0400-0415.txt --lane 1 --name i80-lane1-v0"
    }

    def fits(self, spec: EnvSpec) -> bool:
        return not spec.additional_wrappers

    def batch(self, spec: EnvSpec, seeds: Sequence[int], endless: bool = False) -> DrivingBatch:
        return DrivingEnv(**spec.kwargs).batch(list(seeds))

    def for_training(self, spec: EnvSpec) -> EnvSpec:
        return replace(spec, kwargs=spec.kwargs | {"held_out": False})

    def for_imitation(self, spec: EnvSpec) -> EnvSpec:
        return replace(spec, kwargs=spec.kwargs | {"hit_from_behind": True})

    def signal_steps(self, parameters: Mapping[str, Any]) -> int:
        return parameters.get("steps", 0) + 1

    def frames(self, spec: EnvSpec, trajectory: Trajectory, size: int, seed: int | None) -> Iterator[np.ndarray]:
        road_width = float(DrivingEnv(**spec.kwargs).traffic.road_width)
        return (draw(observation, road_width, size) for observation in trajectory.observations[1:])


environment = Driving()
