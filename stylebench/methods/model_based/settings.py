"""The settings of scmb. docs/scmb.md explains them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from stylebench.methods.settings import MAX_STEPS, BaseSettings, Layers, Rate, Steps, Width

Weight = Annotated[float, Field(ge=0, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]


class SharedSettings(BaseSettings):
    """With scmb-ranges."""

    features: bool
    dynamics_hidden: Layers
    dynamics_steps: Steps
    early_share: Annotated[float, Field(ge=0, le=0.5)]
    hard_share: Annotated[float, Field(ge=0, le=0.5)]
    policy_hidden: Layers
    value_hidden: Layers
    classifier_hidden: Layers
    cloning_steps: Steps
    label_noise: Weight
    ascent_steps: Steps
    ascent_rate: Rate
    imagined_episodes: Width
    horizon: Annotated[int, Field(ge=1, le=64, strict=True)]
    imagined_discount: Annotated[float, Field(ge=0, lt=1)]
    action_noise: Weight
    state_noise: Weight
    disagreement_cost: Weight
    range_cost: Weight
    rare_share: Annotated[float, Field(ge=0, lt=0.5)]
    renewal: Share
    reset_share: Share
    shaping: Weight
    cloning_weight: Weight
    reward_weight: Weight
    memory: bool = False
    ascent: Literal["gradient", "ppo"] = "gradient"
    action_offset: Weight = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.ascent == "ppo" and not self.action_noise:
            raise ValueError("ascent=ppo learns from its `action_noise`, which must be above 0")
        return self


class Settings(SharedSettings):
    asks_criterion: bool
    search_steps: Annotated[int, Field(ge=0, le=MAX_STEPS, strict=True)]
    focus: Weight
    style_first_weight: Weight
    task_first_weight: Weight
