"""A dataset as flat arrays, and the cache that makes loading it quick."""

import pickle
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from filelock import FileLock

from stylebench.code.fingerprint import UNKNOWN, is_of_users_code, may_be_same
from stylebench.code.pickling import Packed
from stylebench.code.reads import changes
from stylebench.code.watch import watch
from stylebench.criteria.criterion import Criterion, definition_hash, join
from stylebench.data import store
from stylebench.data.arrays import LABELS, Arrays, as_trajectory, split
from stylebench.data.cards import CriterionLike
from stylebench.data.label_noise import label_noise, with_noise
from stylebench.data.metadata import Metadata
from stylebench.data.samplers import COLUMNS, Minibatch, sample
from stylebench.envs.layout import check_layout
from stylebench.errors import StylebenchError
from stylebench.files import cache_root, digest
from stylebench.progress import bar, notice_once
from stylebench.tensors import load_cached, save_tensors
from stylebench.trajectory import Trajectory


class Dataset:
    """N transitions in E episodes. Row i of every array belongs to transition i."""

    def __init__(self, arrays: Arrays, metadata: Metadata) -> None:
        self._arrays, self.metadata = arrays, metadata
        self.name: str = metadata.card.name
        self.content_hash: str = metadata.content_hash
        self.criteria: dict[str, Criterion] = metadata.card.by_name
        discrete = arrays["actions"].ndim == 1
        self.actions: np.ndarray = arrays["actions"].astype(np.int64 if discrete else np.float32, copy=False)
        self.rewards: np.ndarray = arrays["rewards"].astype(np.float32, copy=False)
        self.terminations: np.ndarray = arrays["terminations"]
        self.truncations: np.ndarray = arrays["truncations"]
        # (E + 1,): episode e is rows episode_bounds[e] to episode_bounds[e + 1].
        self.episode_bounds: np.ndarray = np.append(0, np.cumsum(arrays["lengths"]))
        self._state_rows = np.arange(len(self)) + np.repeat(np.arange(len(arrays["lengths"])), arrays["lengths"])
        self.labels: dict[str, np.ndarray] = {name: self.stored_labels(name) for name in self.criteria}

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self):,} steps, labelled by {', '.join(self.labels)}>"

    @cached_property
    def observations(self) -> np.ndarray:
        return self._arrays["observations"].astype(np.float32, copy=False)[self._state_rows]

    @cached_property
    def next_observations(self) -> np.ndarray:
        return self._arrays["observations"].astype(np.float32, copy=False)[self._state_rows + 1]

    def episodes(self) -> Iterator[Trajectory]:
        for episode, (start, stop) in zip(split(self._arrays), pairwise(self.episode_bounds), strict=True):
            yield replace(as_trajectory(episode), labels={name: rows[start:stop] for name, rows in self.labels.items()})

    def batches(
        self, criterion: CriterionLike, size: int, *, seed: int = 0, relabel: str = "current", length: int | None = None
    ) -> Iterator[Minibatch]:
        """Endless batches of transitions, or with `length` of sequences that stay inside an episode."""
        named = isinstance(criterion, str) and criterion in self.labels
        labels = self.labels[str(criterion)] if named else labels_of(self, self.metadata.card.criterion(criterion))
        columns = {name: getattr(self, name) for name in COLUMNS}
        return sample(columns | {"labels": labels}, steps_left(self), size, seed, relabel, length)

    def stored_labels(self, name: str) -> np.ndarray:
        return self._arrays[LABELS + name][self._state_rows]


def steps_left(dataset: Dataset) -> np.ndarray:
    """For each transition, how many follow it in its episode."""
    ends = np.repeat(dataset.episode_bounds[1:], np.diff(dataset.episode_bounds))
    return (ends - 1 - np.arange(len(dataset))).astype(np.int32)


def labels_of(dataset: Dataset, criterion: Criterion) -> np.ndarray:
    """With the dataset's label noise, if the criterion is its card's."""
    if criterion.parts:
        return join(criterion.parts, [labels_of(dataset, part) for part in criterion.parts])
    metadata, definition = dataset.metadata, definition_hash(criterion)
    stored = metadata.criterion_hashes.get(criterion.name, "")
    if stored == definition and not is_of_users_code(definition):
        return dataset.stored_labels(criterion.name)
    labels = _computed_labels(dataset, criterion, definition)
    is_the_cards = criterion == metadata.card.by_name.get(criterion.name) or may_be_same(stored, definition)
    if metadata.recipe["label_noise"] and is_the_cards:
        noise = label_noise(metadata.card, np.diff(dataset.episode_bounds), metadata.recipe)
        return with_noise(labels, np.concatenate([shifts[criterion.name] for shifts in noise]), criterion)
    return labels


def _computed_labels(dataset: Dataset, criterion: Criterion, definition: str) -> np.ndarray:
    """Cached for as long as what the criterion read is unchanged."""
    check_layout(criterion, dataset.metadata.spec, dataset.name)
    path = cache_root() / "labels" / f"{digest([dataset.content_hash, definition])}.safetensors"
    cached = load_cached(path)
    if cached and "reads" in cached[1] and not changes(cached[1]["reads"], {}):
        return cached[0]["labels"]
    with watch.watching():
        labels = np.concatenate([criterion(episode) for episode in dataset.episodes()])
    if not is_of_users_code(definition):
        save_tensors(path, {"labels": labels}, {"reads": {}})
    elif UNKNOWN not in definition:
        with suppress(TypeError, pickle.PicklingError):
            watch.mention(Packed(criterion).words)
            save_tensors(path, {"labels": labels}, {"reads": watch.finish()})
    return labels


def refresh_labels(dataset: Dataset) -> None:
    """Stored labels give way to those that will judge a policy, where a criterion has changed."""
    for name, criterion in dataset.metadata.card.by_name.items():
        try:
            definition_hash(criterion)
        except StylebenchError:  # its module is not here, so it can judge nothing
            continue
        if not np.array_equal(labels := labels_of(dataset, criterion), dataset.labels[name]):
            notice_once(f"The code of {name} has changed since {dataset.name} was labelled. Using its new labels.")
            dataset.labels[name] = labels


def open_dataset(name: str) -> Dataset:
    """From the flat cache, or through Minari, with a check, if the files changed since it was made."""
    metadata = store.read_metadata(name)
    path = _flat_path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if (cached := load_cached(path)) and cached[1]["stamp"] == store.file_stamp(name):
            return Dataset(cached[0], metadata)
        with bar(f"Reading {name}") as progress:
            arrays = store.read_arrays(name, metadata, progress)
        cache_arrays(name, arrays)
    return Dataset(arrays, metadata)


def open_planned(name: str, content_hash: str) -> Dataset:
    """The one that a run was planned on."""
    if (dataset := open_dataset(name)).content_hash != content_hash:
        raise StylebenchError(f"{name} was replaced during the run. Run the command again.")
    return dataset


planned_dataset = lru_cache(maxsize=1)(open_planned)  # kept between a worker's stages, so nothing may write to it


def cache_arrays(name: str, arrays: Arrays) -> None:
    with suppress(OSError):  # without room for the cache, loading is only slower
        save_tensors(_flat_path(name), arrays, {"stamp": store.file_stamp(name)})


def _flat_path(name: str) -> Path:
    return cache_root() / "datasets" / f"{name}-{digest(str(store.folder(name).absolute()))}.safetensors"
