"""Choosing demonstrations. A learner gets only their states."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import fmean
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.criteria.criterion import Criterion, definition_hash, label_index
from stylebench.data.cards import DatasetCard, has_failed
from stylebench.data.dataset import Dataset, labels_of
from stylebench.data.foreign.minari_dataset import ForeignDataset
from stylebench.data.names import shipped_variant
from stylebench.envs.environment import environment_hash, find_environment, make_env
from stylebench.envs.horizon import episode_steps
from stylebench.errors import StylebenchError
from stylebench.files import digest
from stylebench.generation.demonstrators import Demonstrator
from stylebench.generation.generate import load_dataset

Count = int | Literal["all"]


@dataclass(frozen=True, eq=False)
class Demonstrations:
    source: str  # a dataset's or a demonstrator's name, or a Minari id
    spec: EnvSpec
    episodes: list[np.ndarray]  # each (T + 1, observation size)
    criterion: Criterion | None = None  # with `label`, only for scoring
    label: int = 0
    card: DatasetCard | None = None
    mean_return: float | None = None  # of a shipped demonstrator's episodes, only for tables

    @property
    def can_fall(self) -> bool:
        return self.card is not None and self.card.can_fall(self.spec)

    @property
    def terminations(self) -> str | None:
        return self.card.terminations if self.card else "failure"

    @property
    def has_goal(self) -> bool:
        return self.card is not None and self.card.has_goal

    @property
    def criterion_name(self) -> str | None:
        return self.criterion.name if self.criterion else None

    @property
    def label_name(self) -> str | None:
        return self.criterion.labels[self.label] if self.criterion else None

    @cached_property
    def criterion_hash(self) -> str | None:
        return definition_hash(self.criterion) if self.criterion else None

    @cached_property
    def environment_code(self) -> list[str]:
        return environment_hash(self.spec)

    @cached_property
    def context_hash(self) -> str | None:
        """Of a user's environment, and of what a user's dataset says of its terminations."""
        context: list[Any] = list(self.environment_code)
        if self.criterion and not shipped_variant(self.source):
            context.append(self.can_fall)
        return digest(context) if context else None

    @cached_property
    def content_hash(self) -> str:
        hasher = hashlib.sha256(self.spec.to_json().encode())
        for states in self.episodes:
            hasher.update(str(states.shape).encode() + states.tobytes())
        return hasher.hexdigest()

    def check(self, least_steps: int) -> None:
        for number, states in enumerate(self.episodes):
            if len(states) <= least_steps:
                raise StylebenchError(
                    f"demonstration {number} of {self.source} is too short: it has {len(states)} states, and "
                    f"multi_step={least_steps} needs {least_steps + 1}."
                )


def best_of_label(dataset: str, chosen: Criterion, label: str | int, count: Count) -> Demonstrations:
    """The episodes that would score best on the label, so a fall counts against one. Of equals, the first."""
    wanted = label_index(label, chosen.labels, chosen.prompts)
    data = load_dataset(dataset)
    _check_continuous(data)
    bounds, spec = data.episode_bounds, _imitated_in(data.metadata.spec)
    fell = [has_failed(episode, data.metadata.card.terminations) for episode in data.episodes()]
    steps = np.where(fell, np.maximum(np.diff(bounds), episode_steps(spec)), np.diff(bounds))
    shares = np.add.reduceat(labels_of(data, chosen) == wanted, bounds[:-1], dtype=np.int64) / steps
    showing = int(np.count_nonzero(shares))
    count = max(showing, 1) if count == "all" else count
    if showing < count:
        style = f"the {chosen.name} label {chosen.labels[wanted]!r}"
        few = f"only {showing} episodes of {dataset} show {style}, not {count}. Lower --demos."
        raise StylebenchError(few if showing else f"no episode of {dataset} shows {style}. Choose another.")
    best = set(np.argsort(-shares, kind="stable")[:count])
    states = [episode.observations.astype(np.float32) for row, episode in enumerate(data.episodes()) if row in best]
    return Demonstrations(dataset, spec, states, chosen, wanted, data.metadata.card)


def planned(card: DatasetCard, criterion: Criterion, label: str | int, count: Count) -> Demonstrations:
    """A stand-in, for the dry run of a dataset that is not generated."""
    spec = gym.spec(card.environment)
    states = np.zeros((episode_steps(spec) + 1, *make_env(spec).observation_space.shape), np.float32)
    return Demonstrations(card.name, spec, [states], criterion, label_index(label, criterion.labels, criterion.prompts))


def shown_by(demonstrator: Demonstrator, count: Count) -> Demonstrations:
    if count == "all":
        raise StylebenchError(f"{demonstrator.name} makes as many episodes as you ask for. Give demos a number.")
    episodes = demonstrator.episodes(count)
    states = [episode.observations.astype(np.float32) for episode in episodes]
    earned = round(fmean(episode.total_reward for episode in episodes), 4)
    return Demonstrations(demonstrator.name, gym.spec(demonstrator.environment), states, mean_return=earned)


def first_of_minari(source: ForeignDataset, count: Count) -> Demonstrations:
    states, spec = source.states(_available(count, source.episodes, source.id))
    return Demonstrations(source.id, _imitated_in(spec), [rows.astype(np.float32) for rows in states])


def first_of_dataset(name: str, count: Count) -> Demonstrations:
    data = load_dataset(name)
    _check_continuous(data)
    episodes = islice(data.episodes(), _available(count, data.metadata.total_episodes, name))
    states = [episode.observations.astype(np.float32) for episode in episodes]
    return Demonstrations(name, _imitated_in(data.metadata.spec), states, card=data.metadata.card)


def _available(count: Count, episodes: int, source: str) -> int:
    if count != "all" and episodes < count:
        raise StylebenchError(f"{source} has only {episodes} episodes, not {count}. Lower --demos.")
    return episodes if count == "all" else count


def _check_continuous(data: Dataset) -> None:
    if data.actions.ndim == 1:
        raise StylebenchError(f"the imitators need continuous actions, and those of {data.name} are discrete.")


def _imitated_in(spec: EnvSpec) -> EnvSpec:
    return find_environment(spec).for_imitation(spec)
