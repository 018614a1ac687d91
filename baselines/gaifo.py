"""Adversarial imitation from observation: SAC, rewarded for transitions that pass for demonstrated ones."""

from stylebench.methods.state_only.gaifo import Gaifo
from stylebench.methods.state_only.method import StateOnly
from stylebench.methods.state_only.settings import GaifoSettings

algorithm = StateOnly(learner=Gaifo, model=GaifoSettings, passes=20, revision=1)
