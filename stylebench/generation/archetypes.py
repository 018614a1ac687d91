"""Rolling the archetypes out: for datasets, and to measure them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, ClassVar

import gymnasium as gym
import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from stylebench.data.cards import load_criterion
from stylebench.envs.environment import Generator, make_env
from stylebench.envs.rollout import make_batch, roll_out
from stylebench.generation.actors import Actor, load_actor, on_grid, shipped_folder
from stylebench.generation.sac_recipe import SacRecipe, find_body, load_recipe
from stylebench.progress import Progress
from stylebench.trajectory import Trajectory, repeat_last

EPISODES_AT_ONCE = 250


class Archetypes(Generator):
    redraw_every: PositiveInt  # steps
    mix: Annotated[dict[str, PositiveFloat], Field(min_length=1)] | None = None  # shares by name
    folder: str | None = None  # of one's own actors, from `stylebench archetypes train`
    step_infos = ("archetype",)
    body: ClassVar[str]

    @classmethod
    def of(cls, body: str) -> type["Archetypes"]:
        return type(cls.__name__, (cls,), {"body": body, "__module__": __name__})

    def run(self, episodes: int, steps: int, rng: np.random.Generator, progress: Progress) -> list[Trajectory]:
        known = load_recipe(body=self.body)
        mix = {known.full_name(name): share for name, share in (self.mix or dict.fromkeys(known.archetypes, 1)).items()}
        folder = Path(self.folder) if self.folder else shipped_folder(self.body)
        actors = {index: load_actor(name, folder) for index, name in enumerate(known.archetypes) if name in mix}
        shares = np.array([mix.get(name, 0) for name in known.archetypes])
        turns = -(-steps // self.redraw_every)
        # Dealt rather than drawn, so that the shares are exact.
        deck = np.searchsorted(
            np.cumsum(shares) / shares.sum(), (np.arange(episodes * turns) + 0.5) / (episodes * turns)
        )
        dealt = rng.permutation(deck).reshape(episodes, turns).astype(np.int8)
        schedule = dealt[:, np.arange(steps) // self.redraw_every]
        trajectories: list[Trajectory] = []

        def on_step(t: int) -> None:
            running = min(EPISODES_AT_ONCE, episodes - len(trajectories))
            progress((len(trajectories) + running * t / steps) / episodes)

        for first in range(0, episodes, EPISODES_AT_ONCE):
            trajectories += follow(known, actors, schedule[first : first + EPISODES_AT_ONCE], rng, on_step)
        return trajectories


def follow(
    recipe: SacRecipe,
    actors: dict[int, Actor],
    schedule: np.ndarray,
    rng: np.random.Generator,
    on_step: Callable[[int], None] = lambda t: None,
) -> list[Trajectory]:
    """In episode i, `actors[schedule[i, t]]` samples the action of step t."""
    spec = gym.spec(recipe.environment)
    [action_size] = make_env(spec).action_space.shape

    def act(observations: np.ndarray, t: int) -> np.ndarray:
        on_step(t)
        actions = rng.standard_normal((len(observations), action_size))
        for index, actor in actors.items():
            rows = schedule[:, t] == index
            actions[rows] = actor(observations[rows], noise=actions[rows])
        return on_grid(actions)

    trajectories = roll_out(make_batch(spec, rng.integers(2**32, size=len(schedule)).tolist()), act, schedule.shape[1])
    return [
        replace(trajectory, infos={**trajectory.infos, "archetype": repeat_last(row[: len(trajectory)])})
        for trajectory, row in zip(trajectories, schedule, strict=True)
    ]


def run_alone(actor: Actor, recipe: SacRecipe, episodes: int, steps: int = 1000, seed: int = 0) -> Sequence[Trajectory]:
    return follow(recipe, {0: actor}, np.zeros((episodes, steps), np.int8), np.random.default_rng(seed))


def measure(actor: Actor, recipe: SacRecipe, name: str, episodes: int = 20) -> dict[str, float]:
    """Means over episodes of up to 1000 sampled actions."""
    archetype, body = recipe.archetypes[name], find_body(recipe.environment)
    trajectories = run_alone(actor, recipe, episodes)
    criterion = load_criterion(f"{body.name}/{archetype.criterion}")
    states = np.concatenate([trajectory.observations[:-1] for trajectory in trajectories])
    means = {
        "return": np.mean([trajectory.rewards.sum() for trajectory in trajectories]),
        "speed": np.concatenate(list(map(body.velocities, trajectories))).mean(),
        "height": body.torso_height(states).mean(),
        "pitch": body.pitch(states).mean(),
        "percent_in_label": 100 * np.mean(np.concatenate(list(map(criterion, trajectories))) == archetype.label),
    }
    means |= {"percent_fallen": 100 * np.mean([each.terminated for each in trajectories])} if body.terminates else {}
    return {"episodes": episodes} | {name: round(float(mean), 3) for name, mean in means.items()}
