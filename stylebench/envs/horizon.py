"""How long an episode may be, in the policy's own steps."""

import functools
import math
from contextlib import closing
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from stylebench.code.seeding import seeded
from stylebench.envs.actions import actions_in
from stylebench.envs.environment import make_env
from stylebench.trajectory import Trajectory

USUAL_STEPS = 1000  # without a time limit
PROBED_STEPS = 8


def episode_steps(spec: EnvSpec) -> int:
    if not spec.max_episode_steps:
        return USUAL_STEPS
    return math.ceil(spec.max_episode_steps / inner_steps(spec))


def lost_steps(trajectory: Trajectory, spec: EnvSpec) -> int:
    """Those that its termination cut off."""
    return max(0, episode_steps(spec) - len(trajectory)) if trajectory.terminated else 0


def inner_steps(spec: EnvSpec) -> float:
    """How many steps the time limit counts for each of the policy's. A wrapper may repeat an action."""
    return _probed(spec.to_json()) if spec.additional_wrappers else 1


def live_episode_steps(env: Any, steps: int) -> int:
    """The same as `episode_steps`, for an environment that has just run so many."""
    limit = _time_limit(env)
    if limit is None:
        return USUAL_STEPS if env.spec else 0
    inner = math.ceil(limit._elapsed_steps / steps)  # noqa: SLF001
    return math.ceil(limit._max_episode_steps / inner)  # noqa: SLF001


@functools.cache
def _probed(spec: str) -> float:
    """By playing a few steps. One that ends the episode may be cut short, and counts only if it is alone."""
    with seeded(0), closing(make_env(EnvSpec.from_json(spec), max_episode_steps=10**9)) as env:
        env.reset(seed=0)
        limit = _time_limit(env)
        counts = [limit._elapsed_steps]  # noqa: SLF001
        for action in actions_in(env.action_space).still(PROBED_STEPS):
            ended = any(env.step(action)[2:4])
            if not ended or len(counts) == 1:
                counts.append(limit._elapsed_steps)  # noqa: SLF001
            if ended:
                break
    return (counts[-1] - counts[0]) / (len(counts) - 1) or 1


def _time_limit(env: Any) -> Any:
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.TimeLimit):
            return env
        env = env.env
    return None
