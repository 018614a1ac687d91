"""Flow matching (Lipman et al., 2023): a velocity that carries standard normal noise to the data's actions."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from stylebench.learning.learner import GradientLearner, Inputs, Loss, Params
from stylebench.learning.networks import Mlp
from stylebench.learning.sampling import Transitions, below, fraction


@dataclass(frozen=True, kw_only=True)
class Flow(GradientLearner):
    """With labels, its inputs have each sample's own as `labels` (N,)."""

    euler_steps: int = 10
    decay: bool = True
    program = property(GradientLearner.with_any_labels)

    def network(self, action_size: int) -> Mlp:
        return self.mlp(outputs=action_size)

    def init_params(self, rng: np.random.Generator, data: Transitions) -> Params:
        state, action = data.sizes
        return self.network(action).init_params(rng, state + action + 1, output_gain=0.01)

    def velocity(self, params: Params, states: jax.Array, points: jax.Array, time: Any, label: Any) -> jax.Array:
        """states (..., D), points (..., A), time (..., 1) in [0, 1) -> (..., A)"""
        time = jnp.broadcast_to(time, (*points.shape[:-1], 1))
        return self.network(points.shape[-1]).run(params, jnp.concatenate([states, points, time], axis=-1), label)

    def sample(self, params: Params, states: jax.Array, noise: jax.Array, label: Any = None) -> jax.Array:
        def step(index: jax.Array, points: jax.Array) -> jax.Array:
            return points + self.velocity(params, states, points, index / self.euler_steps, label) / self.euler_steps

        return jax.lax.fori_loop(0, self.euler_steps, step, noise)

    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> tuple[jax.Array, jax.Array]:
        return below(bits[0], len(data.rewards)), fraction(bits[1])[:, None]

    def keys(self, key: jax.Array, steps: int, data: Transitions, inputs: Inputs) -> Any:
        for_rows, for_noise = jax.random.split(key)
        noise = jax.random.normal(for_noise, (steps, self.batch_size, data.sizes[1]))
        return *super().keys(for_rows, steps, data, inputs), noise

    def loss(self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Any) -> Loss:
        """‖v(s, (1 - t)·x + t·a, t) - (a - x)‖², for noise x."""
        rows, time, noise = drawn
        way, label = data.actions[rows] - noise, inputs["labels"][rows] if self.labels else None
        loss = ((self.velocity(params, data.observations[rows], noise + time * way, time, label) - way) ** 2).mean()
        return loss, {"loss": loss}
