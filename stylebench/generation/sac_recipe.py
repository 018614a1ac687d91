"""What the nine HalfCheetah archetypes are trained for, and with which budget."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from stylebench.envs import halfcheetah
from stylebench.errors import unknown
from stylebench.files import shipped
from stylebench.schema import Strict, parse, read_toml

EXCESS_COST, MOST_EXCESS = 25, 0.3  # for each radian above a ceiling; 100 teaches the cheetah to stand still


class Archetype(Strict):
    criterion: Literal["torso_height", "angle", "speed"]
    label: NonNegativeInt
    target: float
    width: PositiveFloat = 1.0
    top_speed: PositiveFloat | None = None  # a posture earns no more above it
    ceiling: float | None = None  # in the handover, pitch above it has a cost
    specialise_updates: PositiveInt
    handover_updates: PositiveInt

    def reward(self, next_observations: np.ndarray, actions: np.ndarray, task_rewards: np.ndarray) -> np.ndarray:
        cost, velocity = halfcheetah.control_cost(actions), halfcheetah.velocity(actions, task_rewards)
        cost = cost + self.excess_cost(next_observations)
        if self.criterion == "speed":
            # Adding the target keeps the reward positive, so that falling over is never a way out.
            return self.target - np.abs(velocity - self.target) - cost
        signal = halfcheetah.pitch if self.criterion == "angle" else halfcheetah.torso_height
        error = signal(next_observations) - self.target
        return np.exp(-(error**2) / (2 * self.width**2)) * (1 + np.minimum(velocity, self.top_speed or np.inf)) - cost

    def excess_cost(self, next_observations: np.ndarray) -> np.ndarray:
        excess = halfcheetah.pitch(next_observations) - (np.inf if self.ceiling is None else self.ceiling)
        return EXCESS_COST * np.clip(excess, 0, MOST_EXCESS)


class SacSettings(Strict):
    environments: PositiveInt
    steps_per_update: PositiveInt
    learning_rate: PositiveFloat
    polyak: PositiveFloat
    discount: PositiveFloat
    buffer_size: PositiveInt
    warmup_steps: NonNegativeInt
    checkpoint_updates: PositiveInt
    episode_steps: PositiveInt
    borrowed_starts: float = Field(ge=0, le=1)


class SacRecipe(Strict):
    seed: NonNegativeInt
    runner_updates: PositiveInt
    sac: SacSettings
    archetypes: dict[str, Archetype]

    def full_name(self, name: str) -> str:
        """`crawling` is enough for `height-crawling`; `upright` is ambiguous."""
        matches = [full for full in self.archetypes if name in (full, full.partition("-")[2])]
        if len(matches) != 1:
            raise unknown("archetype", name, self.archetypes)
        return matches[0]


def load_recipe(path: Path | None = None) -> SacRecipe:
    path = path or shipped("generators") / "archetypes" / "recipe.toml"
    return parse(SacRecipe, read_toml(path), path)
