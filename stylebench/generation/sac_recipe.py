"""What a body's archetypes are trained for, and with which budget."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from stylebench.envs.body import Body
from stylebench.envs.environment import find_environment
from stylebench.errors import StylebenchError, unknown
from stylebench.files import shipped
from stylebench.schema import Strict, lowercase, parse, read_toml

EXCESS_COST, MOST_EXCESS = 25, 0.3  # for each radian above a ceiling; 100 teaches the cheetah to stand still


class Archetype(Strict):
    criterion: Literal["torso_height", "angle", "speed"]
    label: NonNegativeInt
    target: float
    width: PositiveFloat = 1.0
    top_speed: PositiveFloat | None = None  # a posture earns no more above it
    pace: PositiveFloat | None = None  # a posture earns most at it
    ceiling: float | None = None  # in the handover, pitch above it has a cost
    specialise_updates: PositiveInt
    handover_updates: NonNegativeInt

    def reward(self, body: Body, next_states: np.ndarray, actions: np.ndarray, task_rewards: np.ndarray) -> np.ndarray:
        cost = body.cost(actions, next_states)
        velocity, cost = task_rewards + cost, cost + self.excess_cost(body, next_states)
        if self.criterion == "speed":
            # Adding the target keeps the reward positive, so that falling over is never a way out.
            return self.target - np.abs(velocity - self.target) - cost
        signal = body.pitch if self.criterion == "angle" else body.torso_height
        error = signal(next_states) - self.target
        progress = np.minimum(velocity, self.top_speed or np.inf)
        if self.pace:  # a biped that may speed up for free does so until it falls
            progress = self.pace - np.abs(progress - self.pace)
        return np.exp(-(error**2) / (2 * self.width**2)) * (1 + progress) - cost

    def excess_cost(self, body: Body, next_states: np.ndarray) -> np.ndarray:
        excess = body.pitch(next_states) - (np.inf if self.ceiling is None else self.ceiling)
        return EXCESS_COST * np.clip(excess, 0, MOST_EXCESS)


class SacSettings(Strict):
    hidden: PositiveInt = 256  # of both layers of each network
    backup_steps: PositiveInt = 1  # the n of n-step returns
    target_entropy: float | None = None  # by default, -1 for each of an action's values
    observation_spreads: tuple[PositiveFloat, ...] | None = None  # the networks see each value divided by its own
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


class Handover(Strict):
    """What that phase changes of the settings."""

    learning_rate: PositiveFloat | None = None
    target_entropy: float | None = None
    episode_steps: PositiveInt | None = None
    borrowed_starts: float | None = Field(default=None, ge=0, le=1)


class SacRecipe(Strict):
    environment: str  # a Gymnasium id
    seed: NonNegativeInt
    runner_updates: NonNegativeInt = 0  # without a runner, each archetype starts from scratch
    sac: SacSettings
    handover: Handover = Handover()
    archetypes: dict[str, Archetype]

    @model_validator(mode="after")
    def _check(self) -> Self:
        [size] = find_body(self.environment).plain.observation_space.shape
        if self.sac.observation_spreads and len(self.sac.observation_spreads) != size:
            raise ValueError(f"sac.observation_spreads needs one number for each of {size} observed values")
        return self

    def full_name(self, name: str) -> str:
        """`crawling` is enough for `height-crawling`; `upright` is ambiguous."""
        matches = [full for full in self.archetypes if name in (full, full.partition("-")[2])]
        if len(matches) != 1:
            raise unknown("archetype", name, self.archetypes)
        return matches[0]


def find_body(environment: str) -> Body:
    if not isinstance(body := find_environment(environment), Body):
        raise StylebenchError(f"{environment} is not one of stylebench's bodies, so it can have no archetypes.")
    return body


def shipped_recipes() -> dict[str, Path]:
    """By the name of their body, the first being the default. Each one's actors lie beside it."""
    paths = sorted((shipped("generators") / "archetypes").rglob("recipe.toml"), key=lambda path: len(path.parts))
    return {find_body(read_toml(path)["environment"]).name: path for path in paths}


def recipe_path(body: str | None = None) -> Path:
    recipes = shipped_recipes()
    if body is not None and lowercase(body) not in recipes:
        raise unknown("body with archetypes", body, recipes)
    return recipes[lowercase(body)] if body else next(iter(recipes.values()))


def load_recipe(path: Path | None = None, body: str | None = None) -> SacRecipe:
    """One that names no environment is for that of the body's shipped recipe."""
    ours = recipe_path(body)
    environment = read_toml(ours)["environment"]
    recipe = parse(SacRecipe, {"environment": environment} | read_toml(path or ours), path or ours)
    if body and recipe.environment != environment:
        raise StylebenchError(f"{path} is for {recipe.environment}, and --body {body} is {environment}. Give one.")
    return recipe
