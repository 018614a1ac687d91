"""Whether what was made for one environment reads in another what it was made to read."""

import copy
import functools
from collections.abc import Callable
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.code.seeding import seeded
from stylebench.criteria.columns import MissingInfo
from stylebench.criteria.criterion import Criterion
from stylebench.envs.batch import played
from stylebench.envs.environment import Environment, environments, find_environment, make_env
from stylebench.envs.rollout import actions_of, make_batch, roll_out
from stylebench.errors import StylebenchError
from stylebench.trajectory import Trajectory

EPISODES, STEPS = 8, 30

Twins = list[tuple[Trajectory, Trajectory] | None]


def check_layout(criterion: Criterion, spec: EnvSpec, dataset: str) -> None:
    """It must give the same values for some episodes as `spec` reports them and as its own environment would."""
    _check(criterion, spec, lambda member: _twins_of_spec(member, spec.to_json()), f"{dataset}, which is from ")
    reads_infos(criterion, spec)


def reads_infos(criterion: Criterion, spec: EnvSpec) -> bool:
    """Whether its rollouts must keep the environment's infos. It raises if they lack one that it reads."""
    if criterion.parts:
        return any(reads_infos(part, spec) for part in criterion.parts)
    if member_of(criterion) or criterion.is_learned:
        return False
    if not _lacking(criterion, _short_episode(spec.to_json(), infos=False)):
        return False
    if error := _lacking(criterion, _short_episode(spec.to_json(), infos=True)):
        raise StylebenchError(f"{criterion.name} could not judge a policy in {spec.id}: {error}")
    return True


def _lacking(criterion: Criterion, episode: Trajectory) -> MissingInfo | None:
    try:
        criterion(episode)
    except StylebenchError as error:  # any other fault shows on the data, with a better message
        return error if isinstance(error, MissingInfo) else None
    return None


@functools.cache
def _short_episode(env_spec: str, infos: bool) -> Trajectory:
    spec = EnvSpec.from_json(env_spec)
    still = actions_of(spec).still(1)
    with seeded(0):
        return roll_out(make_batch(spec, [0], infos=infos), lambda *_: still, STEPS)[0]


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
        return np.allclose(_observed(one, actions), _observed(other, actions), atol=1e-4)


def _observed(env: Any, actions: np.ndarray) -> np.ndarray:
    with seeded(0):
        return played(env, actions).observations


def describe_spec(spec: EnvSpec) -> str:
    changes = [f"{key}={value!r}" for key, value in spec.kwargs.items()]
    for wrapper in spec.additional_wrappers:
        changes.append(f"{wrapper.name}({wrapper.kwargs})" if wrapper.kwargs else wrapper.name)
    return f"{spec.id} with {', '.join(changes)}" if changes else spec.id


def _check(criterion: Criterion, spec: EnvSpec | None, twins: Callable[[Environment], Twins], source: str) -> None:
    for part in criterion.parts or [criterion]:
        learned_in = part.parameters["environment"] if part.is_learned else None
        if learned_in and spec and not behave_alike(own := EnvSpec.from_json(learned_in), spec):
            raise StylebenchError(
                f"the criterion {part.name} was learned on the observations of {describe_spec(own)}, "
                f"and would misread {source}{describe_spec(spec)}."
            )
        member = member_of(part)
        if member is None or (spec and find_environment(spec) is member):
            continue
        if all(_agrees(part, pair) for pair in twins(member)):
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
        is_flat = bool(env.observation_space.shape)
        return [member.plain_twin(env, _some_actions(env), seed) if is_flat else None for seed in range(EPISODES)]


def _some_actions(env: Any) -> np.ndarray:
    env.action_space.seed(0)
    return np.array([env.action_space.sample() for _ in range(STEPS)])


def _agrees(criterion: Criterion, twins: tuple[Trajectory, Trajectory] | None) -> bool:
    try:
        given, right = (criterion.resolved(each, **criterion.parameters) for each in twins or ())
    except (ValueError, IndexError):  # no twins, or too few columns
        return False
    return np.allclose(given, right, atol=1e-4)
