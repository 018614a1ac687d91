"""The shipped SAC policies that demonstrate a plain task, for `imitate --demos-from`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.envs.environment import make_env
from stylebench.envs.horizon import episode_steps
from stylebench.envs.rollout import make_batch, roll_out
from stylebench.files import shipped
from stylebench.generation.actors import Actor, load_actor, on_grid
from stylebench.trajectory import Trajectory


@dataclass(frozen=True)
class Demonstrator:
    name: str
    environment: str
    actor: Path  # without its ending

    def episodes(self, count: int) -> list[Trajectory]:
        return demonstrate(load_actor(self.actor.name, self.actor.parent), gym.spec(self.environment), range(count))


def shipped_demonstrators() -> dict[str, Demonstrator]:
    """Each has a card, and its actor lies beside that unless the card names another."""
    paths = sorted((shipped("generators") / "demonstrators").glob("*.json"))
    cards = ((path, json.loads(path.read_bytes())) for path in paths)
    return {
        path.stem: Demonstrator(path.stem, card["environment"], path.parent / card.get("actor", path.stem))
        for path, card in cards
    }


def demonstrate(actor: Actor, spec: EnvSpec, seeds: Sequence[int]) -> list[Trajectory]:
    """With sampled actions. An episode depends on its own seed alone."""
    space = make_env(spec).action_space
    middle, reach = (space.high + space.low) / 2, (space.high - space.low) / 2
    rngs = [np.random.default_rng([seed, 1]) for seed in seeds]  # a stream apart from the reset's

    def act(observations: np.ndarray, t: int) -> np.ndarray:
        noise = np.array([rng.standard_normal(space.shape) for rng in rngs])
        return (middle + reach * on_grid(actor(observations, noise))).astype(space.dtype)

    return roll_out(make_batch(spec, seeds), act, episode_steps(spec))
