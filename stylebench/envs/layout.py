"""Whether a criterion that belongs to one environment reads in another what it was written to read."""

import functools
from contextlib import closing

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.criteria.criterion import Criterion
from stylebench.envs.environment import Environment, environments, find_environment, make_env
from stylebench.errors import StylebenchError
from stylebench.trajectory import Trajectory

STEPS = 30


def check_layout(criterion: Criterion, spec: EnvSpec, dataset: str) -> None:
    """It must give the same values for one episode as `spec` reports it and as its own environment would."""
    module = getattr(criterion.resolved, "__module__", None)
    member = next((each for each in environments().values() if each.signals == module), None)
    if member is None:
        return
    if find_environment(spec) is not member and not _agrees(criterion, _twins(member, spec.to_json())):
        changes = [f"{key}={value!r}" for key, value in spec.kwargs.items()]
        changes += [wrapper.name for wrapper in spec.additional_wrappers]
        raise StylebenchError(
            f"the criterion {criterion.name} expects the layout of {member.id}'s observations, actions and rewards, "
            f"and would misread {dataset}, which is from {spec.id}{' with ' if changes else ''}{', '.join(changes)}. "
            'Write a card for this layout, such as one with signal = "observations[1]".'
        )


@functools.cache
def _twins(member: Environment, spec: str) -> tuple[Trajectory, Trajectory] | None:
    with closing(make_env(EnvSpec.from_json(spec))) as env:
        env.action_space.seed(0)
        return member.plain_twin(env, np.array([env.action_space.sample() for _ in range(STEPS)]))


def _agrees(criterion: Criterion, twins: tuple[Trajectory, Trajectory] | None) -> bool:
    try:
        given, right = (criterion.resolved(each, **criterion.parameters) for each in twins or ())
    except (ValueError, IndexError):  # no twins, or too few columns
        return False
    return np.allclose(given, right, atol=1e-4)
