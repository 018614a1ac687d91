"""A toy member of each kind, as another package would write it."""

from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import jax
import jax.numpy as jnp
import minari
import numpy as np

import stylebench
from stylebench.learning.learner import Learner
from stylebench.methods.method import BaseMethod
from stylebench.methods.settings import BaseSettings, Steps
from stylebench.methods.training import Training

END = 5  # of the rail, where the cart falls off


class RailEnv(gym.Env):
    observation_space, action_space = gym.spaces.Box(-np.inf, np.inf, (1,)), gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.x, {}

    def step(self, action):
        self.x = self.x + action / 8
        return self.x, float(action[0]), bool(self.x[0] > END), False, {}


class RailBatch(stylebench.Batch):
    abilities = frozenset(["start"])

    def __init__(self, seeds):
        self.observations = np.array([RailEnv().reset(seed=int(seed))[0] for seed in seeds])

    def step(self, actions):
        self.observations = self.observations + actions / 8
        return actions[:, 0], self.observations[:, 0] > END, False

    def start(self, observations):
        self.observations = observations


class Rail(stylebench.Environment):
    id = "Rail-v0"

    def batch(self, spec, seeds, endless=False):
        return RailBatch(seeds)


rail = Rail()
gym.register(Rail.id, "members:RailEnv", max_episode_steps=120)


def install(entry_points):
    """In the current folder, which must be on the import path."""
    Path("plugin-1.dist-info").mkdir()
    Path("plugin-1.dist-info/METADATA").write_text("Name: plugin\nVersion: 1\n")
    Path("plugin-1.dist-info/entry_points.txt").write_text(entry_points)


def collect(env, episodes=5, name="mine/random-v0"):
    env = minari.DataCollector(env)
    env.action_space.seed(0)
    for seed in range(episodes):
        env.reset(seed=seed)
        while not any(env.step(env.action_space.sample())[2:4]):
            pass
    return env.create_dataset(name, author="Ada")


@dataclass(frozen=True, kw_only=True)
class Means(Learner):
    """Each label's mean action, with no loss and no optimiser."""

    labels: int

    def init(self, rng, data, inputs):
        return np.zeros((self.labels, data.actions.shape[1]), np.float32), np.zeros((self.labels, 1), np.float32)

    def update(self, state, key, data, inputs):
        row = jax.random.randint(key, (), 0, len(data.actions))
        label, (sums, counts) = inputs["labels"][row], state
        return (sums.at[label].add(data.actions[row]), counts.at[label].add(1)), {"seen": jnp.sum(counts)}

    def export(self, state, data, inputs):
        return {"means": state[0] / state[1]}


class MeansStage(Training):
    def inputs(self, data):
        return {"labels": self.labels}


class MeansSettings(BaseSettings):
    draws: Steps = 300


class MeanAction(BaseMethod):
    model = MeansSettings

    def stage(self, trial):
        learner = Means(steps=trial.run.settings["draws"], labels=len(trial.task.criterion.labels))
        return MeansStage.of(trial, "means", learner, trial.task.source, labelled=True)

    def load(self, trial):
        means = trial.trained.folder.arrays()["means"]
        return lambda observations, labels: means[labels]


def _stall(episodes, steps):
    episodes.disturb = lambda actions, step: -actions if step < steps else actions


mean_action = MeanAction()
stall = stylebench.Protocol(name="stall", function=_stall, parameters={"steps": 30})
