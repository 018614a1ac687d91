"""The floor: uniformly random actions, whatever the prompt."""

import numpy as np

from stylebench.envs.environment import make_env
from stylebench.methods.reference import Reference


def uniform(cell):
    space, rng = make_env(cell.source.spec).action_space, np.random.default_rng(cell.seed)
    return lambda states, _: rng.uniform(space.low, space.high, (len(states), *space.shape))


algorithm = Reference(policy=uniform)
