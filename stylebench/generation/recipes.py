"""Dataset recipes: the TOML files in generators/, or a user's own."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Self

import gymnasium as gym
import numpy as np
from pydantic import Field, PositiveInt, model_validator

from stylebench.data.cards import DatasetCard, shipped_cards
from stylebench.data.foreign import MAX_STORED_EPISODES
from stylebench.envs import circle2d, halfcheetah
from stylebench.errors import unknown
from stylebench.generation.archetypes import Archetypes, run_mix
from stylebench.generation.circle_agent import Circles, draw_circles
from stylebench.schema import Strict, lowercase, parse, read_toml
from stylebench.trajectory import Trajectory, repeat_last

MAX_EPISODES = 10_000
MAX_SEED = 2**32 - 1


class Recipe(Strict):
    card: str  # the shipped dataset whose environment, criteria and reference returns apply
    episodes: Annotated[int, Field(ge=1, le=MAX_EPISODES)]
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 0
    description: str | None = None
    segment_steps: PositiveInt | None = None  # cut every episode into truncated segments
    label_noise: Annotated[float, Field(ge=0, le=1)] = 0.0
    circles: Circles | None = None
    archetypes: Archetypes | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.circles is None) == (self.archetypes is None):
            raise ValueError("give either a [circles] or an [archetypes] table")
        needed = circle2d.ENV_ID if self.circles else halfcheetah.ENV_ID
        if self.base_card.environment != needed:
            raise ValueError(f"this generator acts in {needed}, but {self.card} is for {self.base_card.environment}")
        stored = self.episodes * -(-self.steps // (self.segment_steps or self.steps))
        if stored > MAX_STORED_EPISODES:
            raise ValueError(f"that makes {stored:,} segments, and the limit is {MAX_STORED_EPISODES:,}")
        return self

    @property
    def base_card(self) -> DatasetCard:
        cards = shipped_cards()
        if lowercase(self.card) not in cards:
            raise unknown("card", self.card, cards)
        return cards[lowercase(self.card)]

    @property
    def steps(self) -> int:
        return gym.spec(self.base_card.environment).max_episode_steps or 1000

    def trajectories(self, progress: Callable[[float], None]) -> list[Trajectory]:
        rng, steps = np.random.default_rng(self.seed), self.steps
        if self.circles:
            whole = draw_circles(self.circles, self.episodes, steps, rng)
        else:
            assert self.archetypes
            whole = run_mix(self.archetypes, self.episodes, steps, rng, progress)
        length = self.segment_steps or steps
        segments = [episode.cut(start, start + length) for episode in whole for start in range(0, steps, length)]
        for infos in (segment.infos for segment in segments if self.archetypes):
            infos["archetype"] = repeat_last(infos["archetype"][:-1])  # it goes with steps, not with states
        return segments


def read_recipe(path: Path, **changes: int) -> Recipe:
    return parse(Recipe, read_toml(path) | changes, path)
