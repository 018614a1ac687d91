"""Behavioural cloning from observation (Torabi et al., 2018): clone the actions that an inverse model infers."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from stylebench.learning.learner import Inputs, Loss, Params
from stylebench.learning.sampling import Transitions
from stylebench.methods.state_only.learner import (
    Drawn,
    OnlineLearner,
    demonstrated_pairs,
    frozen,
    squared_error,
    squashed,
)


@dataclass(frozen=True, kw_only=True)
class Bco(OnlineLearner):
    cloning_noise: float = 0.0  # without it, the policy learns a few demonstrations by heart and fails just off them

    def init_params(self, rng: np.random.Generator, data: Transitions) -> Params:
        state, action = data.sizes
        network = self.mlp(outputs=action)
        return {"policy": network.init_params(rng, state, 0.01), "inverse": network.init_params(rng, 2 * state, 0.01)}

    def act(self, params: Params, states: jax.Array, key: jax.Array | None) -> tuple[jax.Array, jax.Array]:
        return self.run(params["policy"], squashed(states)), jnp.zeros(len(states))

    def loss(self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Drawn) -> Loss:
        states, steps = demonstrated_pairs(inputs, drawn.demonstrated)
        inferred = self.inverse(frozen(params), states, steps)
        nearby = states + self.cloning_noise * jax.random.normal(drawn.key, states.shape)
        losses = {
            "cloning": squared_error(self.act(params, nearby, None)[0], inferred),
            "inverse": self.inverse_loss(params, data.rows(drawn.own), inputs),
        }
        return losses["cloning"] + losses["inverse"], losses
