"""The networks: ReLU MLPs with orthogonal weights, which take a label as an embedding."""

from itertools import pairwise
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from stylebench.learning.relabelling import label_codes

LOG_STD_RANGE = (-5.0, 2.0)


class Mlp(nn.Module):
    hidden: tuple[int, ...]
    outputs: int = 1
    labels: int = 0  # how many there are; 0 for a network that sees none
    factors: tuple[int, ...] = ()  # where a label combines several: how many values each of those has
    label_size: int = 16
    layer_norm: bool = False
    smooth: bool = False  # SiLU in place of ReLU, for a network whose gradient others follow

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        for layer, width in enumerate(self.hidden):
            x = nn.Dense(width, name=f"layer{layer}")(x)
            x = (nn.silu if self.smooth else nn.relu)(nn.LayerNorm(name=f"norm{layer}")(x) if self.layer_norm else x)
        return nn.Dense(self.outputs, name="output")(x)

    @nn.nowrap
    def run(self, params: dict[str, Any], inputs: jax.Array, label: jax.Array | None = None) -> jax.Array:
        """inputs (..., D), label (...) -> (..., outputs)"""
        if self.labels:
            assert label is not None
            # [x, E[z]]·W, written as [x, one_hot(z)]·[W_x; E·W_z]. Then no gradient flows to the inputs, and none
            # needs a scatter, which is slow and unordered on GPUs.
            for_inputs, for_label = jnp.split(params["layer0"]["kernel"], [inputs.shape[-1]])
            kernel = jnp.concatenate([for_inputs, params["embeddings"] @ for_label])
            params = params | {"layer0": params["layer0"] | {"kernel": kernel}}
            inputs = jnp.concatenate([inputs, jnp.asarray(label_codes(self.factors or (self.labels,)))[label]], axis=-1)
        return jnp.asarray(self.apply({"params": params}, inputs))

    @nn.nowrap
    def init_params(self, rng: np.random.Generator, inputs: int, output_gain: float = 1.0) -> dict[str, Any]:
        """New parameters, made with numpy: `init` would take as long to compile as the training loop does."""
        params: dict[str, Any] = {}
        if self.labels:
            params["embeddings"] = rng.standard_normal((sum(self.factors) or self.labels, self.label_size), np.float32)
            inputs += self.label_size
        for layer, (rows, width) in enumerate(pairwise([inputs, *self.hidden])):
            params[f"layer{layer}"] = init_dense(rng, rows, width, 2**0.5)
            if self.layer_norm:
                params[f"norm{layer}"] = {"scale": np.ones(width, np.float32), "bias": np.zeros(width, np.float32)}
        return params | {"output": init_dense(rng, self.hidden[-1], self.outputs, output_gain)}


def init_dense(rng: np.random.Generator, rows: int, columns: int, gain: float) -> dict[str, np.ndarray]:
    q, r = np.linalg.qr(rng.standard_normal((max(rows, columns), min(rows, columns))))
    kernel = (gain * q * np.sign(np.diag(r))).astype(np.float32)
    return {"kernel": kernel if rows >= columns else kernel.T, "bias": np.zeros(columns, np.float32)}


def gaussian_log_likelihood(actions: jax.Array, mean: jax.Array, log_std: jax.Array) -> jax.Array:
    """actions and mean (B, A), log_std (A,) -> (B,)"""
    log_std = jnp.clip(log_std, *LOG_STD_RANGE)
    return jax.scipy.stats.norm.logpdf(actions, mean, jnp.exp(log_std)).sum(-1)
