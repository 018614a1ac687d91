"""Prompts and labels for online code."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from stylebench.criteria.criterion import Criterion, label_index, percent, reads_a_column
from stylebench.data.cards import CriterionLike, load_criterion
from stylebench.envs.layout import check_live_layout, member_of
from stylebench.envs.rollout import lost_steps
from stylebench.errors import check_count
from stylebench.trajectory import Trajectory


class StyleWrapper(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Observations become `{"observation": ..., "prompt": label}`, and infos gain the labels.

    `info["label"]` judges the newest step by the episode so far. A function of your own is given all of that at each
    step, or with `history` only so many of its last steps. A window that is centred also looks ahead, so the last
    info holds `labels` and `alignment`, which are what the benchmark would count. It takes a termination for a
    fall; where that is a success, read `alignment_while_up`.
    """

    def __init__(
        self, env: gym.Env, criterion: CriterionLike, prompt: int | str | None = None, history: int | None = None
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, criterion=criterion, prompt=prompt, history=history)
        gym.Wrapper.__init__(self, env)
        self._criterion = load_criterion(criterion)
        check_live_layout(self._criterion, env)
        self._history = _history(self._criterion) if history is None else check_count("history", history, 10**9)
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
        self._observations, self._actions, self._rewards = _Rows(), _Rows(), _Rows()
        self._prompts: list[int] = []
        self._observations.append(observation)
        return self._observe(observation), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._observations.append(observation)
        self._actions.append(action)
        self._rewards.append(float(reward))
        self._prompts.append(self._prompt)
        episode = Trajectory(self._observations.array, self._actions.array, self._rewards.array, terminated)
        if terminated or truncated:
            labels = self._criterion(episode)
            aligned = labels == self._prompts
            lost = lost_steps(episode, self.env.spec) if self.env.spec else 0
            info = info | {"labels": labels, "alignment": percent(aligned, lost)}
            info["alignment_while_up"] = percent(aligned)
        else:
            first = max(0, len(episode) - self._history) if self._history else 0
            labels = self._criterion(episode.cut(first, len(episode)))
        info = info | {"label": int(labels[-1]), "aligned": bool(labels[-1] == self._prompt)}
        return self._observe(observation), reward, terminated, truncated, info

    def _observe(self, observation: Any) -> dict[str, Any]:
        return {"observation": observation, "prompt": np.int64(self._prompt)}

    def _index(self, label: int | str) -> int:
        return label_index(label, self._criterion.labels, self._criterion.prompts)


class _Rows:
    """An array that grows by a row in constant time."""

    def __init__(self) -> None:
        self.array = self._room = np.zeros(0)

    def append(self, row: Any) -> None:
        row, count = np.asarray(row), len(self.array)
        if not count:
            self._room = row[None].copy()
        if count == len(self._room) or not np.can_cast(row.dtype, self._room.dtype):
            self._room = np.concatenate([self.array, self.array, row[None]])
        self._room[count] = row
        self.array = self._room[: count + 1]


def _history(criterion: Criterion) -> int | None:
    """How many of an episode's last steps settle the newest label. None if it may depend on all."""
    if criterion.parts:
        histories = list(map(_history, criterion.parts))
        return None if None in histories else max(filter(None, histories))
    if reads_a_column(criterion):
        return criterion.window
    member = member_of(criterion)
    steps = member and member.signal_steps(criterion.parameters)
    return steps + criterion.window if steps else None
