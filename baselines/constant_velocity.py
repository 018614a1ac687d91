"""A scripted driver that never brakes, speeds up or steers."""

import numpy as np

from stylebench.envs.driving import environment
from stylebench.methods.reference import Reference

algorithm = Reference(
    policy=lambda trial: lambda observations, labels: np.zeros((len(observations), 2)),
    where=lambda card, criterion: card.environment == environment.id,
    revision=1,
)
