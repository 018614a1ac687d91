"""The floor: uniformly random actions, whatever the prompt."""

import numpy as np

from stylebench.envs.rollout import actions_of
from stylebench.methods.reference import Reference


def uniform(trial):
    actions, rng = actions_of(trial.task.source.spec), np.random.default_rng(trial.run.seed)
    return lambda states, _: actions.random(rng, len(states))


algorithm = Reference(policy=uniform, revision=1)
