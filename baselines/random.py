"""The floor: uniformly random actions, whatever the prompt."""

import numpy as np

from stylebench.envs.environment import make_env
from stylebench.methods.reference import Reference


def uniform(trial):
    space, rng = make_env(trial.task.source.spec).action_space, np.random.default_rng(trial.run.seed)
    return lambda states, _: rng.uniform(space.low, space.high, (len(states), *space.shape))


algorithm = Reference(policy=uniform, revision=1)
