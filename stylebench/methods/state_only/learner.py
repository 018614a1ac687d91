"""What BCO, GAIfO and DPO share. Each is a learner whose data is the replay buffer.

States are standardised by the demonstrations, and actions lie in [-1, 1]. Inputs: `filled`, the buffer's length;
`demonstrated` (M, D), their states; `starts`, the rows of those that enough steps follow; and `step_spread` (D,).
A method's loss is the sum of its networks' losses, each with the other networks frozen.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp

from stylebench.learning.learner import GradientLearner, Inputs, Params
from stylebench.learning.networks import LOG_STD_RANGE
from stylebench.learning.sampling import Transitions, below

frozen = jax.lax.stop_gradient


class Drawn(NamedTuple):
    own: jax.Array  # (B,), rows of the buffer
    demonstrated: jax.Array  # (B,), rows of the demonstrations
    key: jax.Array


@dataclass(frozen=True, kw_only=True)
class OnlineLearner(GradientLearner):
    @abstractmethod
    def act(self, params: Params, states: jax.Array, key: jax.Array | None) -> tuple[jax.Array, jax.Array]:
        """Actions (B, A) and the log-density (B,) of the noise behind them. Without a key, there is no noise."""

    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> Drawn:
        starts = inputs["starts"]
        return Drawn(below(bits[0], inputs["filled"]), starts[below(bits[1], len(starts))], bits[2, :2])

    def run(self, weights: Params, inputs: jax.Array) -> jax.Array:
        return self.mlp(outputs=len(weights["output"]["bias"])).run(weights, inputs)

    def inverse(self, params: Params, states: jax.Array, steps: jax.Array) -> jax.Array:
        """I(s, s'), with s' given as a step."""
        return jnp.tanh(self.run(params["inverse"], squashed(states, steps)))

    def inverse_loss(self, params: Params, own: Transitions, inputs: Inputs) -> jax.Array:
        steps = step_between(own.observations, own.next_observations, inputs)
        return squared_error(self.inverse(params, own.observations, steps), own.actions)


def squashed(*parts: jax.Array) -> jax.Array:
    """Side by side, for a network. A learner's states can lie hundreds of spreads away from the demonstrated ones."""
    return jnp.arcsinh(jnp.concatenate(parts, axis=-1))


def step_between(states: jax.Array, next_states: jax.Array, inputs: Inputs) -> jax.Array:
    """s' - s, in units of the demonstrations' own steps."""
    return (next_states - states) / inputs["step_spread"]


def demonstrated_pairs(inputs: Inputs, rows: jax.Array) -> tuple[jax.Array, jax.Array]:
    """States and their steps."""
    states = inputs["demonstrated"][rows]
    return states, step_between(states, inputs["demonstrated"][rows + 1], inputs)


def squared_error(predicted: jax.Array, actual: jax.Array) -> jax.Array:
    return ((predicted - actual) ** 2).sum(-1).mean()


def gaussian_sample(mean: jax.Array, log_std: jax.Array, key: jax.Array | None) -> tuple[jax.Array, jax.Array]:
    """Reparameterised, (B, D), with the log-std squashed into its range. Also its log-density, up to a constant."""
    low, high = LOG_STD_RANGE
    log_std = low + (high - low) * jax.nn.sigmoid(log_std)
    noise = jnp.zeros_like(mean) if key is None else jax.random.normal(key, mean.shape)
    return mean + jnp.exp(log_std) * noise, -(noise**2 / 2 + log_std).sum(-1)
