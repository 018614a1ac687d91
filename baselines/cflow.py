"""Label-conditioned behaviour cloning by flow matching, which can keep several modes apart."""

from stylebench.methods.flow.method import ConditionedFlow

algorithm = ConditionedFlow(revision=1)
