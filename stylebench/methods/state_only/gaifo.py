"""Generative adversarial imitation from observation (Torabi et al., 2018): SAC on a discriminator's reward."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import optax

from stylebench.learning.learner import Inputs, Loss, Metrics, Params
from stylebench.learning.networks import Mlp
from stylebench.learning.sampling import Transitions
from stylebench.methods.state_only.learner import (
    Drawn,
    OnlineLearner,
    demonstrated_pairs,
    frozen,
    gaussian_sample,
    squashed,
    step_between,
)


@dataclass(frozen=True, kw_only=True)
class Gaifo(OnlineLearner):
    discriminator_hidden: tuple[int, ...]
    gradient_penalty: float
    stay_alive: bool
    reward_scale: float
    temperature: float
    discount: float
    polyak: float

    def init_params(self, rng: np.random.Generator, data: Transitions) -> Params:
        state, action = data.sizes
        return {
            "q": [self.mlp(layer_norm=True).init_params(rng, state + action) for _ in range(2)],
            "discriminator": Mlp(self.discriminator_hidden).init_params(rng, 2 * state),
            **self.init_policy(rng, state, action),
        }

    def init_policy(self, rng: np.random.Generator, state: int, action: int) -> Params:
        return {"policy": self.mlp(outputs=2 * action).init_params(rng, state, 0.01)}

    def act(self, params: Params, states: jax.Array, key: jax.Array | None) -> tuple[jax.Array, jax.Array]:
        mean, log_std = jnp.split(self.run(params["policy"], squashed(states)), 2, axis=-1)
        raw, density = gaussian_sample(mean, log_std, key)
        log_slope = 2 * (jnp.log(2) - raw - jax.nn.softplus(-2 * raw))  # of tanh
        return jnp.tanh(raw), density - log_slope.sum(-1)

    def loss(self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Drawn) -> Loss:
        losses = self.adversarial_losses(params, target, data.rows(drawn.own), inputs, drawn)
        return losses["discriminator"] + losses["q"] + losses["actor"], losses

    def adversarial_losses(
        self, params: Params, target: Params, own: Transitions, inputs: Inputs, drawn: Drawn
    ) -> Metrics:
        mixing, now, then = jax.random.split(drawn.key, 3)
        pairs = squashed(own.observations, step_between(own.observations, own.next_observations, inputs))
        demonstrated = squashed(*demonstrated_pairs(inputs, drawn.demonstrated))
        future = self._soft_value(target, own.next_observations, *self.act(params, own.next_observations, then))
        future = jnp.where(own.terminated, 0, future)
        backup = frozen(self.reward_scale * self.reward(self._logits(params, pairs)) + self.discount * future)
        value = self._soft_value(frozen(params), own.observations, *self.act(params, own.observations, now))
        return {
            "discriminator": self._discriminator_loss(params, demonstrated, pairs, mixing),
            "q": ((self._q_pair(params, own.observations, own.actions) - backup) ** 2).mean(),
            "actor": -value.mean(),
        }

    def reward(self, logits: jax.Array) -> jax.Array:
        """log D, or -log(1 - D) where staying alive is the task."""
        return -jax.nn.log_sigmoid(-logits) if self.stay_alive else jax.nn.log_sigmoid(logits)

    def next_target(self, params: Params, target: Params | None) -> Params:
        return {"q": params["q"] if target is None else optax.incremental_update(params["q"], target["q"], self.polyak)}

    def _logits(self, params: Params, pairs: jax.Array) -> jax.Array:
        return Mlp(self.discriminator_hidden).run(params["discriminator"], pairs)[..., 0]

    def _discriminator_loss(self, params: Params, demonstrated: jax.Array, own: jax.Array, key: jax.Array) -> jax.Array:
        """Demonstrated pairs are 1 and the learner's 0. The penalty holds the slope between them at 1."""
        entropy = jax.nn.softplus(-self._logits(params, demonstrated)) + jax.nn.softplus(self._logits(params, own))
        between = own + jax.random.uniform(key, (len(own), 1)) * (demonstrated - own)
        slopes = jax.grad(lambda pairs: self._logits(params, pairs).sum())(between)
        penalty = (jnp.sqrt((slopes**2).sum(-1) + 1e-12) - 1) ** 2
        return (entropy / 2 + self.gradient_penalty * penalty).mean()

    def _q_pair(self, params: Params, states: jax.Array, actions: jax.Array) -> jax.Array:
        pairs = jnp.concatenate([squashed(states), actions], axis=-1)
        return jnp.stack([self.mlp(layer_norm=True).run(q, pairs)[..., 0] for q in params["q"]])

    def _soft_value(self, params: Params, states: jax.Array, actions: jax.Array, density: jax.Array) -> jax.Array:
        return self._q_pair(params, states, actions).min(axis=0) - self.temperature * density
