"""The types that the methods' settings share."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from stylebench.schema import Strict

MAX_STEPS = 100_000_000
MAX_EPISODES = 100

Steps = Annotated[int, Field(ge=1, le=MAX_STEPS, strict=True)]
Episodes = Annotated[int, Field(ge=1, le=MAX_EPISODES, strict=True)]
Width = Annotated[int, Field(ge=1, le=4096, strict=True)]
Rate = Annotated[float, Field(gt=0)]
Layers = Annotated[
    tuple[Width, ...], Field(min_length=1, max_length=8), BeforeValidator(lambda n: [n] if isinstance(n, int) else n)
]


class BaseSettings(Strict):
    episodes: Episodes  # of evaluation, for each label
