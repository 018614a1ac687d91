"""Bounds for an action space that has none. Stored specs name this wrapper."""

import gymnasium as gym
import numpy as np


class BoundedActions(gym.Wrapper, gym.utils.RecordConstructorArgs):
    def __init__(self, env: gym.Env, low: list[float], high: list[float]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, low=low, high=high)
        gym.Wrapper.__init__(self, env)
        self.action_space = gym.spaces.Box(np.array(low, np.float32), np.array(high, np.float32))
