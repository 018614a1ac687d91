import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from stylebench.envs.circle2d import environment, simulator
from stylebench.envs.rollout import make_batch, roll_out


def after(state, action, **options):
    env = gym.make(environment.id, **options)
    env.reset(options={"state": state})
    return env.step(np.float32(action))[:2]


def test_passes_gymnasiums_checks():
    env = gym.make(environment.id, render_mode="rgb_array")
    check_env(env.unwrapped)
    env.reset(seed=0)
    assert len(np.unique(env.render().reshape(-1, 3), axis=0)) > 2


def test_turns_and_then_moves():
    observation, reward = after((0, -3, 0), (0.5, 1))
    assert observation == pytest.approx([0, 0, math.pi / 2] + [0, -3, 0] * 3, abs=1e-6)
    assert reward == pytest.approx(1)


def test_clips_actions_and_positions_and_wraps_the_heading():
    assert after((49, 0, 0), (0, 7))[0][:3] == pytest.approx([50, 0, 0])
    assert after((0, 0, 3), (0.1, -7))[0][:3] == pytest.approx([-0.49257, -0.08586, -2.96903], abs=1e-5)


def test_both_rewards():
    assert after((9.5, 5, 0), (0, -1))[1] == pytest.approx(math.exp(-25 / 50))
    assert after((9.5, 5, 0), (0, -1), reward="distance")[1] == pytest.approx(-5)


def test_the_batch_equals_the_environment_until_it_is_truncated():
    actions = np.random.default_rng(0).uniform(-1, 1, (1000, 2, 2)).astype(np.float32)
    _, episode = roll_out(make_batch(gym.spec(environment.id), [3, 4]), lambda _, t: actions[t], 1000)
    env = gym.make(environment.id)
    assert (env.reset(seed=4)[0] == episode.observations[0]).all()
    for t in range(1000):
        observation, *rest, _ = env.step(actions[t, 1])
        assert (observation == episode.observations[t + 1]).all()
        assert rest == [episode.rewards[t], False, t == 999]


@pytest.mark.parametrize("options", [{"state": (60, 0, 0)}, {"state": (0, 0)}, {"start": (0, 0, 0)}])
def test_refuses_a_bad_reset(options):
    with pytest.raises(ValueError, match="state"):
        gym.make(environment.id).reset(options=options)


def test_features_by_hand():
    observation = simulator.start(np.array([1.0, 2.0, 3.0]))
    for turn in (0.25, -0.5):  # the first crosses π
        observation, _ = simulator.step(observation, np.array([turn, 0]))
    heading = 3 - np.pi / 4
    expected = [*observation[:2], np.sin(heading), np.cos(heading), -np.pi / 2, np.pi / 4]
    assert environment.features.function(observation) == pytest.approx(expected, abs=1e-5)
