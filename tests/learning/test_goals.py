"""Reaching a goal is never a loss, and putting it off gains nothing."""

from types import SimpleNamespace

import numpy as np
import pytest

from stylebench.learning.critics import style_backup
from stylebench.methods.loading import towards_the_goal
from stylebench.methods.model_based.dynamics import Step
from stylebench.methods.model_based.imagination import Imagination
from stylebench.methods.model_based.stages import reward_range


def test_an_arrival_beats_waiting_in_style():
    values = style_backup(np.ones(2), np.array([-3.0, -3.0]), np.array([True, False]), 0.9, goal=True)
    assert values.tolist() == pytest.approx([-0.3, -3])  # waiting for ever is worth -0.3 / (1 - 0.9)


@pytest.mark.parametrize(
    ("rewards", "shifted"), [([2, 1, 10], [0, -1, 8]), ([2, 1, 1], [0, -1, 0]), ([-1, -1, -1], [-1, -1, 0])]
)
def test_no_step_earns_more_than_an_arrival(rewards, shifted):
    assert towards_the_goal(np.array(rewards), np.array([False, False, True]))[0].tolist() == shifted


def test_an_imagined_arrival_beats_any_other_future():
    step = Step(None, None, None, None, ends=np.array([1, 0]))
    worth = Imagination.onward(SimpleNamespace(discount=0.5, goal=True), step, np.array([-1, 0.8]))
    assert worth.tolist() == pytest.approx([0.5, 0.4])


def test_a_sparse_reward_has_a_range():
    assert reward_range(np.r_[np.zeros(999), 5], [0.01, 0.99]).tolist() == [0, 5]
