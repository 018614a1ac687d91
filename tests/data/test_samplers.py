from itertools import islice

import numpy as np
import pytest
from user import CIRCLES

import stylebench
from stylebench.data.samplers import sample

# Two episodes, with the labels 0 0 1 2 and 1 1. An observation is its row.
LABELS, STEPS_LEFT = np.array([0, 0, 1, 2, 1, 1]), np.array([3, 2, 1, 0, 1, 0])
CURRENT = np.eye(3)[LABELS]
FUTURE = np.array([[1 / 3, 1 / 3, 1 / 3], [0, 0.5, 0.5], [0, 0, 1], [0, 0, 1], [0, 1, 0], [0, 1, 0]])
RANDOM = np.tile([2 / 6, 3 / 6, 1 / 6], (6, 1))


def first(size, relabel="current", length=None):
    return next(sample({"observations": np.arange(6), "labels": LABELS}, STEPS_LEFT, size, 0, relabel, length))


@pytest.mark.parametrize(
    ("relabel", "odds"),
    [
        ("current", CURRENT),
        ("future", FUTURE),
        ("random", RANDOM),
        ("current:0.2+future:0.3+random:0.5", 0.2 * CURRENT + 0.3 * FUTURE + 0.5 * RANDOM),
    ],
)
def test_prompts_have_their_exact_probabilities(relabel, odds):
    batch, shares = first(300_000, relabel), np.zeros((6, 3))
    np.add.at(shares, (batch.observations, batch.prompts), 6 / 300_000)
    np.testing.assert_allclose(shares, odds, atol=0.012)
    assert (shares[odds == 0] == 0).all()
    assert (batch.labels == LABELS[batch.observations]).all()


def test_no_sequence_crosses_an_episodes_end():
    batch = first(200, length=3)
    sequences = {tuple(rows[mask].tolist()) for rows, mask in zip(batch.observations, batch.mask, strict=True)}
    assert sequences == {(0, 1, 2), (1, 2, 3), (2, 3), (3,), (4, 5), (5,)}
    assert not batch.observations[~batch.mask].any()


def test_a_datasets_batches_are_its_transitions_and_follow_the_seed():
    dataset = stylebench.load_dataset(CIRCLES)
    one, same, other = (list(islice(dataset.batches("speed", 8, seed=seed), 2)) for seed in (1, np.int64(1), 2))
    np.testing.assert_equal(one, same)
    assert (one[0].rewards != other[0].rewards).any()
    assert (one[0].rewards != one[1].rewards).any()
    rows = [np.flatnonzero((dataset.observations == state).all(axis=1)).item() for state in one[0].observations]
    for name in ("actions", "rewards", "next_observations", "terminations"):
        assert (one[0][name] == getattr(dataset, name)[rows]).all()
    assert (one[0].prompts == dataset.labels["speed"][rows]).all()
    with pytest.raises(stylebench.StylebenchError, match="futur"):
        dataset.batches("speed", 8, relabel="futur")
