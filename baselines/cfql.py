"""Flow Q-Learning on the style reward: a one-step policy maximises Q, close to a flow that clones the data."""

from stylebench.methods.flow_q.method import ConditionedFlowQ

algorithm = ConditionedFlowQ(revision=1)
