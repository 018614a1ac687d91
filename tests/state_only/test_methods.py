import math
from dataclasses import replace

import gymnasium as gym
import jax
import numpy as np
import pytest

from stylebench.envs.circle2d import environment, simulator
from stylebench.envs.rollout import make_batch, roll_out
from stylebench.learning import loop
from stylebench.methods.catalogue import shipped_algorithms
from stylebench.methods.source import Scale
from stylebench.methods.state_only.learner import Drawn, step_between
from stylebench.methods.state_only.replay import Replay


def method(name, **settings):
    method = shipped_algorithms("imitate")[name]
    return method.make_learner(method.resolve(name, "smoke", (), settings))


def fit(learner, replay, inputs):
    data, inputs = jax.device_put(replay.transitions), inputs | {"filled": np.int32(replay.filled)}
    *_, (_, states, _) = loop.train(learner, data, [loop.initial_state(learner, 0, data, inputs)], [inputs])
    return loop.unstack(states)[0].learned.params


def demonstrated(states, ahead=1):
    states = np.asarray(states, np.float32)
    spread = np.ones(states.shape[1], np.float32)
    return {"demonstrated": states, "starts": np.arange(len(states) - ahead), "step_spread": spread}


def test_the_inverse_model_recovers_the_inverse_dynamics_of_circle2d():
    rng, see = np.random.default_rng(0), environment.features.function
    batch = make_batch(gym.spec(environment.id), range(401))
    *episodes, unseen = roll_out(batch, lambda states, _: rng.uniform(-0.9, 0.9, (len(states), 2)), 15)
    scale, replay = Scale.of(np.concatenate([see(each.observations) for each in episodes]), True), Replay(6000, 6, 2)
    for episode in episodes:
        replay.add(scale(see(episode.observations)), episode.actions)
    inputs = demonstrated(replay.stored[0]) | {"step_spread": (replay.stored[2] - replay.stored[0]).std(axis=0)}
    dpo = replace(method("dpo", hidden=[64, 64], batch_size=128, decay=True, rounds=60), pretraining=True)
    states = scale(see(unseen.observations))
    found = dpo.inverse(fit(dpo, replay, inputs), states[:-1], step_between(states[:-1], states[1:], inputs))
    moves = np.diff(unseen.observations[:, :3], axis=0)
    known = np.stack([simulator.wrap(moves[:, 2]) / np.pi, (np.hypot(*moves[:, :2].T) - 0.5) / 1.25 - 1], axis=1)
    assert found == pytest.approx(known, abs=0.1)


def on_a_line():
    """Where s' = s + a."""
    rng, replay = np.random.default_rng(0), Replay(1000, 1, 1)
    for state, action in rng.uniform([-2, -1], [2, 1], (1000, 2)):
        replay.add(np.array([[state], [state + action]]), np.array([[action]]))
    return replay


@pytest.mark.parametrize("name", ["bco", "gaifo", "dpo"])
def test_each_method_finds_the_action_behind_demonstrated_steps(name):
    learner = method(name, rounds=30, discount=0, temperature=0.02, gradient_penalty=0.1, decay=True)
    params = fit(learner, on_a_line(), demonstrated(np.arange(-2, 2.6, 0.5)[:, None]))
    assert learner.act(params, np.float32([[-1], [0], [1]]), None)[0] == pytest.approx(np.full((3, 1), 0.5), abs=0.12)


@pytest.mark.parametrize(("noise", "action"), [(0, 0.5), (0.4, 0.5 * math.tanh(0.25))])
def test_with_noise_bco_learns_the_mean_action_of_the_states_nearby(noise, action):
    """From ±0.2 the demonstrations step by ±0.5, so the posterior mean at s is 0.5 tanh(0.2 s / σ²)."""
    bco = method("bco", rounds=30, decay=True, cloning_noise=noise)
    params = fit(bco, on_a_line(), demonstrated([[-0.2], [-0.7], [0.2], [0.7]]) | {"starts": np.array([0, 2])})
    assert bco.act(params, np.float32([[-0.2], [0.2]]), None)[0][:, 0] == pytest.approx([-action, action], abs=0.06)


def test_rewards_by_hand():
    logits = np.array([0, math.log(3)])  # D is 1/2 and 3/4
    assert method("gaifo").reward(logits) == pytest.approx(np.log([1 / 2, 3 / 4]))
    assert method("gaifo", stay_alive=True).reward(logits) == pytest.approx(np.log([2, 4]))


@pytest.mark.parametrize(("ahead", "loss"), [(1, 1), (2, 1 + 4), (3, 1 + 4 + 9)])
def test_the_multi_step_loss_by_hand(ahead, loss):
    """h steps by 1 where the demonstration steps by 2, so it falls 1, 2 and 3 behind."""
    dpo, inputs = method("dpo", multi_step=ahead), demonstrated([[0], [2], [4], [6]], ahead)
    params = jax.tree.map(np.zeros_like, dpo.init_policy(np.random.default_rng(0), 1, 1))
    params["predictor"]["output"]["bias"] += 1
    params["predictor"]["log_std"] -= 99
    drawn = Drawn(None, np.zeros(100, int), np.zeros(2, np.uint32))
    assert dpo.predictor_loss(params, inputs, drawn) == pytest.approx(loss, rel=0.01)


def test_which_networks_each_of_dpos_losses_trains():
    dpo, replay, inputs = method("dpo", lambda_cycle=1), Replay(2, 1, 1), demonstrated([[0.5], [2], [1]])
    replay.add(np.array([[1], [2], [4]]), np.array([[0.3], [0.6]]))
    state = loop.initial_state(dpo, 0, replay.transitions, inputs)
    rest = (
        state.learned.target,
        jax.device_put(replay.transitions),
        jax.device_put(inputs),
        Drawn(*[np.arange(2)] * 2, state.key),
    )
    gradients = jax.jit(jax.jacrev(lambda params: dpo.loss(params, *rest)[1]))(state.learned.params)
    trained = {
        loss: {name for name, tree in by_network.items() if any(leaf.any() for leaf in jax.tree.leaves(tree))}
        for loss, by_network in jax.device_get(gradients).items()
    }
    own = {name: {name} for name in ("q", "discriminator", "predictor", "inverse", "forward")}
    assert trained == own | {"actor": {"predictor"}, "cycle": {"predictor"}}


def test_the_buffer_keeps_the_latest_steps():
    replay = Replay(3, 1, 1)
    for first in (0, 10):
        replay.add(first + np.arange(3)[:, None], first + np.arange(2)[:, None])
    assert sorted(np.hstack(replay.stored).tolist()) == [[1, 1, 2], [10, 10, 11], [11, 11, 12]]


def test_training_ignores_termination():
    def lengths(endless):
        batch = make_batch(gym.spec("InvertedPendulum-v5"), [0], endless)
        return len(roll_out(batch, lambda states, _: np.full((1, 1), 3.0), 50)[0])

    assert lengths(endless=False) < lengths(endless=True) == 50
