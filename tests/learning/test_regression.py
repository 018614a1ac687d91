import math
from dataclasses import dataclass

import numpy as np
import pytest
from toys import fit, random_bits, transitions

from stylebench.learning.critics import StyleCritic
from stylebench.learning.guided import GuidedRegression
from stylebench.learning.networks import Mlp, gaussian_log_likelihood
from stylebench.learning.regression import Regression, regression_inputs
from stylebench.learning.weights import balanced, capped_exp, gate, standard_scores

# One state, three actions, two labels.
ACTIONS = np.array([[-1.0], [0.0], [1.0]])
WEIGHTS = np.array([[3.0, 0.0], [0.0, 0.0], [1.0, 4.0]])


def test_gate_by_hand():
    first, second = np.array([0, math.log(3), -math.log(3), -1000]), np.array([2, 4, 4, 5])
    assert gate(first, second) == pytest.approx([1, math.log(3) + 3, -math.log(3) + 1, -1000])


def test_the_cap_comes_before_the_exponential():
    with np.errstate(over="raise"):
        assert capped_exp(np.float32([0, 1, 1e6]), 100) == pytest.approx([1, math.e, 100])


def test_log_likelihood_by_hand_with_a_clipped_std():
    found = gaussian_log_likelihood(np.array([[1.0, 0.0]]), np.zeros((1, 2)), np.array([0.0, -9.0]))
    assert found == pytest.approx([-0.5 + 5 - math.log(2 * math.pi)])


def test_fresh_weights_are_orthogonal():
    params = Mlp((8, 8), outputs=2).init_params(np.random.default_rng(0), 3)
    wide, tall = params["layer0"]["kernel"], params["output"]["kernel"]
    assert wide @ wide.T == pytest.approx(2 * np.eye(3), abs=1e-5)
    assert tall.T @ tall == pytest.approx(np.eye(2), abs=1e-5)


@pytest.mark.parametrize("draw_by_weight", [False, True])
def test_the_policy_is_the_weighted_mean(draw_by_weight):
    data, inputs = transitions(np.ones((3, 1)), ACTIONS), regression_inputs(WEIGHTS)
    learner = Regression(steps=1000, hidden=(16,), labels=2, learning_rate=1e-2, draw_by_weight=draw_by_weight)
    [state] = fit(learner, data, inputs)
    means = learner.network(data).run(state.learned.params["mean"], np.ones((2, 1)), np.arange(2))
    assert means[:, 0] == pytest.approx([-0.5, 1], abs=0.03)
    assert np.exp(state.learned.params["log_std"]) == pytest.approx([math.sqrt(3 / 8)], abs=0.03)


def test_drawing_by_weight_skips_what_weighs_nothing():
    learner = Regression(steps=1, labels=2, batch_size=20_000, draw_by_weight=True)
    rows, labels, _ = learner.draw(random_bits(3, 20_000), transitions(ACTIONS, ACTIONS), regression_inputs(WEIGHTS))
    shares = np.bincount(2 * rows + labels, minlength=6).reshape(3, 2) / 20_000
    assert shares == pytest.approx(WEIGHTS / 8, abs=0.01)
    assert not shares[WEIGHTS == 0].any()


def test_normalising_by_hand():
    assert standard_scores(np.array([[1, 5], [5, 5]])) == pytest.approx(np.array([[-1, 0], [1, 0]]))
    assert balanced(np.array([[1, 0, 0], [3, 8, 0]])) == pytest.approx(np.array([[0.25, 0, 0], [0.75, 1, 0]]))


@dataclass(frozen=True, kw_only=True)
class Slopes(StyleCritic):
    def q_pair(self, params, batch, label):
        return [batch.actions[:, 0], batch.actions[:, 0] + 1]


def test_a_q_gradient_moves_the_mean_by_half_its_gain_and_stops_where_the_data_does():
    data = transitions(np.ones((3, 1)), ACTIONS)
    guidance = {"critic": {}, "gains": np.float32([0.6, 5]), "action_range": np.float32([[-1], [1]])}
    settings = {"steps": 1000, "hidden": (16,), "labels": 2, "learning_rate": 1e-2}
    learner = GuidedRegression(critic=Slopes(steps=1), **settings)
    [state] = fit(learner, data, regression_inputs(WEIGHTS) | guidance)
    means = learner.network(data).run(state.learned.params["mean"], np.ones((2, 1)), np.arange(2))
    assert means[:, 0] == pytest.approx([-0.5 + 0.3, 1], abs=0.06)
