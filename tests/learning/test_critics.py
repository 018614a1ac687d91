"""Critics against a three-state chain that is solved exactly."""

import numpy as np
import pytest
from scipy.stats import expectile
from toys import fit, transitions

from stylebench.learning import loop
from stylebench.learning.critics import LabelHeadsCritic, StyleCritic, TaskCritic, expectile_loss

# Every (state, action) once: 0 steps left and 1 steps right. The last, right from state 2, ends the episode.
STATES, MOVES = np.repeat([0, 1, 2], 2), np.tile([0, 1], 3)
NEXT = np.clip(STATES + 2 * MOVES - 1, 0, 2)
REWARDS = np.array([0.2, 0, 0, 0, 0, 1.0])
ENDS = np.arange(6) == 5
SETTINGS = {"steps": 3000, "hidden": (32, 32), "batch_size": 512, "learning_rate": 1e-3, "discount": 0.8, "polyak": 0.1}


def chain(terminated):
    return transitions(np.eye(3)[STATES], 2 * MOVES[:, None] - 1, REWARDS, np.eye(3)[NEXT], terminated, ~ENDS)


def solve(rewards, stops, value_after_stop=0.0):
    """V and A of expectile value iteration."""
    v = np.zeros(3)
    for _ in range(60):
        q = rewards + 0.8 * np.where(stops, value_after_stop, v[NEXT])
        v = np.array([expectile(pair, 0.7) for pair in q.reshape(3, 2)])
    return v, q - v[STATES]


def test_expectile_loss_by_hand():
    assert expectile_loss(np.array([2.0, -1.0]), 0.7) == pytest.approx((0.7 * 4 + 0.3 * 1) / 2)


@pytest.mark.parametrize(
    ("bootstrap", "terminated", "stops"),
    [(True, False, False), (True, ENDS, ENDS), (False, False, ENDS)],
    ids=["a truncation bootstraps", "a termination does not", "the paper stops at every end"],
)
def test_task_critic(bootstrap, terminated, stops):
    critic, data = TaskCritic(bootstrap_truncations=bootstrap, **SETTINGS), chain(terminated)
    [state] = fit(critic, data, {})
    values, advantages = solve(REWARDS, stops)
    assert critic.value(state.learned.params, np.eye(3), None) == pytest.approx(values, abs=0.1)
    assert loop.export(critic, state, data, {})["table"][:, 0] == pytest.approx(advantages, abs=0.07)


@pytest.mark.parametrize("terminated", [False, ENDS], ids=["truncated", "terminated"])
@pytest.mark.parametrize("estimated", [False, True], ids=["ind", "estimator"])
def test_style_critic(terminated, estimated):
    labels = np.int8(STATES == 2)
    chi = np.eye(2)[labels] * 0.6 + 0.2 if estimated else np.eye(2)[labels]
    inputs = {"labels": labels, "mixture": np.float32([0, 0, 1])} | ({"chi": np.float32(chi)} if estimated else {})
    critic, data = StyleCritic(labels=2, **SETTINGS), chain(terminated)
    [state] = fit(critic, data, inputs)
    table = loop.export(critic, state, data, inputs)["table"]
    for label in (0, 1):
        values, advantages = solve(chi[:, label] - 1, terminated, value_after_stop=-5)
        assert critic.value(state.learned.params, np.eye(3), np.full(3, label)) == pytest.approx(values, abs=0.15)
        assert table[:, label] == pytest.approx(advantages, abs=0.12)


@pytest.mark.parametrize("terminated", [False, ENDS], ids=["truncated", "terminated"])
def test_label_heads_find_the_same_advantages(terminated):
    labels = np.int8(STATES == 2)
    inputs = {"labels": labels, "shares": np.float32([2 / 3, 1 / 3])}
    critic, data = LabelHeadsCritic(labels=2, **SETTINGS), chain(terminated)
    table = loop.export(critic, *fit(critic, data, inputs), data, inputs)["table"]
    for label in (0, 1):
        assert table[:, label] == pytest.approx(solve((labels == label) - 1, terminated, -5)[1], abs=0.12)
