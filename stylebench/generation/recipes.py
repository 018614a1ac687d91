"""Dataset recipes: the TOML files in generators/, or a user's own."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import gymnasium as gym
import numpy as np
from pydantic import Field, PositiveInt, create_model, model_validator

from stylebench.data.cards import DatasetCard, shipped_cards
from stylebench.data.foreign.limits import MAX_STORED_EPISODES
from stylebench.envs.body import Body
from stylebench.envs.environment import Generator, find_environment
from stylebench.envs.horizon import episode_steps
from stylebench.errors import unknown
from stylebench.generation.archetypes import Archetypes
from stylebench.progress import Progress
from stylebench.schema import Strict, lowercase, parse, read_toml
from stylebench.trajectory import Trajectory, repeat_last

MAX_EPISODES = 10_000
MAX_SEED = 2**32 - 1


class Recipe(Strict):
    """With one more table, for one of the generators of its environment."""

    card: str  # the shipped dataset whose environment, criteria and reference returns apply
    episodes: Annotated[int, Field(ge=1, le=MAX_EPISODES)]
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 0
    description: str | None = None
    segment_steps: PositiveInt | None = None  # cut every episode into truncated segments
    label_noise: Annotated[float, Field(ge=0, le=1)] = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        stored = self.episodes * -(-self.steps // (self.segment_steps or self.steps))
        if stored > MAX_STORED_EPISODES:
            raise ValueError(f"that makes {stored:,} segments, and the limit is {MAX_STORED_EPISODES:,}")
        return self

    @property
    def base_card(self) -> DatasetCard:
        return _find_card(self.card)

    @property
    def steps(self) -> int:
        return episode_steps(gym.spec(self.base_card.environment))

    def trajectories(self, progress: Progress) -> list[Trajectory]:
        rng, steps = np.random.default_rng(self.seed), self.steps
        [generator] = (value for _, value in self if isinstance(value, Generator))
        whole = generator.run(self.episodes, steps, rng, progress)
        length = self.segment_steps or steps
        segments = [episode.cut(start, start + length) for episode in whole for start in range(0, len(episode), length)]
        return [_with_last_step_repeated(segment, generator.step_infos) for segment in segments]


def _with_last_step_repeated(segment: Trajectory, names: tuple[str, ...]) -> Trajectory:
    return replace(segment, infos={**segment.infos, **{name: repeat_last(segment.infos[name][:-1]) for name in names}})


def read_recipe(path: Path, **changes: int) -> Recipe:
    fields = read_toml(path) | changes
    environment = _find_card(str(fields.get("card", "")), f"card in {path}").environment
    member = find_environment(environment)
    generators = dict(member.generators) | (
        {"archetypes": Archetypes.of(member.name)} if isinstance(member, Body) else {}
    )
    name = next((name for name in generators if name in fields), next(iter(generators)))
    table: dict[str, Any] = {name: generators[name]}
    return parse(create_model("Recipe", __base__=Recipe, **table), fields, path)


def _find_card(name: str, kind: str = "card") -> DatasetCard:
    cards = shipped_cards()
    if lowercase(name) not in cards:
        raise unknown(kind, name, cards)
    return cards[lowercase(name)]
