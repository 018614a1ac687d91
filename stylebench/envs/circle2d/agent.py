"""The scripted agent that draws Circle2d's circles."""

from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from stylebench.envs.circle2d import simulator
from stylebench.envs.environment import Generator
from stylebench.envs.rollout import roll_out
from stylebench.progress import Progress
from stylebench.schema import lowercase
from stylebench.trajectory import Trajectory

FOLLOW_WITHIN, APPROACH_BEYOND = 5.0, 10.0
CORRECTION = 0.5


def _range_within(least: float, most: float) -> AfterValidator:
    def check(bounds: tuple[float, float]) -> tuple[float, float]:
        if not least <= bounds[0] <= bounds[1] <= most:
            raise ValueError(f"give [low, high] within {least:g} to {most:g}")
        return bounds

    return AfterValidator(check)


class Circles(Generator):
    """Each episode draws its own circle, speed and steering noise uniformly from these ranges."""

    start: Annotated[Literal["on-circle", "anywhere"], BeforeValidator(lowercase)]
    centre: Annotated[tuple[float, float], _range_within(-simulator.HALF_WIDTH, simulator.HALF_WIDTH)]
    radius: Annotated[tuple[float, float], _range_within(0.1, simulator.HALF_WIDTH)]
    speed: Annotated[tuple[float, float], _range_within(simulator.MIN_SPEED, simulator.MAX_SPEED)]
    noise: Annotated[tuple[float, float], _range_within(0, np.pi)]

    def run(self, episodes: int, steps: int, rng: np.random.Generator, progress: Progress) -> list[Trajectory]:
        centre = rng.uniform(*self.centre, (episodes, 2))
        radius, speed, noise = (rng.uniform(*bounds, episodes) for bounds in (self.radius, self.speed, self.noise))
        direction = rng.choice([-1.0, 1.0], episodes)
        heading, angle = rng.uniform(-np.pi, np.pi, (2, episodes))
        if self.start == "on-circle":
            position = centre + radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1)
        else:
            position = rng.uniform(*self.centre, (episodes, 2))
        following = np.zeros(episodes, bool)

        def act(observations: np.ndarray, t: int) -> np.ndarray:
            dx, dy = (observations[:, :2] - centre).T
            outward, error = np.arctan2(dy, dx), radius - np.hypot(dx, dy)
            following[:] = np.where(following, np.abs(error) <= APPROACH_BEYOND, np.abs(error) < FOLLOW_WITHIN)
            # The wanted heading as an angle from the outward normal n: of direction·tangent + 0.5·e·n, or of e·n.
            wanted = outward + np.arctan2(direction * following, CORRECTION * error)
            turn = simulator.wrap(wanted - observations[:, 2] + noise * rng.standard_normal(episodes))
            return simulator.action_for(turn, speed)

        return roll_out(simulator.Circle2dBatch(np.column_stack([position, heading])), act, steps)
