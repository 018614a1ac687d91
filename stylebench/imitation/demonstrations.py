"""Choosing demonstrations. Only their states leave this file."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.criteria.criterion import Criterion, label_index
from stylebench.data.dataset import labels_of
from stylebench.data.foreign import open_minari, read_episodes
from stylebench.envs.rollout import make_env
from stylebench.errors import StylebenchError
from stylebench.generation.generate import load_dataset
from stylebench.harness.records import task_title
from stylebench.harness.request import CriterionLike, find_pairs


@dataclass(frozen=True, eq=False)
class Demonstrations:
    source: str  # a dataset's name, or a Minari id
    spec: EnvSpec
    episodes: list[np.ndarray]  # each (T + 1, observation size)
    criterion: Criterion | None = None  # with `label`, only for scoring
    label: int = 0

    @property
    def criterion_name(self) -> str | None:
        return self.criterion.name if self.criterion else None

    @property
    def label_name(self) -> str | None:
        return self.criterion.labels[self.label] if self.criterion else None

    @property
    def title(self) -> str:
        return task_title(self.source, self.criterion_name, self.label_name)

    @cached_property
    def content_hash(self) -> str:
        hasher = hashlib.sha256(self.spec.to_json().encode())
        for states in self.episodes:
            hasher.update(str(states.shape).encode() + states.tobytes())
        return hasher.hexdigest()

    def check(self, least_steps: int) -> None:
        shape = make_env(self.spec).observation_space.shape
        for number, states in enumerate(self.episodes):
            which = f"demonstration {number} of {self.source}"
            if states.shape[1:] != shape:
                raise StylebenchError(
                    f"{which} has states of shape {states.shape[1:]}, but {self.spec.id} has {shape}."
                )
            if len(states) <= least_steps:
                raise StylebenchError(
                    f"{which} is too short: it has {len(states)} states, and multi_step={least_steps} "
                    f"needs {least_steps + 1}."
                )
            if not np.isfinite(states).all():
                raise StylebenchError(f"{which} holds states that are not finite.")


def find_demonstrator(
    dataset: str | None, criterion: CriterionLike | None, label: str | int | None, minari_id: str | None
) -> tuple[str, Callable[[int], Demonstrations]]:
    """Its environment, and a function that takes so many of its episodes. Nothing is generated until that is called."""
    if minari_id is None and dataset is not None and criterion is not None and label is not None:
        [(card, _)] = find_pairs([dataset], [criterion])
        return card.environment, partial(best_of_label, dataset, criterion, label)
    if minari_id is None or (dataset, criterion, label) != (None, None, None):
        raise StylebenchError("give --dataset, --criterion and --label, or else --demos-from alone.")
    spec = open_minari(minari_id).env_spec
    assert spec
    return spec.id, partial(first_of_minari, minari_id)


def best_of_label(dataset: str, criterion: CriterionLike, label: str | int, count: int) -> Demonstrations:
    """The episodes with the largest share of the label; of equals, the first."""
    [(card, [chosen])] = find_pairs([dataset], [criterion])
    wanted = label_index(label, chosen.labels, chosen.prompts)
    data = load_dataset(card.name)
    bounds = data.episode_bounds
    shares = np.add.reduceat(labels_of(data, chosen) == wanted, bounds[:-1], dtype=np.int64) / np.diff(bounds)
    if (showing := np.count_nonzero(shares)) < count:
        style = f"the {chosen.name} label {chosen.labels[wanted]!r}"
        few = f"only {showing} episodes of {card.name} show {style}, not {count}. Lower --demos."
        raise StylebenchError(few if showing else f"no episode of {card.name} shows {style}. Choose another.")
    best = set(np.argsort(-shares, kind="stable")[:count])
    states = [episode.observations.astype(np.float32) for row, episode in enumerate(data.episodes()) if row in best]
    return Demonstrations(card.name, data._metadata.spec, states, chosen, wanted)


def first_of_minari(minari_id: str, count: int) -> Demonstrations:
    source = open_minari(minari_id)
    assert source.env_spec
    if source.total_episodes < count:
        raise StylebenchError(f"{minari_id} has only {source.total_episodes} episodes, not {count}. Lower --demos.")
    states = [episode["observations"].astype(np.float32) for episode in read_episodes(source, count)]
    return Demonstrations(minari_id, source.env_spec, states)
