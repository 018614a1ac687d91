import gymnasium as gym
import numpy as np
import pytest

from stylebench.envs.rollout import make_batch, roll_out
from stylebench.envs.walker2d import environment as walker
from stylebench.envs.walker2d import signals


@pytest.mark.parametrize("endless", [False, True])
def test_the_batch_equals_gymnasium_step_for_step_through_falls(endless):
    actions = np.random.default_rng(0).uniform(-1, 1, (150, 4, 6)).astype(np.float32)
    episodes = roll_out(make_batch(gym.spec(walker.id), range(4), endless), lambda _, t: actions[t], 150)
    env = gym.make(walker.id)
    for seed, episode in enumerate(episodes):
        first, _ = env.reset(seed=seed)
        observations, rewards, fallen, _, infos = zip(*map(env.step, episode.actions), strict=True)
        assert (episode.observations == [first, *observations]).all()
        assert abs(episode.observations[:, 8:]).max() == 10  # so the clipping was met
        np.testing.assert_allclose(episode.rewards, rewards, atol=1e-6)
        np.testing.assert_allclose(signals.speed(episode), [abs(info["x_velocity"]) for info in infos], atol=1e-6)
        assert (len(episode), episode.terminated) == ((150, False) if endless else (fallen.index(True) + 1, True))
