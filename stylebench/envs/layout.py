"""Whether what was made for one environment reads in another what it was made to read."""

import copy
import functools
from collections.abc import Callable
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.criteria.criterion import Criterion
from stylebench.envs.batch import played
from stylebench.envs.environment import Environment, environments, find_environment, make_env
from stylebench.errors import StylebenchError
from stylebench.trajectory import Trajectory

STEPS = 30

Twins = tuple[Trajectory, Trajectory] | None


def check_layout(criterion: Criterion, spec: EnvSpec, dataset: str) -> None:
    """It must give the same values for one episode as `spec` reports it and as its own environment would."""
    _check(criterion, spec, lambda member: _twins_of_spec(member, spec.to_json()), f"{dataset}, which is from ")


def check_live_layout(criterion: Criterion, env: gym.Env) -> None:
    """The same, on a copy of an environment that may have no spec."""
    _check(criterion, env.spec, lambda member: _twins(member, copy.deepcopy(env)), "")


def member_of(criterion: Criterion) -> Environment | None:
    """The one whose signals it reads."""
    module = getattr(criterion.resolved, "__module__", None)
    return next((each for each in environments().values() if each.signals == module), None)


def behave_alike(first: EnvSpec, second: EnvSpec) -> bool:
    """Whether the same actions lead to the same observations in both."""
    if (first.entry_point, describe_spec(first)) == (second.entry_point, describe_spec(second)):
        return True
    with closing(make_env(first)) as one, closing(make_env(second)) as other:
        if one.action_space != other.action_space or one.observation_space.shape != other.observation_space.shape:
            return False
        actions = _some_actions(one)
        return np.allclose(played(one, actions).observations, played(other, actions).observations, atol=1e-4)


def describe_spec(spec: EnvSpec) -> str:
    changes = [f"{key}={value!r}" for key, value in spec.kwargs.items()]
    for wrapper in spec.additional_wrappers:
        changes.append(f"{wrapper.name}({wrapper.kwargs})" if wrapper.kwargs else wrapper.name)
    return f"{spec.id} with {', '.join(changes)}" if changes else spec.id


def _check(criterion: Criterion, spec: EnvSpec | None, twins: Callable[[Environment], Twins], source: str) -> None:
    for part in criterion.parts or [criterion]:
        member = member_of(part)
        if member is None or (spec and find_environment(spec) is member) or _agrees(part, twins(member)):
            continue
        raise StylebenchError(
            f"the criterion {part.name} expects the layout of {member.id}'s observations, actions and rewards, "
            f"and would misread {source}{describe_spec(spec) if spec else 'this environment'}. "
            'Write a card for this layout, such as one with signal = "observations[1]".'
        )


@functools.cache
def _twins_of_spec(member: Environment, spec: str) -> Twins:
    return _twins(member, make_env(EnvSpec.from_json(spec)))


def _twins(member: Environment, env: Any) -> Twins:
    with closing(env):
        return member.plain_twin(env, _some_actions(env)) if env.observation_space.shape else None


def _some_actions(env: Any) -> np.ndarray:
    env.action_space.seed(0)
    return np.array([env.action_space.sample() for _ in range(STEPS)])


def _agrees(criterion: Criterion, twins: Twins) -> bool:
    try:
        given, right = (criterion.resolved(each, **criterion.parameters) for each in twins or ())
    except (ValueError, IndexError):  # no twins, or too few columns
        return False
    return np.allclose(given, right, atol=1e-4)
