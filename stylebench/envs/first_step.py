"""An episode of an environment, as a rollout plays it. Run as a module, it tries the spec that is its argument."""

import sys
from contextlib import closing

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.code.seeding import seeded
from stylebench.envs.environment import find_environment, make_env
from stylebench.envs.horizon import episode_steps
from stylebench.envs.rollout import actions_of, make_batch, roll_out
from stylebench.errors import StylebenchError
from stylebench.trajectory import Trajectory

MOST_STEPS = 1000


def try_out(spec: EnvSpec) -> None:
    with closing(make_env(spec)) as env:
        shape = env.observation_space.shape
    try:
        first, second = _episode(spec), _episode(spec)
    except Exception as error:  # of anyone's code
        raise StylebenchError(f"its first reset and step failed ({type(error).__name__}: {error}).") from error
    if first.observations.shape[1:] != shape:
        raise StylebenchError(f"it gives observations of shape {first.observations[0].shape}, not its space's {shape}.")
    if not (np.isfinite(first.observations[:2]).all() and np.isfinite(first.rewards[0])):
        raise StylebenchError("its first step gives an observation or a reward that is not finite.")
    pairs = (first.observations, second.observations), (first.rewards, second.rewards)
    if not all(np.array_equal(*pair, equal_nan=True) for pair in pairs):
        raise StylebenchError(
            "one seed gave it two different episodes, so no score could be repeated. Let it draw from "
            "`self.np_random`, after `super().reset(seed=seed)`."
        )


def _episode(spec: EnvSpec) -> Trajectory:
    still = actions_of(spec).still(1)
    steps = 1 if find_environment(spec).id else min(episode_steps(spec), MOST_STEPS)  # a member answers for its seeds
    with seeded(0):
        return roll_out(make_batch(spec, [0]), lambda *_: still, steps)[0]


if __name__ == "__main__":
    try:
        try_out(EnvSpec.from_json(sys.argv[1]))
    except StylebenchError as error:
        sys.exit(" ".join(str(error).split()))
