"""Implicit Q-learning (Kostrikov et al., 2022), on the task's reward or on a style's."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from stylebench.learning.learner import GradientLearner, Inputs, Loss, Params, Weights, for_every_row
from stylebench.learning.networks import Mlp
from stylebench.learning.relabelling import Mixture
from stylebench.learning.sampling import Transitions, below, relabel

DELAY_COST = 0.3  # of each step before a goal, so that arriving beats waiting in style

Drawn = tuple[jax.Array, jax.Array | None]  # rows and their labels


def expectile_loss(errors: jax.Array, expectile: float) -> jax.Array:
    """mean |κ - 1{u < 0}|·u² over errors u (B,)"""
    return (jnp.where(errors < 0, 1 - expectile, expectile) * errors**2).mean()


def style_backup(
    chi: jax.Array, next_values: jax.Array, terminated: jax.Array, discount: float, goal: bool = False
) -> jax.Array:
    """χ - 1 + γ·V(s'), all (B,). A fall counts as never aligned again, and reaching a `goal` as aligned for ever."""
    if goal:
        return chi - 1.0 - DELAY_COST + discount * jnp.where(terminated, 0, next_values)
    return chi - 1.0 + discount * jnp.where(terminated, -1 / (1 - discount), next_values)


@dataclass(frozen=True, kw_only=True)
class Critic(GradientLearner):
    discount: float = 0.99
    expectile: float = 0.7
    polyak: float = 0.005

    @abstractmethod
    def backup(self, batch: Transitions, next_values: jax.Array, inputs: Inputs, drawn: Drawn) -> jax.Array:
        """What Q regresses on, (B,)."""

    def init_params(self, rng: np.random.Generator, data: Transitions) -> Params:
        state, action = data.sizes
        return {
            "v": self.mlp(layer_norm=True).init_params(rng, state),
            "q": [self.mlp().init_params(rng, state + action) for _ in range(2)],
        }

    def value(self, params: Params, observations: jax.Array, label: jax.Array | None) -> jax.Array:
        return self._read(self.mlp(layer_norm=True), params["v"], observations, label)

    def q_pair(self, params: Params, batch: Transitions, label: jax.Array | None) -> list[jax.Array]:
        return [self._read(self.mlp(), q, batch.pairs, label) for q in params["q"]]

    def _read(self, network: Mlp, params: Params, inputs: jax.Array, label: jax.Array | None) -> jax.Array:
        return network.run(params, inputs, label)[..., 0]

    def advantage(self, params: Params, target: Params, batch: Transitions, label: jax.Array | None) -> jax.Array:
        """A = min Q_target(s, a) - V(s)"""
        return jnp.minimum(*self.q_pair(target, batch, label)) - self.value(params, batch.observations, label)

    def loss(self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Drawn) -> Loss:
        rows, label = drawn
        batch = data.rows(rows)
        v_loss = expectile_loss(self.advantage(params, target, batch, label), self.expectile)
        next_values = self.value(jax.lax.stop_gradient(params), batch.next_observations, label)
        backup = self.backup(batch, next_values, inputs, drawn)
        first, second = (((q - backup) ** 2).mean() for q in self.q_pair(params, batch, label))
        return v_loss + first + second, {"v_loss": v_loss, "q_loss": (first + second) / 2}

    def table(self, params: Params, target: Params, data: Transitions) -> jax.Array:
        return for_every_row(lambda row: self.advantage(params, target, row, None), data).reshape(len(data.rewards), -1)

    def export(self, state: Weights, data: Transitions, inputs: Inputs) -> Params:
        """With a table of every sample's advantages, frozen networks need never run again."""
        pair = {str(index): q for index, q in enumerate(state.target["q"])}
        return {"table": self.table(state.params, state.target, data), "q": pair}

    def next_target(self, params: Params, target: Params | None) -> Params:
        return {"q": params["q"] if target is None else optax.incremental_update(params["q"], target["q"], self.polyak)}


@dataclass(frozen=True, kw_only=True)
class TaskCritic(Critic):
    """Its table is A_r, (N, 1)."""

    bootstrap_truncations: bool = True

    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> Drawn:
        return below(bits[0], len(data.rewards)), None

    def backup(self, batch: Transitions, next_values: jax.Array, inputs: Inputs, drawn: Drawn) -> jax.Array:
        ends = batch.terminated if self.bootstrap_truncations else batch.steps_left == 0
        return batch.rewards + self.discount * jnp.where(ends, 0, next_values)


@dataclass(frozen=True, kw_only=True)
class StyleCritic(Critic):
    """Its table is A_λ, (N, K). Inputs: `labels` (N,), `mixture` (3,), and an estimator's `chi` (N, K) if any."""

    goal: bool = False  # whether a termination is a success
    program = property(Critic.with_any_labels)

    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> Drawn:
        rows = below(bits[0], len(data.rewards))
        return rows, relabel(bits[1:], Mixture(*inputs["mixture"]), rows, inputs["labels"], data.steps_left)

    def backup(self, batch: Transitions, next_values: jax.Array, inputs: Inputs, drawn: Drawn) -> jax.Array:
        rows, label = drawn
        chi = inputs["chi"][rows, label] if "chi" in inputs else inputs["labels"][rows] == label
        return style_backup(chi, next_values, batch.terminated, self.discount, self.goal)

    def table(self, params: Params, target: Params, data: Transitions) -> jax.Array:
        def column(label: jax.Array) -> jax.Array:
            return for_every_row(lambda row: self.advantage(params, target, row, label), data)

        return jax.lax.map(column, jnp.arange(self.labels)).T


@dataclass(frozen=True, kw_only=True)
class LabelHeadsCritic(StyleCritic):
    """An output for each label in place of an embedding, so that every sample teaches them all. It needs `shares`
    (K,) and no mixture. Without a label, values are (B, K)."""

    program = Critic.program

    def mlp(self, **options: Any) -> Mlp:
        # Layer norm in Q too: it bounds the values of actions that the data lacks, which a Q gradient visits.
        return super().mlp(labels=0, factors=(), outputs=self.labels, layer_norm=True)

    def _read(self, network: Mlp, params: Params, inputs: jax.Array, label: jax.Array | None) -> jax.Array:
        heads = network.run(params, inputs)
        return heads if label is None else (heads * jax.nn.one_hot(label, self.labels)).sum(-1)

    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> Drawn:
        return below(bits[0], len(data.rewards)), None

    def backup(self, batch: Transitions, next_values: jax.Array, inputs: Inputs, drawn: Drawn) -> jax.Array:
        rows, shares = drawn[0], inputs["shares"]
        chi = inputs["chi"][rows] if "chi" in inputs else jax.nn.one_hot(inputs["labels"][rows], self.labels)
        after_the_end = 1 + DELAY_COST if self.goal else 0
        # Centred rewards leave the advantages alone, and spare the networks a long way to their mean value.
        future = jnp.where(batch.terminated[:, None], (after_the_end - shares) / (1 - self.discount), next_values)
        return chi - shares + self.discount * future

    table = Critic.table
