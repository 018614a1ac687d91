"""The networks: ReLU MLPs with orthogonal weights, which take a label as an embedding."""

import flax.linen as nn
import jax
import jax.numpy as jnp

LOG_STD_RANGE = (-5.0, 2.0)


class Mlp(nn.Module):
    hidden: tuple[int, ...]
    outputs: int = 1
    labels: int = 0  # how many there are; 0 for a network that sees none
    label_size: int = 16
    layer_norm: bool = False
    output_scale: float = 1.0

    @nn.compact
    def __call__(self, inputs: jax.Array, label: jax.Array | None = None) -> jax.Array:
        """inputs (..., D), label (...) -> (..., outputs)"""
        x = inputs
        if self.labels:
            assert label is not None
            embeddings = self.param("embeddings", nn.initializers.normal(1.0), (self.labels, self.label_size))
            # A product rather than a lookup: its gradient needs no scatter, which is slow and unordered on GPUs.
            x = jnp.concatenate([x, jax.nn.one_hot(label, self.labels) @ embeddings], axis=-1)
        for layer, width in enumerate(self.hidden):
            x = nn.Dense(width, kernel_init=nn.initializers.orthogonal(2**0.5), name=f"layer{layer}")(x)
            x = nn.relu(nn.LayerNorm()(x) if self.layer_norm else x)
        return nn.Dense(self.outputs, kernel_init=nn.initializers.orthogonal(self.output_scale), name="output")(x)


def gaussian_log_likelihood(actions: jax.Array, mean: jax.Array, log_std: jax.Array) -> jax.Array:
    """actions and mean (B, A), log_std (A,) -> (B,)"""
    log_std = jnp.clip(log_std, *LOG_STD_RANGE)
    return jax.scipy.stats.norm.logpdf(actions, mean, jnp.exp(log_std)).sum(-1)
