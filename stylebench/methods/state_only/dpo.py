"""Decoupled policy optimisation (Liu et al., 2022): π(s) = I(s, h(s)). h says where to go, and I says how."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from stylebench.learning.learner import Inputs, Loss, Metrics, Params
from stylebench.learning.sampling import Transitions
from stylebench.methods.state_only.gaifo import Gaifo
from stylebench.methods.state_only.learner import Drawn, frozen, gaussian_sample, squared_error, squashed, step_between


@dataclass(frozen=True, kw_only=True)
class Dpo(Gaifo):
    lambda_g: float
    lambda_h: float
    lambda_i: float
    lambda_cycle: float
    multi_step: int
    own_columns: int = 0  # the first so many are all that h predicts, and all that I sees of s'; 0 for all
    pretraining: bool = False  # then only h and I learn, each from its own error

    def init_policy(self, rng: np.random.Generator, state: int, action: int) -> Params:
        own, params = self.own_columns or state, {}
        if self.lambda_cycle:
            params["forward"] = self.mlp(outputs=own).init_params(rng, state + action, 0.01)
        params["predictor"] = self.mlp(outputs=own).init_params(rng, state, 0.01)
        params["predictor"]["log_std"] = np.zeros(own, np.float32)
        params["inverse"] = self.mlp(outputs=action).init_params(rng, state + own, 0.01)
        return params

    def own_part(self, rows: Any) -> Any:
        return rows[..., : self.own_columns or None]

    def inverse(self, params: Params, states: jax.Array, steps: jax.Array) -> jax.Array:
        return super().inverse(params, states, self.own_part(steps))

    def predict(self, params: Params, states: jax.Array, key: jax.Array | None) -> tuple[jax.Array, jax.Array]:
        """h(s), as a step, and its log-density. Were its spread a function of the state, SAC would seek out the
        states where no demonstration holds that spread down."""
        mean = self.run(params["predictor"], squashed(states))
        return gaussian_sample(mean, params["predictor"]["log_std"], key)

    def act(self, params: Params, states: jax.Array, key: jax.Array | None) -> tuple[jax.Array, jax.Array]:
        """A loss on these actions reaches h through I, and leaves I alone: I stays a model of the dynamics."""
        steps, density = self.predict(params, states, key)
        return self.inverse(frozen(params), states, steps), density

    def loss(self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Drawn) -> Loss:
        own = data.rows(drawn.own)
        losses = {
            "predictor": self.predictor_loss(params, inputs, drawn),
            "inverse": self.inverse_loss(params, own, inputs),
        }
        if not self.pretraining:
            losses |= self.adversarial_losses(params, target, own, inputs, drawn)
            losses |= self._cycle_losses(params, own, inputs) if self.lambda_cycle else {}
        weights = {
            "actor": self.lambda_g,
            "predictor": self.lambda_h,
            "inverse": self.lambda_i,
            "cycle": self.lambda_cycle,
        }
        return jnp.stack([weights.get(name, 1) * loss for name, loss in losses.items()]).sum(), losses

    def predictor_loss(self, params: Params, inputs: Inputs, drawn: Drawn) -> jax.Array:
        """Rolls h forward from demonstrated states, and sums the error of each step."""
        states, errors = inputs["demonstrated"][drawn.demonstrated], []
        for ahead in range(1, self.multi_step + 1):
            # Sampled, so that this loss also holds h's spread against SAC's entropy bonus.
            steps, _ = self.predict(params, states, jax.random.fold_in(drawn.key, 100 + ahead))
            wanted = step_between(states, inputs["demonstrated"][drawn.demonstrated + ahead], inputs)
            errors.append(squared_error(steps, self.own_part(wanted)))
            if self.own_columns:  # the rest moves as it was demonstrated
                steps = wanted.at[:, : self.own_columns].set(steps)
            states = states + steps * inputs["step_spread"]
        return jnp.stack(errors).sum()

    def _cycle_losses(self, params: Params, own: Transitions, inputs: Inputs) -> Metrics:
        """‖h(s) - M(s, π(s))‖² with the forward model M frozen, and M's own error."""
        states = own.observations

        def forward(weights: Params, actions: jax.Array) -> jax.Array:
            return self.run(weights, jnp.concatenate([squashed(states), actions], axis=-1))

        planned, taken = self.predict(params, states, None)[0], step_between(states, own.next_observations, inputs)
        return {
            "forward": squared_error(forward(params["forward"], own.actions), self.own_part(taken)),
            "cycle": squared_error(planned, forward(frozen(params["forward"]), self.act(params, states, None)[0])),
        }
