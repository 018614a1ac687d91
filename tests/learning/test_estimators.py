import numpy as np
import pytest
from toys import fit, transitions

from stylebench.learning import loop
from stylebench.learning.estimators import Estimator, donsker_varadhan
from stylebench.learning.relabelling import label_shares


def test_the_bound_by_hand():
    assert donsker_varadhan(np.array([1.0, 3.0]), np.log([1.0, 7.0])) == pytest.approx(2 - np.log(4))


@pytest.mark.parametrize("kind", ["mine", "sigmoid", "softmax"])
def test_recovers_a_known_distribution(kind):
    rng = np.random.default_rng(0)
    state, action = rng.uniform(-1, 1, (2, 20_000, 1))
    odds = np.exp(np.hstack([2 * state, 2 * action - 1, 0 * state + 0.5, 0 * state - np.inf]))  # the last never occurs
    truth = odds / odds.sum(1, keepdims=True)
    labels = (rng.random((len(truth), 1)) > truth.cumsum(1)).sum(1).astype(np.int8)
    data, inputs = transitions(state, action), {"labels": labels, "shares": label_shares(labels, 4)}
    estimator = Estimator(kind=kind, steps=1500, hidden=(32, 32), labels=4, batch_size=512, learning_rate=1e-3)
    [trained] = fit(estimator, data, inputs)
    chi = np.asarray(loop.export(estimator, trained, data, inputs)["table"])
    assert np.abs(chi - truth)[:, :3].mean() < 0.03
    assert not chi[:, 3].any()
