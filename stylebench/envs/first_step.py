"""A few steps of an environment, as a rollout takes them. Run as a module, it tries the spec that is its argument."""

import sys
from contextlib import closing

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.code.seeding import seeded
from stylebench.envs.environment import make_env
from stylebench.envs.rollout import actions_of, make_batch, roll_out
from stylebench.errors import StylebenchError
from stylebench.trajectory import Trajectory

STEPS = 5


def try_out(spec: EnvSpec) -> None:
    with closing(make_env(spec)) as env:
        shape = env.observation_space.shape
    try:
        first, second = _episode(spec), _episode(spec)
    except Exception as error:  # of anyone's code
        raise StylebenchError(f"its first reset and step failed ({type(error).__name__}: {error}).") from error
    if first.observations.shape[1:] != shape:
        raise StylebenchError(f"it gives observations of shape {first.observations[0].shape}, not its space's {shape}.")
    if not (np.isfinite(first.observations).all() and np.isfinite(first.rewards).all()):
        raise StylebenchError("its first step gives an observation or a reward that is not finite.")
    if not (np.array_equal(first.observations, second.observations) and np.array_equal(first.rewards, second.rewards)):
        raise StylebenchError(
            "one seed gave it two different episodes, so no score could be repeated. Let it draw from "
            "`self.np_random`, after `super().reset(seed=seed)`."
        )


def _episode(spec: EnvSpec) -> Trajectory:
    still = actions_of(spec).still(1)
    with seeded(0):
        return roll_out(make_batch(spec, [0]), lambda *_: still, STEPS)[0]


if __name__ == "__main__":
    try:
        try_out(EnvSpec.from_json(sys.argv[1]))
    except StylebenchError as error:
        sys.exit(" ".join(str(error).split()))
