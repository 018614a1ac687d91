"""Prompts and labels for online code."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from stylebench.criteria.combination import combine
from stylebench.criteria.criterion import Criterion, label_index, percent, reads_a_column
from stylebench.data.cards import CriterionLike, check_terminations, has_failed, load_criterion, parts_of
from stylebench.envs.batch import numbers_in
from stylebench.envs.environment import find_environment
from stylebench.envs.horizon import live_episode_steps
from stylebench.envs.layout import check_live_layout, member_of
from stylebench.envs.nested import NESTED, keys_of, nested_space
from stylebench.errors import check_count
from stylebench.trajectory import Trajectory


class StyleWrapper(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Observations become `{"observation": ..., "prompt": label}`, and infos gain the labels.

    `info["label"]` judges the newest step by the episode so far. A function of your own is given all of that at each
    step, or with `history` only so many of its last steps. A window that is centred also looks ahead, so the last
    info holds `labels` and `alignment`, which are what the benchmark would count. A termination is a fall, unless
    the environment or `terminations` says otherwise, as a dataset's card does.
    """

    def __init__(
        self,
        env: gym.Env,
        criterion: CriterionLike,
        prompt: int | str | None = None,
        history: int | None = None,
        terminations: str | None = None,
    ) -> None:
        options: dict[str, Any] = {"prompt": prompt, "history": history, "terminations": terminations}
        gym.utils.RecordConstructorArgs.__init__(self, criterion=criterion, **options)
        declared = env.spec and find_environment(env.spec.id).terminations
        self._terminations = check_terminations(terminations or declared or "failure")
        gym.Wrapper.__init__(self, env)
        self._nested = env.observation_space if isinstance(env.observation_space, NESTED) else None
        keys = keys_of(self._nested or nested_space(env))
        parts = [load_criterion(part).on_columns(keys) for part in parts_of(criterion)]
        self._criterion = combine(parts) if parts[1:] else parts[0]
        check_live_layout(self._criterion, gym.wrappers.FlattenObservation(env) if self._nested else env)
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
        self._first_info = numbers_in(info)
        self._infos: dict[str, _Rows] = {}
        self._observations.append(self._flat(observation))
        return self._observe(observation), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._observations.append(self._flat(observation))
        self._keep(numbers_in(info))
        self._actions.append(action)
        self._rewards.append(float(reward))
        self._prompts.append(self._prompt)
        infos = {name: rows.array for name, rows in self._infos.items()}
        episode = Trajectory(self._observations.array, self._actions.array, self._rewards.array, terminated, infos)
        if terminated or truncated:
            labels = self._criterion(episode)
            aligned = labels == self._prompts
            lost = self._lost_steps(episode)
            info = info | {"labels": labels, "alignment": percent(aligned, lost)}
            info["alignment_while_up"] = percent(aligned)
        else:
            first = max(0, len(episode) - self._history) if self._history else 0
            labels = self._criterion(episode.cut(first, len(episode)))
        info = info | {"label": int(labels[-1]), "aligned": bool(labels[-1] == self._prompt)}
        return self._observe(observation), reward, terminated, truncated, info

    def _flat(self, observation: Any) -> Any:
        return gym.spaces.flatten(self._nested, observation) if self._nested else observation

    def _keep(self, info: dict[str, np.ndarray]) -> None:
        """Those that every step has in one shape. A reset may lack them."""
        if not self._prompts:
            for name, value in info.items():
                self._infos[name] = _Rows()
                self._infos[name].append(self._first_info.get(name, value))
        for name, rows in list(self._infos.items()):
            if name in info and info[name].shape == rows.array.shape[1:]:
                rows.append(info[name])
            else:
                del self._infos[name]

    def _lost_steps(self, episode: Trajectory) -> int:
        if not has_failed(episode, self._terminations):
            return 0
        return max(0, live_episode_steps(self.env, len(episode)) - len(episode))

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
    if criterion.is_learned:
        return criterion.parameters["window"] + criterion.window
    member = member_of(criterion)
    steps = member and member.signal_steps(criterion.parameters)
    return steps + criterion.window if steps else None
