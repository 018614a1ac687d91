"""The settings of weighted regression. docs/reference.md explains them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from stylebench.learning.relabelling import parse_mixture
from stylebench.methods.settings import BaseSettings, Layers, Rate, Steps, Width
from stylebench.schema import lowercase

Expectile = Annotated[float, Field(gt=0, lt=1)]


def _check_relabel(text: str) -> str:
    if text != "default":
        parse_mixture(text)
    return text


# Those that no submission may change.
BUDGET = ("critic_steps", "estimator_steps", "policy_steps", "batch_size", "hidden", "critic_width", "label_size")


class Settings(BaseSettings):
    hidden: Layers
    critic_width: float = Field(1.0, gt=0, le=1)  # as a share of `hidden`
    label_size: Width
    batch_size: Width
    learning_rate: Rate
    decay_all: bool
    critic_steps: Steps
    estimator_steps: Steps
    policy_steps: Steps
    discount: float = Field(ge=0, lt=1)
    expectile: Expectile
    task_expectile: Annotated[Expectile | None, BeforeValidator(lambda k: None if lowercase(k) == "same" else k)] = None
    polyak: float = Field(gt=0, le=1)
    beta: float = Field(ge=0)
    max_weight: float = Field(ge=1, le=1e9)
    estimator: Annotated[Literal["ind", "mine", "sigmoid", "softmax"], BeforeValidator(lowercase)]
    relabel: Annotated[str, BeforeValidator(lowercase), AfterValidator(_check_relabel)]
    standardise: bool
    draw_by_weight: bool
    bootstrap_truncations: bool
    # The parts of sciql-plus, which any algorithm may borrow.
    label_heads: bool = False
    features: bool = False
    normalise: bool = False
    q_gradient: float = Field(0.0, ge=0)
    task_weight: float = Field(1.0, ge=0)
