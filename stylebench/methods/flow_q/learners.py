"""A flow clones the data. A one-step policy then maximises Q, while it stays close to the flow for the same noise."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from stylebench.learning.critics import style_backup
from stylebench.learning.flows import Flow
from stylebench.learning.learner import GradientLearner, Inputs, Loss, Params, Weights, for_every_row
from stylebench.learning.networks import Mlp
from stylebench.learning.sampling import Transitions, below


@dataclass(frozen=True, kw_only=True)
class Teacher(Flow):
    """It leaves one draw for every state of the data, so that no later update has to integrate the flow."""

    def export(self, state: Weights, data: Transitions, inputs: Inputs) -> Params:
        noise = jax.random.normal(jax.random.key(0), data.actions.shape)
        rows = data._replace(actions=noise)
        actions = for_every_row(lambda row: self.sample(state.params, row.observations, row.actions), rows)
        return {"noise": noise, "actions": actions}


@dataclass(frozen=True, kw_only=True)
class FlowQ(GradientLearner):
    """Inputs: `labels` (N,), the teacher's `noise` and `actions` (N, A), and the data's `action_range` (2, A)."""

    critic_hidden: tuple[int, ...] = (256, 256)
    discount: float = 0.99
    polyak: float = 0.005
    closeness: float = 1  # the paper's alpha
    goal: bool = False  # whether a termination is a success
    decay: bool = True
    program = property(GradientLearner.with_any_labels)

    @property
    def critic(self) -> Mlp:
        return self.mlp(hidden=self.critic_hidden, layer_norm=True)

    def init_params(self, rng: np.random.Generator, data: Transitions) -> Params:
        return {
            "policy": self.mlp(outputs=data.sizes[1]).init_params(rng, sum(data.sizes), output_gain=0.01),
            "q": [self.critic.init_params(rng, sum(data.sizes)) for _ in range(2)],
        }

    def act(self, params: Params, states: jax.Array, noise: jax.Array, label: jax.Array) -> jax.Array:
        return self.mlp(outputs=noise.shape[-1]).run(params["policy"], jnp.concatenate([states, noise], -1), label)

    def q_pair(self, params: Params, states: jax.Array, actions: jax.Array, label: jax.Array) -> jax.Array:
        """(2, B)"""
        pairs = jnp.concatenate([states, actions], axis=-1)
        return jnp.stack([self.critic.run(q, pairs, label)[..., 0] for q in params["q"]])

    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> Any:
        """Rows, random labels, and noise for the next actions, which any row of the teacher's can lend."""
        rows, labelled, lending = below(bits, len(data.rewards))
        return rows, inputs["labels"][labelled], lending

    def loss(self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Any) -> Loss:
        rows, label, lending = drawn
        batch, frozen, (low, high) = data.rows(rows), jax.lax.stop_gradient(params), inputs["action_range"]

        following = self.act(frozen, batch.next_observations, inputs["noise"][lending], label).clip(low, high)
        next_values = self.q_pair(target, batch.next_observations, following, label).mean(0)
        backup = style_backup(inputs["labels"][rows] == label, next_values, batch.terminated, self.discount, self.goal)
        q_loss = ((self.q_pair(params, batch.observations, batch.actions, label) - backup) ** 2).mean()

        actions = self.act(params, batch.observations, inputs["noise"][rows], label)
        distance = ((actions - inputs["actions"][rows].clip(low, high)) ** 2).mean()
        value = self.q_pair(frozen, batch.observations, actions.clip(low, high), label).mean()
        return q_loss + self.closeness * distance - value, {"q_loss": q_loss, "distance": distance, "value": value}

    def next_target(self, params: Params, target: Params | None) -> Params:
        return {"q": params["q"] if target is None else optax.incremental_update(params["q"], target["q"], self.polyak)}

    def export(self, state: Weights, data: Transitions, inputs: Inputs) -> Params:
        return state.params["policy"]
