import numpy as np
import pytest
from toys import random_bits

from stylebench.learning.relabelling import Mixture, label_odds
from stylebench.learning.sampling import relabel

LENGTHS = [4, 1, 2, 5]
STEPS_LEFT = np.concatenate([np.arange(length)[::-1] for length in LENGTHS]).astype(np.int32)
ROWS = np.repeat(np.arange(12), 4000)
MIXTURES = [Mixture(current=1), Mixture(future=1), Mixture(random=1), Mixture(0.2, 0.5, 0.3)]


def slow_odds(mixture, labels):
    odds, first = np.zeros((12, labels.max() + 1)), 0
    for length in LENGTHS:
        for row in range(first, first + length):
            later = range(row + 1, first + length) or [row]
            for share, sources in zip(mixture, ([row], later, range(12)), strict=True):
                for source in sources:
                    odds[row, labels[source]] += share / len(sources)
        first += length
    return odds


def test_a_future_label_never_crosses_an_episodes_end():
    episode = np.repeat(np.arange(4), LENGTHS)
    sources = np.asarray(relabel(random_bits(2, len(ROWS)), Mixture(future=1), ROWS, np.arange(12), STEPS_LEFT))
    assert (episode[sources] == episode[ROWS]).all()
    assert ((sources > ROWS) == (STEPS_LEFT[ROWS] > 0)).all()


@pytest.mark.parametrize("mixture", MIXTURES, ids=str)
def test_draws_and_exact_odds_match_a_plain_loop(mixture):
    labels = np.int8([0, 1, 1, 2, 0, 2, 1, 0, 0, 2, 0, 1])
    expected = slow_odds(mixture, labels)
    assert label_odds(mixture, labels, STEPS_LEFT, 3) == pytest.approx(expected, abs=1e-6)
    drawn = np.asarray(relabel(random_bits(2, len(ROWS)), mixture, ROWS, labels, STEPS_LEFT))
    assert np.eye(3)[drawn].reshape(12, -1, 3).mean(1) == pytest.approx(expected, abs=0.03)
