"""The dataset as it lives on the device, and how samples and their labels are drawn from it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from stylebench.learning.relabelling import Mixture


class Transitions(NamedTuple):
    observations: jax.Array  # (N, D)
    actions: jax.Array  # (N, A)
    rewards: jax.Array  # (N,), scaled
    next_observations: jax.Array  # (N, D), from the same episode
    terminated: jax.Array  # (N,), bool
    steps_left: jax.Array  # (N,), later transitions in the same episode

    def rows(self, index: jax.Array) -> "Transitions":
        return Transitions(*(column[index] for column in self))

    @property
    def pairs(self) -> jax.Array:
        """(s, a), side by side."""
        return jnp.concatenate([self.observations, self.actions], axis=-1)

    @property
    def sizes(self) -> tuple[int, int]:
        """Of an observation and of an action."""
        return self.observations.shape[-1], self.actions.shape[-1]


def below(bits: jax.Array, limit: jax.Array | int) -> jax.Array:
    """Whole numbers in [0, limit) from random uint32. Their odds differ by at most limit / 2³²."""
    return (bits % jnp.asarray(limit, jnp.uint32)).astype(jnp.int32)


def fraction(bits: jax.Array) -> jax.Array:
    """Numbers in [0, 1) from random uint32."""
    return (bits >> 8) / 2**24


def relabel(bits: jax.Array, mixture: Mixture, rows: jax.Array, labels: jax.Array, steps_left: jax.Array) -> jax.Array:
    """A label for each of `rows` (B,): its own, a later one of its episode, or any step's. `bits` is (2, B)."""
    choice, left = fraction(bits[0]), steps_left[rows]
    # An episode's last step has no later one, and keeps its own label.
    future = rows + jnp.minimum(left, 1 + below(bits[1], jnp.maximum(left, 1)))
    sources = jnp.where(choice < mixture.current + mixture.future, future, below(bits[1], len(labels)))
    return labels[jnp.where(choice < mixture.current, rows, sources)]
