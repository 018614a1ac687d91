"""Tiny datasets for the learning tests. Like the core, they need only JAX and numpy."""

import jax
import numpy as np

from stylebench.learning import loop
from stylebench.learning.sampling import Transitions


def transitions(observations, actions, rewards=0.0, next_observations=None, terminated=False, steps_left=1):
    def column(value, dtype):
        return np.broadcast_to(np.asarray(value, dtype), len(observations)).copy()

    next_observations = observations if next_observations is None else next_observations
    states, actions, next_states = (np.asarray(rows, np.float32) for rows in (observations, actions, next_observations))
    rest = column(terminated, bool), column(steps_left, np.int32)
    return jax.device_put(Transitions(states, actions, column(rewards, np.float32), next_states, *rest))


def fit(learner, data, inputs, seeds=(0,)):
    """The final state of each seed, trained as one batch."""
    states = [loop.initial_state(learner, seed, data, inputs) for seed in seeds]
    *_, (_, stacked, _) = loop.train(learner, data, states, [inputs] * len(seeds))
    return loop.unstack(stacked)


def random_bits(*shape):
    return np.random.default_rng(0).integers(2**32, size=shape, dtype=np.uint32)
