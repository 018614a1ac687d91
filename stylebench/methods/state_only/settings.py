"""The settings of each state-only method. docs/imitation.md explains them."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from stylebench.methods.settings import MAX_STEPS, BaseSettings, Episodes, Layers, Steps

MAX_DEMOS = 1000


class OnlineSettings(BaseSettings):
    demos: Annotated[int, Field(ge=1, le=MAX_DEMOS, strict=True)] | Literal["all"]
    transition_kl: bool
    rounds: Annotated[int, Field(ge=1, le=100_000, strict=True)]
    round_episodes: Episodes
    episode_steps: Annotated[int, Field(ge=1, le=10_000, strict=True)]
    round_updates: Annotated[int, Field(ge=1, le=10_000, strict=True)]
    buffer_size: Annotated[Steps, Field(le=10_000_000)]
    action_noise: NonNegativeFloat
    features: bool
    hidden: Layers
    batch_size: Annotated[int, Field(ge=2, le=4096, strict=True)]
    learning_rate: PositiveFloat
    decay: bool
    multi_step: Annotated[int, Field(ge=1, le=10, strict=True)]  # all three draw the states that so many steps follow
    terminate: bool = False


class BcoSettings(OnlineSettings):
    cloning_noise: NonNegativeFloat = 0.0


class GaifoSettings(OnlineSettings):
    discriminator_hidden: Layers
    discount: float = Field(ge=0, lt=1)
    polyak: float = Field(gt=0, le=1)
    temperature: NonNegativeFloat
    reward_scale: PositiveFloat
    gradient_penalty: NonNegativeFloat
    stay_alive: bool


class DpoSettings(GaifoSettings):
    lambda_g: NonNegativeFloat
    lambda_h: NonNegativeFloat
    lambda_i: NonNegativeFloat
    lambda_cycle: NonNegativeFloat
    own_columns: NonNegativeInt = 0
    pretraining_updates: Annotated[int, Field(ge=0, le=MAX_STEPS, strict=True)]
