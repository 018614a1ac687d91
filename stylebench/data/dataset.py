"""A dataset as flat arrays, and the cache that makes loading it quick."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from filelock import FileLock

from stylebench.criteria.criterion import Criterion, definition_hash, join
from stylebench.data import store
from stylebench.data.arrays import LABELS, Arrays, as_trajectory, split
from stylebench.data.metadata import Metadata
from stylebench.files import cache_root, digest
from stylebench.progress import bar
from stylebench.tensors import DamagedFile, load_tensors, save_tensors
from stylebench.trajectory import Trajectory


class Dataset:
    """N transitions in E episodes. Row i of every array belongs to transition i."""

    def __init__(self, arrays: Arrays, metadata: Metadata) -> None:
        self._arrays, self.metadata = arrays, metadata
        self.name: str = metadata.card.name
        self.content_hash: str = metadata.content_hash
        self.criteria: dict[str, Criterion] = metadata.card.by_name
        self.actions: np.ndarray = arrays["actions"].astype(np.float32, copy=False)
        self.rewards: np.ndarray = arrays["rewards"].astype(np.float32, copy=False)
        self.terminations: np.ndarray = arrays["terminations"]
        self.truncations: np.ndarray = arrays["truncations"]
        # (E + 1,): episode e is rows episode_bounds[e] to episode_bounds[e + 1].
        self.episode_bounds: np.ndarray = np.append(0, np.cumsum(arrays["lengths"]))
        self._state_rows = np.arange(len(self)) + np.repeat(np.arange(len(arrays["lengths"])), arrays["lengths"])
        self.labels: dict[str, np.ndarray] = {name: arrays[LABELS + name][self._state_rows] for name in self.criteria}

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
        return map(as_trajectory, split(self._arrays))


def steps_left(dataset: Dataset) -> np.ndarray:
    """For each transition, how many follow it in its episode."""
    ends = np.repeat(dataset.episode_bounds[1:], np.diff(dataset.episode_bounds))
    return (ends - 1 - np.arange(len(dataset))).astype(np.int32)


def labels_of(dataset: Dataset, criterion: Criterion) -> np.ndarray:
    """The stored labels if this very criterion made them; otherwise computed once and cached."""
    if criterion.parts:
        return join(criterion.parts, [labels_of(dataset, part) for part in criterion.parts])
    definition = definition_hash(criterion)
    if dataset.metadata.criterion_hashes.get(criterion.name) == definition:
        return dataset.labels[criterion.name]
    path = cache_root() / "labels" / f"{digest([dataset.content_hash, definition])}.safetensors"
    with suppress(DamagedFile):
        return load_tensors(path)[0]["labels"]
    labels = np.concatenate([criterion(episode) for episode in dataset.episodes()])
    save_tensors(path, {"labels": labels})
    return labels


def open_dataset(name: str) -> Dataset:
    """From the flat cache, or through Minari, with a check, if the files changed since it was made."""
    metadata = store.read_metadata(name)
    path = _flat_path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        with suppress(DamagedFile):
            arrays, header = load_tensors(path)
            if header["stamp"] == store.file_stamp(name):
                return Dataset(arrays, metadata)
        with bar(f"Reading {name}") as progress:
            arrays = store.read_arrays(name, metadata, progress)
        cache_arrays(name, arrays)
    return Dataset(arrays, metadata)


def cache_arrays(name: str, arrays: Arrays) -> None:
    with suppress(OSError):  # without room for the cache, loading is only slower
        save_tensors(_flat_path(name), arrays, {"stamp": store.file_stamp(name)})


def _flat_path(name: str) -> Path:
    return cache_root() / "datasets" / f"{name}-{digest(str(store.folder(name).absolute()))}.safetensors"
