"""A small environment with the faults of real ones, and Minari datasets of it to spoil."""

import json

import gymnasium as gym
import minari
import numpy as np
from gymnasium.envs.registration import EnvSpec
from minari.data_collector import EpisodeBuffer
from minari.storage.datasets_root_dir import get_dataset_path

STEPS, SOURCE = 12, "mine/cart-v0"
WAY = 'labels = ["left", "right"]\nsignal = "actions[0]"\nedges = [0]'


class Cart(gym.Env):
    """It sees its place and the time, and earns its push. Its reset gives integers, and its reward has an axis."""

    def __init__(self, bonus=0, force=1, whole=False, falls_at=None, render_mode=None):
        self.falls_at = falls_at
        self.metadata, self.bonus, self.render_mode = {"render_modes": ["human"]}, bonus, render_mode
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (2,))
        self.action_space = gym.spaces.Box(-float(force), float(force), (1,), int if whole else np.float32)

    def reset(self, *, seed=None, options=None):
        self.state = np.array([0, 0])
        return self.state, {}

    def step(self, action):
        assert self.render_mode is None, "a window opened"
        self.state = self.state + np.array([action[0], 1])
        return self.state, action + self.bonus, self.state[1] == self.falls_at, False, {}


class Shifted(gym.ObservationWrapper):
    def observation(self, observation):
        return observation + 100


class RecordedShifted(Shifted, gym.utils.RecordConstructorArgs):
    def __init__(self, env):
        gym.utils.RecordConstructorArgs.__init__(self)
        Shifted.__init__(self, env)


class Unseeded(Cart):
    def reset(self, *, seed=None, options=None):
        self.state = np.array([np.random.default_rng().random(), 0])
        return self.state, {}


class PlainCart(Cart):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward.item(), *rest


class OldApi(Cart):
    def step(self, action):
        return self.state, 0.0, False, {}


def cart(limit=STEPS, kind="Cart", **kwargs):
    spec = EnvSpec("Cart-v0", f"carts:{kind}", max_episode_steps=limit, disable_env_checker=True, kwargs=kwargs)
    return gym.make(spec)


def episodes_of(env, count=4):
    rng, episodes = np.random.default_rng(0), []
    for seed in range(count):
        actions = rng.uniform(-1, 1, (STEPS, *env.action_space.shape)).astype(np.float32)
        first, _ = env.reset(seed=seed)
        states, rewards, *_ = zip(*map(env.step, actions), strict=True)
        ends = {"terminations": np.zeros(STEPS, bool), "truncations": np.arange(STEPS) == STEPS - 1}
        episodes.append({"observations": np.array([first, *states]), "actions": actions, "rewards": np.ravel(rewards)})
        episodes[-1] |= ends
    return episodes


def store(env=None, change=lambda episode: {}, spec=None, metadata=None, source=SOURCE, **options):
    """Returns the episodes as they were before `change`. `spec` and `metadata` edit what Minari wrote."""
    env = env or cart()
    episodes = episodes_of(env)
    buffers = [EpisodeBuffer(id=index, **episode | change(episode)) for index, episode in enumerate(episodes)]
    minari.create_dataset_from_buffers(source, buffers, env, data_format="hdf5", **options)
    path = get_dataset_path(source) / "data/metadata.json"
    fields = json.loads(path.read_text())
    fields["env_spec"] = json.dumps(json.loads(fields["env_spec"]) | (spec or {}))
    path.write_text(json.dumps(fields | (metadata or {})))
    return episodes


def joined(episodes, key):
    return np.concatenate([episode[key] for episode in episodes])
