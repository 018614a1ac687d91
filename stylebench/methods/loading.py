"""A dataset as the compiled loop sees it: scaled, and resident on the device."""

import functools
from typing import NamedTuple

import jax
import numpy as np

from stylebench.data.cards import has_failed
from stylebench.data.dataset import Dataset, planned_dataset, steps_left
from stylebench.envs.environment import find_features
from stylebench.envs.rollout import actions_of
from stylebench.learning.learner import Params
from stylebench.learning.sampling import Transitions
from stylebench.methods.source import Scale, Source

RETURN_SPREAD = 1000  # between the worst and the best episode, once rewards are scaled


class Loaded(NamedTuple):
    dataset: Dataset
    transitions: Transitions
    steps_left: np.ndarray
    states: Scale
    actions: Scale
    reward_scale: float
    reward_shift: float

    def in_own_units(self, policy: Params) -> Params:
        """A network's layers as `Policy` takes them. The output layer takes in the scale of the actions."""
        last, mean, std = policy["output"], self.actions.mean, self.actions.std
        output = {"kernel": last["kernel"] * std, "bias": last["bias"] * std + mean}
        return policy | {"output": output} | self.states.stored()


@functools.lru_cache(maxsize=1)
def load(source: Source) -> Loaded:
    dataset = planned_dataset(source.dataset, source.content_hash)
    states, next_states = dataset.observations, dataset.next_observations
    if source.features and (features := find_features(dataset.metadata.card.environment, source.observation_size)):
        states, next_states = features.function(states), features.function(next_states)
    actions = actions_of(source.spec).encoded(dataset.actions) if source.discrete else dataset.actions
    scale = Scale.of(states, source.standardise).without_constants()
    action_scale = Scale.of(actions, source.features and not source.discrete)
    rewards, shift = towards_the_goal(dataset.rewards, dataset.terminations) if source.goal else (dataset.rewards, 0)
    left, factor = steps_left(dataset), reward_scale(dataset)
    columns = scale(states), action_scale(actions), rewards * factor, scale(next_states)
    transitions = Transitions(*jax.device_put((*columns, ends_of(dataset), left)))
    return Loaded(dataset, transitions, left, scale, action_scale, factor, shift)


def ends_of(dataset: Dataset) -> np.ndarray:
    """Where an episode can end either way, only a failure is final. A success is like running out of time."""
    if dataset.metadata.card.terminations != "either":
        return dataset.terminations
    failures = [has_failed(episode, "either") for episode in dataset.episodes()]
    return dataset.terminations & np.repeat(failures, np.diff(dataset.episode_bounds))


def towards_the_goal(rewards: np.ndarray, arrivals: np.ndarray) -> tuple[np.ndarray, float]:
    """Rewards with which no other step earns more than 0, and no arrival less, so that putting it off gains nothing."""
    shift = float(rewards[~arrivals].max(initial=0))
    return np.where(arrivals, np.maximum(rewards - shift, 0), rewards - shift), shift


def reward_scale(dataset: Dataset) -> float:
    """The paper's spread is 1 for each step of an episode. The way to a goal is shorter, and so is its spread."""
    returns = np.add.reduceat(dataset.rewards.astype(np.float64), dataset.episode_bounds[:-1])
    spread = len(dataset) / len(returns) if dataset.metadata.card.has_goal else RETURN_SPREAD
    return float(spread / (np.ptp(returns) or spread))
