"""Weighted regression: every policy maximises E[w · log π(a | s, z)]."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import optax

from stylebench.learning.learner import Inputs, Learner, Metrics, Params
from stylebench.learning.networks import Mlp, gaussian_log_likelihood
from stylebench.learning.sampling import Transitions, draw_rows

Drawn = tuple[jax.Array, jax.Array, jax.Array]  # rows, labels and the weights left to apply


@dataclass(frozen=True, kw_only=True)
class Regression(Learner):
    """Inputs: see `regression_inputs`; optionally `start`, the parameters of a policy without labels."""

    draw_by_weight: bool = False  # the same objective, but no step is spent on samples that weigh nothing

    def network(self, data: Transitions) -> Mlp:
        return self.mlp(outputs=data.actions.shape[-1], output_scale=0.01)

    def init(self, key: jax.Array, data: Transitions, inputs: Inputs) -> Params:
        mean = dict(self.network(data).init(key, data.observations[0], jnp.array(0))["params"])
        if "start" not in inputs:
            return {"mean": mean, "log_std": jnp.zeros(data.actions.shape[-1])}
        start = inputs["start"]
        # The label's rows of the first layer start at zero, so that training begins from the very same policy.
        first = start["mean"]["layer0"]
        kernel = jnp.zeros_like(mean["layer0"]["kernel"]).at[: len(first["kernel"])].set(first["kernel"])
        return {"mean": mean | start["mean"] | {"layer0": first | {"kernel": kernel}}, "log_std": start["log_std"]}

    def optimiser(self) -> optax.GradientTransformation:
        return optax.adam(optax.cosine_decay_schedule(self.learning_rate, self.steps))

    def draw(self, key: jax.Array, data: Transitions, inputs: Inputs) -> Drawn:
        row_key, label_key = jax.random.split(key)
        if self.draw_by_weight:
            tickets = jax.random.bits(row_key, (self.batch_size,), jnp.uint32) >> 1
            rows = jnp.searchsorted(inputs["tickets"], tickets, side="right", method="scan_unrolled")
        else:
            rows = draw_rows(row_key, data, self.batch_size)
        weights = inputs["weights"][rows]
        label = jax.random.categorical(label_key, jnp.log(weights))
        return rows, label, jnp.ones(self.batch_size) if self.draw_by_weight else weights.sum(-1)

    def loss(
        self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Drawn
    ) -> tuple[jax.Array, Metrics]:
        rows, label, weights = drawn
        mean = jnp.asarray(self.network(data).apply({"params": params["mean"]}, data.observations[rows], label))
        loss = -(weights * gaussian_log_likelihood(data.actions[rows], mean, params["log_std"])).mean()
        return loss, {"loss": loss}


def regression_inputs(weights: np.ndarray) -> Inputs:
    """`weights` (N, K) is p(z | sample) · w(sample, z), which is all that tells one algorithm from another."""
    totals = np.cumsum(weights.sum(axis=1), dtype=np.float64)
    # Each row owns a share of 2³¹ tickets. A float32 running sum over 10⁶ rows would be too coarse.
    return {"weights": weights.astype(np.float32), "tickets": (totals / totals[-1] * 2**31).astype(np.uint32)}
