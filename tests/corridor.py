"""A small environment with a goal, discrete actions, nested observations and an info."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, Tuple


class Corridor(gym.Env):
    """Action 1 takes the upper lane, 2 the lower, and 3 goes on. The goal is five steps on."""

    observation_space = Dict([("place", Box(-9, 9, (2,))), ("lights", Tuple([Discrete(3), MultiBinary(2)]))])
    action_space = Discrete(3, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.y = 0
        return self.seen(), {"drift": 0}

    def step(self, action):
        drift = {1: 1, 2: -1, 3: 0}[action]
        self.x, self.y = self.x + (not drift), drift or self.y
        return self.seen(), -1.0, self.x == 5, False, {"drift": drift}

    def seen(self):
        return {"place": np.float32([self.x, self.y]), "lights": (self.x % 3, np.int8([0, 1]))}


gym.register("Corridor-v0", "corridor:Corridor", max_episode_steps=20)
