"""The settings of an imitation run: a preset of baselines/imitation.toml, then the user's."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, PositiveFloat

from stylebench.errors import unknown
from stylebench.harness.settings import MAX_EPISODES, MAX_STEPS, Layers, Steps, read_preset
from stylebench.imitation.bco import Bco
from stylebench.imitation.dpo import Dpo
from stylebench.imitation.gaifo import Gaifo
from stylebench.imitation.method import Method
from stylebench.schema import Strict, parse

METHODS: dict[str, type[Method]] = {"dpo": Dpo, "gaifo": Gaifo, "bco": Bco}
MAX_DEMOS = 1000

Episodes = Annotated[int, Field(ge=1, le=MAX_EPISODES, strict=True)]


class ImitationSettings(Strict):
    demos: Annotated[int, Field(ge=1, le=MAX_DEMOS, strict=True)]
    episodes: Episodes
    transition_kl: bool
    rounds: Annotated[int, Field(ge=1, le=100_000, strict=True)]
    round_episodes: Episodes
    episode_steps: Annotated[int, Field(ge=1, le=10_000, strict=True)]
    round_updates: Annotated[int, Field(ge=1, le=10_000, strict=True)]
    buffer_size: Annotated[Steps, Field(le=10_000_000)]
    action_noise: NonNegativeFloat
    features: bool
    hidden: Layers
    discriminator_hidden: Layers
    batch_size: Annotated[int, Field(ge=2, le=4096, strict=True)]
    learning_rate: PositiveFloat
    decay: bool
    discount: float = Field(ge=0, lt=1)
    polyak: float = Field(gt=0, le=1)
    temperature: NonNegativeFloat
    reward_scale: PositiveFloat
    gradient_penalty: NonNegativeFloat
    stay_alive: bool
    lambda_g: NonNegativeFloat
    lambda_h: NonNegativeFloat
    lambda_i: NonNegativeFloat
    lambda_cycle: NonNegativeFloat
    multi_step: Annotated[int, Field(ge=1, le=10, strict=True)]
    pretraining_updates: Annotated[int, Field(ge=0, le=MAX_STEPS, strict=True)]

    @property
    def round_steps(self) -> int:
        return self.round_episodes * self.episode_steps

    def method(self, name: str) -> Method:
        options = self.model_dump(include={field.name for field in fields(METHODS[name])})
        return METHODS[name](steps=self.rounds * self.round_updates, **options)


def resolve(preset: str, environment: str, overrides: Mapping[str, Any]) -> tuple[ImitationSettings, int]:
    """With the preset's number of seeds."""
    chosen = read_preset(preset, [environment], "imitation")
    seeds = chosen.pop("seeds")
    for key in overrides.keys() - chosen.keys():
        raise unknown("setting", key, ImitationSettings.model_fields)
    return parse(ImitationSettings, chosen | dict(overrides), "settings"), seeds
