"""Prompts and labels for online code."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from stylebench.criteria.criterion import label_index, percent
from stylebench.data.cards import CriterionLike, load_criterion
from stylebench.envs.rollout import lost_steps
from stylebench.trajectory import Trajectory


class StyleWrapper(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Observations become `{"observation": ..., "prompt": label}`, and infos gain the labels.

    `info["label"]` judges the newest step by the episode so far. A window that is centred also looks ahead,
    so the last info holds `labels` and `alignment`, which are what the benchmark would count. It takes a
    termination for a fall; where that is a success, read `alignment_while_up`.
    """

    def __init__(self, env: gym.Env, criterion: CriterionLike, prompt: int | str | None = None) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, criterion=criterion, prompt=prompt)
        gym.Wrapper.__init__(self, env)
        self._criterion = load_criterion(criterion)
        prompts = gym.spaces.Discrete(len(self._criterion.labels))
        self.observation_space = gym.spaces.Dict(observation=env.observation_space, prompt=prompts)
        self._drawn = prompt is None  # anew for every episode, until one is set
        self._prompt = self._criterion.prompts[0] if prompt is None else self._index(prompt)

    @property
    def prompt(self) -> str:
        """The label that is asked for. Set it at any step, by name or number."""
        return self._criterion.labels[self._prompt]

    @prompt.setter
    def prompt(self, label: int | str) -> None:
        self._prompt, self._drawn = self._index(label), False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if self._drawn:
            self._prompt = int(self.np_random.choice(self._criterion.prompts))
        self._observations = [np.array(observation)]
        self._steps: list[tuple[np.ndarray, float, int]] = []
        return self._observe(observation), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._observations.append(np.array(observation))
        self._steps.append((np.array(action), float(reward), self._prompt))
        actions, rewards, prompts = map(np.array, zip(*self._steps, strict=True))
        episode = Trajectory(np.array(self._observations), actions, rewards, terminated)
        labels = self._criterion(episode)
        info = info | {"label": int(labels[-1]), "aligned": bool(labels[-1] == self._prompt)}
        if terminated or truncated:
            aligned, lost = labels == prompts, lost_steps(episode, self.env.spec) if self.env.spec else 0
            info |= {"labels": labels, "alignment": percent(aligned, lost), "alignment_while_up": percent(aligned)}
        return self._observe(observation), reward, terminated, truncated, info

    def _observe(self, observation: Any) -> dict[str, Any]:
        return {"observation": observation, "prompt": np.int64(self._prompt)}

    def _index(self, label: int | str) -> int:
        return label_index(label, self._criterion.labels, self._criterion.prompts)
