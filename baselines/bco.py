"""Behaviour cloning from observation: it clones the actions that an inverse model infers from demonstrated states."""

from stylebench.methods.state_only.bco import Bco
from stylebench.methods.state_only.method import StateOnly
from stylebench.methods.state_only.settings import BcoSettings

algorithm = StateOnly(learner=Bco, model=BcoSettings, passes=7, revision=1)
