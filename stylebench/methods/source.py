"""A dataset as training sees it: scaled, and resident on the device."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np

from stylebench.data.dataset import Dataset, open_dataset, steps_left
from stylebench.envs.environment import find_features
from stylebench.errors import StylebenchError
from stylebench.learning.sampling import Transitions

RETURN_SPREAD = 1000  # between the worst and the best episode, once rewards are scaled


@dataclass(frozen=True)
class Source:
    """Stages of one source share its arrays."""

    dataset: str
    content_hash: str
    samples: int
    observation_size: int
    action_size: int
    standardise: bool = False
    features: bool = False  # the environment's own, if it has any, and standardised actions

    @classmethod
    def of(cls, dataset: Dataset) -> "Source":
        sizes = dataset.observations.shape[1], dataset.actions.shape[1]
        return cls(dataset.name, dataset.content_hash, len(dataset), *sizes)


class Scale(NamedTuple):
    """Networks see (x - centre) / spread."""

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, standardise: bool) -> "Scale":
        if not standardise:
            return cls(np.zeros(rows.shape[1], np.float32), np.ones(rows.shape[1], np.float32))
        centre, spread = rows.mean(axis=0, dtype=np.float64), rows.std(axis=0, dtype=np.float64)
        return cls(centre.astype(np.float32), spread.astype(np.float32) + 1e-3)  # a column may be constant

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.centre) / self.spread


class Loaded(NamedTuple):
    dataset: Dataset
    transitions: Transitions
    steps_left: np.ndarray
    states: Scale
    actions: Scale


@functools.lru_cache(maxsize=1)
def load(source: Source) -> Loaded:
    dataset = open_dataset(source.dataset)
    if dataset.content_hash != source.content_hash:
        raise StylebenchError(f"{source.dataset} was replaced during the run. Run the command again.")
    states, next_states = dataset.observations, dataset.next_observations
    if source.features and (features := find_features(dataset.metadata.card.environment, source.observation_size)):
        states, next_states = features.function(states), features.function(next_states)
    scale, action_scale = Scale.of(states, source.standardise), Scale.of(dataset.actions, source.features)
    left = steps_left(dataset)
    columns = scale(states), action_scale(dataset.actions), scaled_rewards(dataset), scale(next_states)
    transitions = Transitions(*jax.device_put((*columns, dataset.terminations, left)))
    return Loaded(dataset, transitions, left, scale, action_scale)


def scaled_rewards(dataset: Dataset) -> np.ndarray:
    returns = np.add.reduceat(dataset.rewards.astype(np.float64), dataset.episode_bounds[:-1])
    return dataset.rewards * float(RETURN_SPREAD / (np.ptp(returns) or RETURN_SPREAD))
