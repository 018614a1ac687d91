"""The floating-point operations in a stage's matrix products and the size of its result, for estimates."""

from itertools import pairwise

from stylebench.learning.critics import Critic, LabelHeadsCritic
from stylebench.learning.estimators import Estimator
from stylebench.learning.guided import GuidedRegression
from stylebench.learning.learner import GradientLearner


def pass_flops(*widths: int) -> int:
    """Of one sample's way through a network whose layers have these widths."""
    return sum(2 * rows * columns for rows, columns in pairwise(widths))


def step_flops(learner: GradientLearner, observation_size: int, action_size: int) -> float:
    """Of one update. Training a network costs three passes, less the gradient of the data."""
    state = observation_size + learner.mlp().labels

    def training(inputs: int, outputs: int = 1) -> int:
        return 3 * _pass(learner, inputs, outputs) - 2 * inputs * learner.hidden[0]

    if isinstance(learner, Critic):
        q, v = state + action_size, state
        per_sample = 2 * (training(q) + _pass(learner, q)) + training(v) + _pass(learner, v)
    elif isinstance(learner, Estimator):
        mine = learner.kind == "mine"
        per_sample = 2 * training(state + action_size) if mine else training(observation_size + action_size)
    else:
        per_sample = training(state, action_size)
    if isinstance(learner, GuidedRegression):  # through two frozen networks, there and back
        per_sample += 4 * _pass(learner.critic, observation_size + action_size)
    return per_sample * learner.batch_size


def table_flops(learner: GradientLearner, observation_size: int, action_size: int, samples: int) -> float:
    """Of the table that a critic or an estimator leaves."""
    columns = 1 if isinstance(learner, LabelHeadsCritic) else max(learner.labels, 1)
    if isinstance(learner, Estimator):
        passes = columns if learner.kind == "mine" else 1
    else:
        passes = 3 * columns if isinstance(learner, Critic) else 0
    return passes * samples * _pass(learner, observation_size + action_size + learner.labels)


def result_bytes(learner: GradientLearner, observation_size: int, action_size: int, samples: int) -> int:
    """Of its float32 weights and table. A pass takes two operations for each weight."""
    network = 2 * _pass(learner, observation_size + action_size)
    table = 4 * samples * max(learner.labels, 1)
    if isinstance(learner, Critic):
        return table + 2 * network
    return table if isinstance(learner, Estimator) else network


def _pass(learner: GradientLearner, inputs: int, outputs: int = 1) -> int:
    return pass_flops(inputs, *learner.hidden, outputs)
