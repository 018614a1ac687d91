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


def draw_rows(key: jax.Array, data: Transitions, count: int) -> jax.Array:
    return jax.random.randint(key, (count,), 0, len(data.rewards))


def relabel(key: jax.Array, mixture: Mixture, rows: jax.Array, labels: jax.Array, steps_left: jax.Array) -> jax.Array:
    """A label for each of `rows`: its own, a later one of its episode, or any step's."""
    choice_key, future_key, random_key = jax.random.split(key, 3)
    left = steps_left[rows]
    # An episode's last step has no later one, and keeps its own label.
    future = rows + jnp.minimum(left, 1 + jax.random.randint(future_key, rows.shape, 0, left))
    anywhere = jax.random.randint(random_key, rows.shape, 0, len(labels))
    choice = jax.random.uniform(choice_key, rows.shape)
    sources = jnp.where(choice < mixture.current + mixture.future, future, anywhere)
    return labels[jnp.where(choice < mixture.current, rows, sources)]
