"""Learned estimates χ(s, a, z) of p(z | s, a). (The indicator `ind` has nothing to learn.)"""

from dataclasses import dataclass
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from stylebench.learning.learner import GradientLearner, Inputs, Loss, Params, Weights, for_every_row
from stylebench.learning.networks import Mlp
from stylebench.learning.sampling import Transitions, below


def donsker_varadhan(matched: jax.Array, mismatched: jax.Array) -> jax.Array:
    """E[T(s, a, z_c)] - log E[exp T(s, a, z_random)], a lower bound on the mutual information; both (B,)."""
    return matched.mean() - jax.nn.logsumexp(mismatched, b=1 / len(mismatched))


@dataclass(frozen=True, kw_only=True)
class Estimator(GradientLearner):
    """Its table is χ, (N, K). Inputs: `labels` (N,) and `shares`, which is p(z), (K,)."""

    kind: Literal["mine", "sigmoid", "softmax"]
    program = property(GradientLearner.with_any_labels)

    @property
    def network(self) -> Mlp:
        return self.mlp() if self.kind == "mine" else self.mlp(labels=0, outputs=self.labels)

    def init_params(self, rng: np.random.Generator, data: Transitions) -> Params:
        return self.network.init_params(rng, sum(data.sizes))

    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> tuple[jax.Array, jax.Array]:
        rows, others = below(bits[:2], len(data.rewards))
        return rows, inputs["labels"][others]

    def log_chi(self, params: Params, pairs: jax.Array, shares: jax.Array) -> jax.Array:
        """(..., K). A label that never occurs has χ = 0."""
        if self.kind == "mine":
            labels = [jnp.full(pairs.shape[:-1], label) for label in range(self.labels)]
            return jnp.stack([self._statistic(params, pairs, label) for label in labels], -1) + jnp.log(shares)
        logits = jnp.where(shares > 0, self.network.run(params, pairs), -jnp.inf)
        return jax.nn.log_softmax(logits) if self.kind == "softmax" else jax.nn.log_sigmoid(logits)

    def loss(self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Any) -> Loss:
        rows, random_label = drawn
        pairs, label = data.rows(rows).pairs, inputs["labels"][rows]
        if self.kind == "mine":
            matched, mismatched = (self._statistic(params, pairs, z) for z in (label, random_label))
        else:
            # T = log(χ / p(z)) is at hand for every label, so its mean over random ones is exact: Σ_z χ.
            log_chi = self.log_chi(params, pairs, inputs["shares"])
            own = jnp.where(label[:, None] == jnp.arange(self.labels), log_chi, 0).sum(-1)
            matched, mismatched = own - jnp.log(inputs["shares"][label]), jax.nn.logsumexp(log_chi, axis=-1)
        loss = -donsker_varadhan(matched, mismatched)
        return loss, {"loss": loss}

    def export(self, state: Weights, data: Transitions, inputs: Inputs) -> Params:
        log_chi = for_every_row(lambda row: self.log_chi(state.params, row.pairs, inputs["shares"]), data)
        # The bound fixes T only up to a constant. Choose the one with which χ sums to 1 on average.
        return {"table": jnp.exp(log_chi - jax.nn.logsumexp(log_chi, b=1 / len(log_chi)))}

    def _statistic(self, params: Params, pairs: jax.Array, label: jax.Array) -> jax.Array:
        return self.network.run(params, pairs, label)[..., 0]
