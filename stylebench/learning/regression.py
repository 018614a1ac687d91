"""Weighted regression: every policy maximises E[w · log π(a | s, z)]."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from stylebench.learning.learner import GradientLearner, Inputs, Loss, Params
from stylebench.learning.networks import Mlp, gaussian_log_likelihood
from stylebench.learning.sampling import Transitions, below, fraction

Drawn = tuple[jax.Array, jax.Array, jax.Array]  # rows, labels and the weights left to apply


@dataclass(frozen=True, kw_only=True)
class Regression(GradientLearner):
    """Inputs: see `regression_inputs`."""

    decay: bool = True
    draw_by_weight: bool = False  # the same objective, but no step is spent on samples that weigh nothing
    discrete: bool = False  # then actions are one-hot, and the network gives their logits
    program = property(GradientLearner.with_any_labels)

    def network(self, data: Transitions) -> Mlp:
        return self.mlp(outputs=data.sizes[1])

    def init_params(self, rng: np.random.Generator, data: Transitions) -> Params:
        state, action = data.sizes
        return {
            "mean": self.network(data).init_params(rng, state, output_gain=0.01),
            "log_std": np.zeros(action, np.float32),
        }

    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> Drawn:
        if self.draw_by_weight:
            rows = jnp.searchsorted(inputs["tickets"], bits[0] >> 1, side="right")
        else:
            rows = below(bits[0], len(data.rewards))
        running = jax.lax.cummax(inputs["running_weights"][rows], axis=1)  # carries the sum over any padding
        label = (running[:, :-1] <= fraction(bits[1])[:, None] * running[:, -1:]).sum(-1)
        return rows, label, jnp.ones(self.batch_size) if self.draw_by_weight else running[:, -1]

    def loss(self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Drawn) -> Loss:
        rows, label, weights = drawn
        mean = self.network(data).run(params["mean"], data.observations[rows], label)
        if self.discrete:
            log_likelihood = (jax.nn.log_softmax(mean) * data.actions[rows]).sum(-1)
        else:
            log_likelihood = gaussian_log_likelihood(data.actions[rows], mean, params["log_std"])
        loss = -(weights * log_likelihood).mean()
        return loss, {"loss": loss}


def regression_inputs(weights: np.ndarray) -> Inputs:
    """`weights` (N, K) is p(z | sample) · w(sample, z), which is all that tells one algorithm from another."""
    running = np.cumsum(weights, axis=1, dtype=np.float32)
    totals = np.cumsum(running[:, -1], dtype=np.float64)
    # Each row owns a share of 2³¹ tickets. A float32 running sum over 10⁶ rows would be too coarse.
    return {"running_weights": running, "tickets": (totals / totals[-1] * 2**31).astype(np.uint32)}
