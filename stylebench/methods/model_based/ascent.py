"""Gradient ascent through short imagined rollouts that end in a learned value, as in SHAC (Xu et al., 2022)."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from stylebench.learning.learner import Inputs, Params
from stylebench.learning.sampling import Transitions
from stylebench.methods.model_based.imagination import Imagining, OneStep

DAMPING = 0.9  # of the gradient that flows back through a state, which would explode at contacts


def damped(rows: jax.Array) -> jax.Array:
    return DAMPING * rows + (1 - DAMPING) * jax.lax.stop_gradient(rows)


@dataclass(frozen=True, kw_only=True)
class Ascent(OneStep):
    horizon: int
    state_noise: float  # in units of a step's usual change, as the model's errors are
    cloning_weight: float

    def loss(self, params: Params, state: Imagining, key: jax.Array, data: Transitions, inputs: Inputs) -> Any:
        keys, networks, prompts = jax.random.split(key, 3), self.networks, state.prompts
        low, high = inputs["action_range"]

        def advance(carried: Any, noise: Any) -> Any:
            states, memories = carried
            proposed = networks.act(params["policy"], states, prompts)
            step = self.dynamics.predict(inputs["model"], states, memories, jnp.clip(proposed + noise[0], low, high))
            # A clipped action has no gradient to bring it back.
            overshoot = ((proposed - jnp.clip(proposed, low, high)) ** 2).mean()
            later = damped(step.next_states) + noise[1] * inputs["model"]["std"][:-1]
            return (later, damped(step.memories)), (step, overshoot)

        noise = [
            scale * jax.random.normal(key, (self.horizon, self.episodes, size))
            for key, scale, size in zip(keys, (self.action_noise, self.state_noise), data.sizes[::-1], strict=False)
        ]
        (states, _), (steps, overshoots) = jax.lax.scan(advance, (state.states, state.memories), noise, unroll=True)
        every = jnp.broadcast_to(prompts, (self.horizon, *prompts.shape))
        rewards, chances = self.earned(state, steps, every, inputs)

        def back(later: jax.Array, earlier: Any) -> Any:
            return (earlier[0] + self.onward(earlier[1], later),) * 2

        last = networks.value(state.target, states, prompts)
        returns = jax.lax.scan(back, last, (rewards, steps), reverse=True, unroll=True)[1]
        visited, targets = jax.lax.stop_gradient((steps.states[::2], returns[::2]))
        value_loss = ((networks.value(params["value"], visited, every[::2]) - targets) ** 2).mean()
        policy_loss = overshoots.mean() - returns[0].mean() / (1 - self.discount) / self.horizon
        if self.cloning_weight:
            rows, own = self.cloning.draw(jax.random.bits(keys[2], (2, 2 * self.episodes)), data, inputs)
            policy_loss += self.cloning_weight * self.cloning.cloning_loss(params["policy"], data.rows(rows), own)
        metrics = {"chance": chances.mean(), "disagreement": steps.disagreement.mean(), "value_loss": value_loss}
        return policy_loss + value_loss, (steps.last(states), metrics)
