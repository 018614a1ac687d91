"""What the training loop asks of a learner, and the usual kind: one loss, one optimiser and a slow copy."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from stylebench.learning.networks import Mlp
from stylebench.learning.sampling import Transitions

Params = dict[str, Any]
Inputs = dict[str, Any]  # arrays that belong to one run, such as its criterion's labels
Metrics = dict[str, jax.Array]
Loss = tuple[jax.Array, Metrics]


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """Holds settings only. Runs whose learners have one `program` can be compiled together under `vmap`."""

    steps: int
    labels: int = 0

    @property
    def program(self) -> "Learner":
        """It may leave out the count of labels, if a run learns the same with zeros for the labels that it lacks."""
        return self

    @abstractmethod
    def init(self, rng: np.random.Generator, data: Transitions, inputs: Inputs) -> Any:
        """Its state, which is any tree of arrays."""

    def keys(self, key: jax.Array, steps: int, data: Transitions, inputs: Inputs) -> Any:
        """The randomness of so many updates, with a row for each."""
        return jax.random.split(key, steps)

    @abstractmethod
    def update(self, state: Any, key: Any, data: Transitions, inputs: Inputs) -> tuple[Any, Metrics]: ...

    @abstractmethod
    def export(self, state: Any, data: Transitions, inputs: Inputs) -> Params:
        """What later stages need of this one."""


class Weights(NamedTuple):
    params: Params
    target: Params
    optimiser: Any


@dataclass(frozen=True, kw_only=True)
class GradientLearner(Learner):
    hidden: tuple[int, ...] = (256, 256)
    factors: tuple[int, ...] = ()
    label_size: int = 16
    batch_size: int = 256
    learning_rate: float = 3e-4
    decay: bool = False  # of the learning rate, along a cosine

    @abstractmethod
    def init_params(self, rng: np.random.Generator, data: Transitions) -> Params: ...

    @abstractmethod
    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> Any:
        """The choices of one step, from random uint32 (3, B): rows of the data, and labels for them."""

    @abstractmethod
    def loss(self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Any) -> Loss: ...

    def init(self, rng: np.random.Generator, data: Transitions, inputs: Inputs) -> Weights:
        params = self.init_params(rng, data)
        optimiser = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(self.optimiser().init, params))
        return Weights(params, self.next_target(params, None), optimiser)

    def keys(self, key: jax.Array, steps: int, data: Transitions, inputs: Inputs) -> Any:
        """Drawing for all the steps at once takes a few wide kernels in place of many tiny ones."""
        bits = jax.random.bits(key, (steps, 3, self.batch_size), jnp.uint32)
        return jax.vmap(lambda some: self.draw(some, data, inputs))(bits)

    def update(self, state: Weights, key: Any, data: Transitions, inputs: Inputs) -> tuple[Weights, Metrics]:
        gradients, metrics = jax.grad(self.loss, has_aux=True)(state.params, state.target, data, inputs, key)
        updates, optimiser = self.optimiser().update(gradients, state.optimiser)
        params = optax.apply_updates(state.params, updates)
        return Weights(params, self.next_target(params, state.target), optimiser), metrics

    def export(self, state: Weights, data: Transitions, inputs: Inputs) -> Params:
        return state.params

    def optimiser(self) -> optax.GradientTransformation:
        rate = optax.cosine_decay_schedule(self.learning_rate, self.steps) if self.decay else self.learning_rate
        return optax.adam(rate)

    def next_target(self, params: Params, target: Params | None) -> Params:
        """The slow copy after a step; `target` is None at the start."""
        return {}

    def with_any_labels(self) -> Learner:
        """The program of one that never draws a label that padding adds.

        Without labels, its embedding and the weights that read it are both zeros, so neither ever gets a gradient.
        """
        return self if self.factors else replace(self, labels=1)

    def mlp(self, **options: Any) -> Mlp:
        usual = Mlp(self.hidden, labels=self.labels, factors=self.factors, label_size=self.label_size)
        return replace(usual, **options)


def for_every_row(function: Any, data: Transitions) -> jax.Array:
    """Apply a function of one transition to all of them, in blocks that fit a cache or fill a GPU."""
    return jax.lax.map(function, data, batch_size=512 if jax.default_backend() == "cpu" else 32768)
