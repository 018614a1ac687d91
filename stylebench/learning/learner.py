"""What every kind of stage gives the training loop."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
import optax

from stylebench.learning.networks import Mlp
from stylebench.learning.sampling import Transitions

Params = dict[str, Any]
Inputs = dict[str, Any]  # arrays that belong to one run, such as its criterion's labels
Metrics = dict[str, jax.Array]


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """Holds settings only. Runs with equal learners share one compiled program, and can share one `vmap`."""

    steps: int
    hidden: tuple[int, ...] = (256, 256)
    labels: int = 0
    factors: tuple[int, ...] = ()
    label_size: int = 16
    batch_size: int = 256
    learning_rate: float = 3e-4
    decay: bool = False  # of the learning rate, along a cosine

    @abstractmethod
    def init(self, rng: np.random.Generator, data: Transitions, inputs: Inputs) -> Params: ...

    @abstractmethod
    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> Any:
        """The choices of one step, from random uint32 (3, B): rows of the data, and labels for them."""

    @abstractmethod
    def loss(
        self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Any
    ) -> tuple[jax.Array, Metrics]: ...

    def optimiser(self) -> optax.GradientTransformation:
        rate = optax.cosine_decay_schedule(self.learning_rate, self.steps) if self.decay else self.learning_rate
        return optax.adam(rate)

    def next_target(self, params: Params, target: Params | None) -> Params:
        """The slow copy after a step; `target` is None at the start."""
        return {}

    def tabulate(self, params: Params, target: Params, data: Transitions, inputs: Inputs) -> jax.Array | None:
        """What later stages need of this one, for every sample and label. Frozen networks then never run again."""
        return None

    def mlp(self, **options: Any) -> Mlp:
        usual = Mlp(self.hidden, labels=self.labels, factors=self.factors, label_size=self.label_size)
        return replace(usual, **options)


def for_every_row(function: Any, data: Transitions) -> jax.Array:
    """Apply a function of one transition to all of them, in blocks that fit a cache or fill a GPU."""
    return jax.lax.map(function, data, batch_size=512 if jax.default_backend() == "cpu" else 32768)
