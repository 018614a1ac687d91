"""Stable-Baselines3's SAC with its update compiled by JAX.

The update is some 300 tiny operations, and most of its time in PyTorch goes to launching them one by one.
Weights keep Stable-Baselines3's names. Shapes: B in a batch, D observed values, A actions.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import torch
from stable_baselines3 import SAC

from stylebench.generation.actors import LOG_STD_RANGE

Weights = dict[str, Any]


class Trained(NamedTuple):
    weights: Any
    optimiser: Any


class State(NamedTuple):
    actor: Trained
    critic: Trained
    log_temperature: Trained
    target: Weights


class Samples(NamedTuple):
    observations: Any  # (B, D)
    actions: Any  # (B, A)
    rewards: Any  # (B,)
    next_observations: Any  # (B, D)
    discounts: Any  # (B,), 0 after a termination
    noise: Any  # (B, A), standard normal
    next_noise: Any  # (B, A)


def _layer(weights: Weights, name: str, inputs: jax.Array) -> jax.Array:
    return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def _hidden(weights: Weights, name: str, inputs: jax.Array) -> jax.Array:
    first = jax.nn.relu(_layer(weights, f"{name}.0", inputs))
    return jax.nn.relu(_layer(weights, f"{name}.2", first))


def _sample(actor: Weights, observations: jax.Array, noise: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Actions (B, A) and their log-densities (B,)."""
    hidden = _hidden(actor, "latent_pi", observations)
    log_std = jnp.clip(_layer(actor, "log_std", hidden), *LOG_STD_RANGE)
    actions = jnp.tanh(_layer(actor, "mu", hidden) + jnp.exp(log_std) * noise)
    log_density = jax.scipy.stats.norm.logpdf(noise) - log_std - jnp.log(1 - actions**2 + 1e-6)
    return actions, log_density.sum(-1)


def _q_pair(critic: Weights, observations: jax.Array, actions: jax.Array) -> jax.Array:
    """(2, B)"""
    inputs = jnp.concatenate([observations, actions], axis=-1)
    return jnp.stack([_layer(critic, f"{q}.4", _hidden(critic, q, inputs))[:, 0] for q in ("qf0", "qf1")])


def update(state: State, samples: Samples, learning_rate: float, polyak: float, target_entropy: float) -> State:
    """One step of `SAC.train`."""

    def descend(trained: Trained, gradients: Any) -> Trained:
        steps, optimiser = optax.adam(learning_rate).update(gradients, trained.optimiser)
        return Trained(optax.apply_updates(trained.weights, steps), optimiser)

    temperature = jnp.exp(state.log_temperature.weights[0])
    next_actions, next_log_density = _sample(state.actor.weights, samples.next_observations, samples.next_noise)
    next_q = _q_pair(state.target, samples.next_observations, next_actions).min(axis=0)
    backup = samples.rewards + samples.discounts * (next_q - temperature * next_log_density)

    def critic_loss(weights: Weights) -> jax.Array:
        return ((_q_pair(weights, samples.observations, samples.actions) - backup) ** 2).mean()

    critic = descend(state.critic, jax.grad(critic_loss)(state.critic.weights))

    def actor_loss(weights: Weights) -> tuple[jax.Array, jax.Array]:
        actions, log_density = _sample(weights, samples.observations, samples.noise)
        q = _q_pair(critic.weights, samples.observations, actions).min(axis=0)
        return (temperature * log_density - q).mean(), -log_density.mean()

    gradients, entropy = jax.grad(actor_loss, has_aux=True)(state.actor.weights)
    return State(
        actor=descend(state.actor, gradients),
        critic=critic,
        log_temperature=descend(state.log_temperature, (entropy - target_entropy)[None]),
        target=optax.incremental_update(critic.weights, state.target, polyak),
    )


@partial(jax.jit, static_argnums=(2, 3, 4), donate_argnums=0)
def _updates(state: State, batches: Samples, *settings: float) -> State:
    return jax.lax.scan(lambda state, samples: (update(state, samples, *settings), None), state, batches)[0]


class CompiledSac(SAC):
    """All that it learns is in `state`. Of PyTorch's networks, only the actor is kept up to date, to act with."""

    state: State

    def __init__(self, *arguments: Any, observation_spreads: Sequence[float] | None, **options: Any) -> None:
        """The networks of `state` see observations in units of their spreads. PyTorch's actor takes plain ones."""
        self._scale = np.float32(1 / np.array(observation_spreads or 1))
        super().__init__(*arguments, **options)

    def _setup_model(self) -> None:
        super()._setup_model()

        def weights(network: torch.nn.Module) -> Weights:
            return {name: jnp.array(tensor.numpy()) for name, tensor in network.state_dict().items()}

        def untrained(weights: Any) -> Trained:
            return Trained(weights, optax.adam(self.lr_schedule(1)).init(weights))

        self._acting = {name: tensor.numpy() for name, tensor in self.actor.state_dict().items()}  # views
        actor, critic = untrained(weights(self.actor)), untrained(weights(self.critic))
        self.adopt(State(actor, critic, untrained(jnp.zeros(1)), weights(self.critic)))

    def adopt(self, state: State) -> None:
        self.state = state
        for name, array in self._acting.items():
            array[:] = state.actor.weights[name]
        self._acting["latent_pi.0.weight"] *= self._scale

    def train(self, gradient_steps: int, batch_size: int = 256) -> None:
        buffer: Any = self.replay_buffer
        drawn = buffer.sample(gradient_steps * batch_size)
        discounts = (1 - drawn.dones) * (self.gamma if drawn.discounts is None else drawn.discounts)
        noise, next_noise = torch.randn(2, *drawn.actions.shape)

        def in_batches(rows: torch.Tensor) -> np.ndarray:
            return rows.float().unflatten(0, (gradient_steps, batch_size)).numpy()

        batches = Samples(
            observations=in_batches(drawn.observations) * self._scale,
            actions=in_batches(drawn.actions),
            rewards=in_batches(drawn.rewards[:, 0]),
            next_observations=in_batches(drawn.next_observations) * self._scale,
            discounts=in_batches(discounts[:, 0]),
            noise=in_batches(noise),
            next_noise=in_batches(next_noise),
        )
        self.adopt(_updates(self.state, batches, self.lr_schedule(1), self.tau, self.target_entropy))
