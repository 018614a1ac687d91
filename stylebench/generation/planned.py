"""What a recipe tells of a dataset before it is generated, for a dry run."""

from collections.abc import Iterable
from typing import NamedTuple

import gymnasium as gym

from stylebench.data import store
from stylebench.data.names import shipped_variant
from stylebench.envs.environment import find_environment, make_env
from stylebench.files import digest
from stylebench.generation.generate import find_recipe

EPISODE_SECONDS, EPISODE_BYTES = 0.006, 40_000  # roughly, what Minari adds for each that it stores


class Planned(NamedTuple):
    name: str
    samples: int
    observation_size: int
    action_size: int
    steps_hash: str  # equal for recipes that differ only in how they cut the same steps
    seconds: float  # to generate it, roughly
    bytes: int  # in Minari and in the cache, roughly


def plan_dataset(name: str) -> Planned:
    _, recipe, _ = find_recipe(name, None, None)
    card = recipe.base_card
    env = make_env(gym.spec(card.environment))
    observation_size, action_size = gym.spaces.flatdim(env.observation_space), gym.spaces.flatdim(env.action_space)
    samples = recipe.episodes * recipe.steps
    stored = samples // (recipe.segment_steps or recipe.steps)
    steps = recipe.model_dump(mode="json", exclude={"card", "description", "segment_steps"})
    in_minari = env.observation_space.dtype.itemsize * observation_size + 4 * action_size
    in_cache = 4 * (2 * observation_size + action_size)
    return Planned(
        name,
        samples,
        observation_size,
        action_size,
        steps_hash=digest([card.environment, steps]),
        seconds=samples / find_environment(card.environment).steps_per_second + stored * EPISODE_SECONDS,
        bytes=samples * (in_minari + in_cache) + stored * EPISODE_BYTES,
    )


def to_generate(names: Iterable[str]) -> list[Planned]:
    """Those of the named datasets that have a shipped recipe and are not in the store."""
    return [plan_dataset(name) for name in dict.fromkeys(names) if shipped_variant(name) and not store.exists(name)]
