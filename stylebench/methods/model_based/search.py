"""Value iteration in the model, over a few actions at each state. It finds what no gradient leads to: turning back."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from stylebench.learning.learner import Inputs, Params
from stylebench.learning.sampling import Transitions
from stylebench.methods.model_based.imagination import Imagining, OneStep

NEAR, FAR = 9, 6  # actions around the policy's own, and anywhere
TRIED = 1 + NEAR + FAR


@dataclass(frozen=True, kw_only=True)
class Search(OneStep):
    learning_rate: float = 1e-3
    renewal: float = 0.02
    shaping: float = 0
    nearness: float = 0.002

    def loss(self, params: Params, state: Imagining, key: jax.Array, data: Transitions, inputs: Inputs) -> Any:
        keys, (low, high), networks = jax.random.split(key, 4), inputs["action_range"], self.networks
        proposed = networks.act(params["policy"], state.states, state.prompts)
        own, half = jax.lax.stop_gradient(jnp.clip(proposed, low, high)), (high - low) / 2
        near = own + jnp.geomspace(0.01, 0.5, NEAR)[:, None, None] * half * jax.random.normal(
            keys[0], (NEAR, *own.shape)
        )
        far = jax.random.uniform(keys[1], (FAR, *own.shape), minval=low, maxval=high)
        actions = jnp.clip(jnp.concatenate([own[None], near, far]), low, high)
        states, memories, prompts = (
            jnp.tile(rows, (TRIED, 1)) for rows in (state.states, state.memories, state.prompts)
        )
        steps = self.dynamics.predict(inputs["model"], states, memories, actions.reshape(len(states), -1))
        rewards, chances = self.earned(state, steps, prompts, inputs)
        worth = rewards + self.onward(steps, networks.value(state.target, steps.next_states, prompts))
        worth = worth.reshape(len(actions), -1)
        # A slight preference for near actions, so that left and right don't average out.
        best = (worth - self.nearness * abs((actions - own) / half).mean(-1)).argmax(0)
        episodes = jnp.arange(self.episodes)
        gains = jnp.minimum((worth[best, episodes] - worth[0]) / (1 - self.discount), 1)
        policy_loss = (gains * abs(proposed - actions[best, episodes]).mean(-1)).mean()
        values = networks.value(params["value"], state.states, state.prompts)
        value_loss = ((values - worth[best, episodes]) ** 2).mean()
        taken = jnp.where(jax.random.bernoulli(keys[2], 0.5, best.shape), best, 0) * self.episodes + episodes
        metrics = {"chance": chances[: self.episodes].mean(), "gain": gains.mean(), "value_loss": value_loss}
        return policy_loss + value_loss, (jax.tree.map(lambda rows: rows[taken], steps), metrics)
