"""A dataset as training sees it: scaled, and resident on the device."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np

from stylebench.data.dataset import Dataset, open_dataset, steps_left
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

    @classmethod
    def of(cls, dataset: Dataset) -> "Source":
        sizes = dataset.observations.shape[1], dataset.actions.shape[1]
        return cls(dataset.name, dataset.content_hash, len(dataset), *sizes)


class Loaded(NamedTuple):
    dataset: Dataset
    transitions: Transitions
    steps_left: np.ndarray
    centre: np.ndarray  # networks see (observation - centre) / spread
    spread: np.ndarray


@functools.lru_cache(maxsize=1)
def load(source: Source) -> Loaded:
    dataset = open_dataset(source.dataset)
    if dataset.content_hash != source.content_hash:
        raise StylebenchError(f"{source.dataset} was replaced during the run. Run the command again.")
    states, next_states = dataset.observations, dataset.next_observations
    centre, spread = np.zeros(states.shape[1], np.float32), np.ones(states.shape[1], np.float32)
    if source.standardise:
        centre = states.mean(axis=0, dtype=np.float64).astype(np.float32)
        spread = states.std(axis=0, dtype=np.float64).astype(np.float32) + 1e-3  # a column may be constant
    left = steps_left(dataset)
    columns = (states - centre) / spread, dataset.actions, scaled_rewards(dataset), (next_states - centre) / spread
    transitions = Transitions(*jax.device_put((*columns, dataset.terminations, left)))
    return Loaded(dataset, transitions, left, centre, spread)


def scaled_rewards(dataset: Dataset) -> np.ndarray:
    returns = np.add.reduceat(dataset.rewards.astype(np.float64), dataset.episode_bounds[:-1])
    return dataset.rewards * float(RETURN_SPREAD / (np.ptp(returns) or RETURN_SPREAD))
