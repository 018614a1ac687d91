"""Decoupled policy optimisation: one network plans the next state, and an inverse model finds the action."""

from stylebench.methods.state_only.dpo import Dpo
from stylebench.methods.state_only.method import StateOnly
from stylebench.methods.state_only.settings import DpoSettings

algorithm = StateOnly(learner=Dpo, model=DpoSettings, passes=32, revision=1)
