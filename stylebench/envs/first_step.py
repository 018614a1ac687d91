"""One step of an environment, as a rollout takes it. Run as a module, it tries the spec that is its argument."""

import sys
from contextlib import closing

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.envs.environment import make_env
from stylebench.envs.rollout import make_batch, roll_out
from stylebench.errors import StylebenchError


def try_out(spec: EnvSpec) -> None:
    with closing(make_env(spec)) as env:
        shape, space = env.observation_space.shape, env.action_space
    still = np.clip(0, space.low, space.high).astype(np.float32)
    try:
        [step] = roll_out(make_batch(spec, [0]), lambda *_: still[None], 1)
    except Exception as error:  # of anyone's code
        raise StylebenchError(f"its first reset and step failed ({type(error).__name__}: {error}).") from error
    if step.observations.shape[1:] != shape:
        raise StylebenchError(f"it gives observations of shape {step.observations.shape[1:]}, not its space's {shape}.")
    if not (np.isfinite(step.observations).all() and np.isfinite(step.rewards).all()):
        raise StylebenchError("its first step gives an observation or a reward that is not finite.")


if __name__ == "__main__":
    try:
        try_out(EnvSpec.from_json(sys.argv[1]))
    except StylebenchError as error:
        sys.exit(" ".join(str(error).split()))
