"""scmb's networks and learners, for prompts that are ranges. In place of labels, they predict the signals."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import optax

from stylebench.learning.learner import Inputs, Metrics, Params
from stylebench.learning.networks import Mlp
from stylebench.learning.sampling import Transitions, below
from stylebench.methods.model_based.ascent import Ascent
from stylebench.methods.model_based.cloning import Cloning
from stylebench.methods.model_based.imagination import Imagination, Imagining
from stylebench.methods.model_based.networks import Networks, Style
from stylebench.methods.model_based.ppo import Ppo
from stylebench.methods.ranges import OPEN


@dataclass(frozen=True)
class RangeNetworks(Networks):
    """`counts` has a 3 for each signal, as a prompt has so many numbers."""

    softness: float  # of a range's ends, in the units of the scaled signals

    @property
    def _value(self) -> Mlp:
        return Mlp(self.value_hidden)

    @property
    def _classifier(self) -> Mlp:
        return Mlp(self.classifier_hidden, len(self.counts), smooth=True)

    def value(self, params: Params, states: jax.Array, prompts: jax.Array) -> jax.Array:
        return self._value.run(params, jnp.concatenate([states, prompts], axis=-1))[..., 0]

    def signals(self, params: Params, views: jax.Array) -> jax.Array:
        return self._classifier.run(params, views)

    def style(self, params: Params, views: jax.Array, prompts: jax.Array, shaping: float) -> Style:
        """The chance is that of all the ranges at once, so that giving one up earns nothing."""
        asked, low, high = (prompts[..., part::3] for part in range(3))
        values = self.signals(params, views)
        above = jnp.where(low > -OPEN, jax.nn.log_sigmoid((values - low) / self.softness), 0)
        under = jnp.where(high < OPEN, jax.nn.log_sigmoid((high - values) / self.softness), 0)
        log_chances = asked * (above + under)
        chance = jnp.exp(log_chances.sum(-1))
        return chance - shaping * jnp.log1p(-log_chances).sum(-1) / asked.sum(-1), chance


@dataclass(frozen=True, kw_only=True)
class RangeCloning(Cloning):
    """Inputs: the `model`, the scaled `signals` (N, S), and `cloned_rows` with `cloned_prompts` that they meet."""

    networks: RangeNetworks

    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> Any:
        drawn = below(bits[0], len(inputs["cloned_rows"]))
        return inputs["cloned_rows"][drawn], inputs["cloned_prompts"][drawn]

    def judging_loss(self, params: Params, views: jax.Array, rows: jax.Array, inputs: Inputs, key: jax.Array) -> Any:
        predicted = self.networks.signals(params, self.blurred(views, key))
        return optax.huber_loss(predicted, inputs["signals"][rows], delta=0.1).mean() / 0.1


@dataclass(frozen=True, kw_only=True)
class ForRanges(Imagination):
    """It has no reviews, and so practises its `prompts` evenly."""

    def task_share(self, chance: jax.Array) -> jax.Array | float:
        """Return counts only in style, or a hard range would be given up for it."""
        return jax.lax.stop_gradient(chance)

    def odds(self, state: Imagining, inputs: Inputs) -> jax.Array:
        return inputs["odds"]

    def reviewed(self, state: Imagining, inputs: Inputs) -> Metrics:
        return {}


@dataclass(frozen=True, kw_only=True)
class RangeAscent(ForRanges, Ascent): ...


@dataclass(frozen=True, kw_only=True)
class RangePpo(ForRanges, Ppo): ...
