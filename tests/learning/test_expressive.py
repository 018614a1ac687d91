"""cflow, cfql and cdt on toys with known answers. Their numpy policies are what is checked, wherever they can be."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from flax.traverse_util import flatten_dict
from toys import fit, transitions

from stylebench.errors import StylebenchError
from stylebench.learning import loop
from stylebench.learning.flows import Flow
from stylebench.methods.flow.policy import FlowPolicy
from stylebench.methods.flow_q.learners import FlowQ, Teacher
from stylebench.methods.flow_q.policy import OneStepPolicy
from stylebench.methods.policy import PolicyCard
from stylebench.methods.transformer.learner import Transformer, coming_shares
from stylebench.methods.transformer.policy import TransformerPolicy

SMALL = {"hidden": (32, 32), "label_size": 4, "batch_size": 128, "learning_rate": 1e-2}
STILL = np.zeros((2000, 1))


def policy_of(kind, weights, states=1, actions=1, **more):
    names = dict.fromkeys(["algorithm", "dataset", "criterion", "env_spec"], "toy")
    card = PolicyCard(**names, seed=0, plane=None, labels=("a", "b"), prompts=[0, 1])
    units = {"centre": np.zeros(states), "spread": np.ones(states), "action_high": np.full(actions, 9)}
    arrays = flatten_dict(weights, sep="/") | units | {"action_low": -units["action_high"]} | more
    return kind({name: np.asarray(array) for name, array in arrays.items()}, card)


def trained(learner, data, inputs):
    return jax.device_get(loop.export(learner, fit(learner, data, inputs)[0], data, inputs))


def test_the_flow_recovers_both_modes_in_each_labels_shares():
    labels = np.arange(2000) % 2
    right = np.random.default_rng(0).random(2000) < np.where(labels, 0.8, 0.5)
    data = transitions(STILL, np.where(right, 0.6, -0.6)[:, None])
    weights = trained(Flow(steps=1500, labels=2, **SMALL), data, {"labels": labels})
    policy = policy_of(FlowPolicy, weights, euler_steps=[10])
    for label, share in (("a", 0.5), ("b", 0.8)):
        actions = policy(STILL, label)
        assert np.mean(abs(abs(actions) - 0.6) < 0.1) > 0.75  # a fitted Gaussian's draws would give 0.16
        assert np.mean(actions > 0) == pytest.approx(share, abs=0.07)


def test_flow_q_learning_picks_the_mode_that_earns_the_label_unless_it_is_held_close():
    labels = np.arange(2000) % 2
    data = transitions(STILL, np.where(labels, 0.6, -0.6)[:, None])
    inputs = trained(Teacher(steps=750, **SMALL), data, {}) | {
        "labels": labels,
        "action_range": np.array([[-0.6], [0.6]]),
    }
    learner = FlowQ(steps=500, labels=2, critic_hidden=(32,), discount=0.5, polyak=0.1, closeness=0.05, **SMALL)
    free, held = (policy_of(OneStepPolicy, trained(replace(learner, closeness=c), data, inputs)) for c in (0.05, 100))
    assert np.mean(free(STILL, "a") < -0.4) > 0.95
    assert np.mean(free(STILL, "b") > 0.4) > 0.95
    assert np.mean(held(STILL, "b") > 0) == pytest.approx(0.5, abs=0.07)


def test_the_coming_shares_stop_at_an_episodes_end():
    shares = coming_shares(np.array([0, 1, 1, 0, 0, 1]), np.array([3, 2, 1, 0, 1, 0]), 2, lookahead=3)
    assert shares[:, 1] == pytest.approx([2 / 3, 2 / 3, 1 / 2, 0, 1 / 2, 1])
    assert shares.sum(axis=1) == pytest.approx(1)


DT = Transformer(steps=1, labels=2, label_size=4, width=8, layers=2, heads=2, context=7, batch_size=32)


@pytest.fixture(scope="module")
def untrained():
    """Three episodes of 12 steps, and weights in which everything counts."""
    rng = np.random.default_rng(0)
    data = transitions(rng.normal(size=(36, 3)), rng.normal(size=(36, 2)), steps_left=np.tile(np.arange(12)[::-1], 3))
    return data, {name: rng.normal(0, 0.4, x.shape).astype(np.float32) for name, x in DT.init_params(rng, data).items()}


def transformer_of(weights, states=3, actions=2, share=0.75, past_actions=True):
    fixed = {"context": [DT.context], "past_actions": [past_actions], "prompted_shares": [share, share]}
    return policy_of(TransformerPolicy, weights, states, actions, **fixed)


@jax.jit
def window(weights, data, last, label=0):
    return DT.predict(weights, data, {"shares": jax.numpy.full((36, 2), 0.75)}, (last[None], label + 0 * last[None]))[
        0
    ][0]


def test_a_step_depends_on_its_context_and_on_nothing_later_or_in_another_episode(untrained):
    data, weights = untrained

    def read(last, position):
        gradients = jax.grad(
            lambda s, a: window(weights, data._replace(observations=s, actions=a), last)[position].sum(), (0, 1)
        )
        return [np.flatnonzero(abs(rows).sum(axis=1)).tolist() for rows in gradients(data.observations, data.actions)]

    assert read(np.int32(22), -1) == [[*range(16, 23)], [*range(15, 22)]]
    assert read(np.int32(15), -2) == [[12, 13, 14], [12, 13]]  # the second episode begins at row 12
    assert read(np.int32(0), -1) == [[0], []]


def test_a_cached_rollout_equals_each_whole_window_through_a_change_of_prompt(untrained):
    data, weights = untrained
    policy, states = transformer_of(weights), np.asarray(data.observations).reshape(3, 12, 3)
    prompts = np.array([[0] * 12, [0] * 9 + [1] * 3, [1] * 2 + [0] * 10])
    taken = np.stack([policy(states[:, t], prompts[:, t]) for t in range(12)], axis=1).reshape(36, 2)
    whole = [window(weights, data._replace(actions=taken), np.int32(row), prompts.flat[row])[-1] for row in range(36)]
    np.testing.assert_allclose(taken, whole, atol=1e-4)
    with pytest.raises(StylebenchError, match="reset"):
        policy(states[0, 0], "a")
    policy.reset()
    np.testing.assert_allclose([policy(state, "a") for state in states[0]], taken[:12], atol=1e-4)


def test_the_transformer_recalls_an_earlier_state_and_follows_a_high_share():
    """An action is the state of two steps ago, and a second column that tells the episode's label."""
    states, labels = np.random.default_rng(0).choice([-1.0, 1.0], (2000, 1)), np.arange(2000) // 20 % 2
    left = np.tile(np.arange(20)[::-1], 100)
    data = transitions(states, np.c_[np.roll(states, 2), labels], steps_left=left)
    learner = replace(DT, steps=500, width=16, lookahead=5, learning_rate=3e-2, past_actions=False)
    weights = trained(learner, data, {"labels": labels, "shares": coming_shares(labels, left, 2, 5)})
    policy = transformer_of(weights, states=1, share=1, past_actions=False)
    actions = np.array([policy(state, "ab"[t >= 15]) for t, state in enumerate(states[:30])])
    np.testing.assert_allclose(actions[2:], np.c_[states[:28], np.arange(2, 30) >= 15], atol=0.2)
