"""The Minari store: our datasets are written in a staging folder, and checked when read."""

import errno
import json
import os
import re
import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium as gym
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from minari.storage.datasets_root_dir import get_dataset_path

from stylebench.data.arrays import Arrays, content_hash, flatten, join, nest, split
from stylebench.data.metadata import FORMAT_VERSION, Metadata, checksum, datasheet, description
from stylebench.data.names import NAMESPACE
from stylebench.data.staging import drafting
from stylebench.envs.environment import requirements
from stylebench.errors import StylebenchError
from stylebench.files import write_text
from stylebench.progress import Progress
from stylebench.schema import parse

NAME = re.compile(r"[A-Za-z0-9][\w-]{0,90}-v\d+", re.ASCII)
MINARI_STAMP = "0.5.2"  # readers refuse a stamp newer than themselves, and the files are the same
BYTES_PER_STORED_ARRAY = 6000  # HDF5's overhead

Beside = Callable[[Path], None]  # writes what an environment needs into the folder of the episodes


def check_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise StylebenchError(
            f"{name!r} cannot name a dataset: use letters, digits, - and _, and end with a version, as in my-data-v0."
        )
    return name


def folder(name: str) -> Path:
    return get_dataset_path(f"{NAMESPACE}/{name}")


def exists(name: str) -> bool:
    return bool(NAME.fullmatch(name)) and folder(name).exists()


def local_names() -> list[str]:
    return sorted(path.name for path in get_dataset_path(NAMESPACE).glob("*") if exists(path.name))


def publish(arrays: Arrays, metadata: Metadata, env: gym.Env, progress: Progress, beside: Beside | None = None) -> None:
    """Write a dataset, replacing any of its name only once it is complete. Call it under `staging.locked`."""
    name = metadata.card.name
    # HDF5 can crash outright on a full disk, so look before writing.
    size = sum(rows.nbytes + BYTES_PER_STORED_ARRAY * metadata.total_episodes for rows in arrays.values())
    if shutil.disk_usage(get_dataset_path()).free < 1.5 * size:
        raise _no_room(name, f"it needs about {1.5 * size / 1e6:,.0f} MB")
    marker = get_dataset_path(NAMESPACE) / "namespace_metadata.json"
    if not marker.exists():
        write_text(marker, json.dumps({"description": "Offline RL datasets with per-step style labels."}))
    try:
        with drafting(folder(name)) as draft:
            _write(draft, arrays, metadata, env, progress)
            if beside:
                beside(draft / "data")
    except (OSError, RuntimeError) as error:
        raise _no_room(name, os.strerror(getattr(error, "errno", None) or errno.EIO)) from error


def _no_room(name: str, cause: str) -> StylebenchError:
    return StylebenchError(
        f"cannot write {name} to {get_dataset_path()} ({cause}). Nothing was changed. "
        "Free some disk space, or point MINARI_DATASETS_PATH elsewhere."
    )


def _write(draft: Path, arrays: Arrays, metadata: Metadata, env: gym.Env, progress: Progress) -> None:
    storage = MinariStorage.new(draft / "data", env.observation_space, env.action_space, data_format="hdf5")
    episodes = enumerate(split(arrays))
    while some := list(islice(episodes, 100)):
        storage.update_episodes(EpisodeBuffer(id=index, **nest(episode)) for index, episode in some)
        progress((some[-1][0] + 1) / metadata.total_episodes)
    fields = metadata.model_dump(mode="json")
    storage.update_metadata(
        fields
        | {
            "metadata_checksum": checksum(fields),
            "dataset_id": f"{NAMESPACE}/{metadata.card.name}",
            "minari_version": MINARI_STAMP,
            "description": description(metadata),
            "algorithm_name": "See the recipe in the metadata",
            "author": {"stylebench"},
            "requirements": requirements(metadata.spec),
        }
    )
    write_text(draft / "README.md", datasheet(metadata.card, metadata))


def read_metadata(name: str) -> Metadata:
    try:
        fields = dict(json.loads((folder(name) / "data" / "metadata.json").read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise _damaged(name, f"its metadata.json is unreadable: {error}", {}) from None
    version = fields.get("stylebench_format")
    if "minari_version" in fields and not fields.keys() & {"stylebench_format", "card", "metadata_checksum"}:
        raise StylebenchError(
            f"{name} has no stylebench labels. Label a copy: stylebench annotate {NAMESPACE}/{name} --criterion C"
        )
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise StylebenchError(f"{name} has format {version}, newer than this stylebench reads. Upgrade it.")
    if fields.get("metadata_checksum") != checksum(fields):
        raise _damaged(name, "its metadata was altered", fields)
    return parse(Metadata, fields, name)


def read_arrays(name: str, metadata: Metadata, progress: Progress) -> Arrays:
    """Every episode, through Minari, checked against the content hash."""
    episodes = []
    try:
        for episode in MinariStorage.read(folder(name) / "data").get_episodes(range(metadata.total_episodes)):
            episodes.append(flatten(episode))
            progress(len(episodes) / metadata.total_episodes)
        arrays = join(episodes)
    except (OSError, KeyError, ValueError, RuntimeError, AssertionError) as error:
        raise _damaged(name, f"its data is truncated or unreadable: {error}", metadata.model_dump()) from None
    if content_hash(arrays) != metadata.content_hash:
        raise _damaged(name, "its data no longer matches its content hash", metadata.model_dump())
    return arrays


def file_stamp(name: str) -> list[Any]:
    """Changes whenever the dataset's files are written."""
    stamps = []
    for path in sorted((folder(name) / "data").glob("*")):
        with suppress(FileNotFoundError):
            status = path.stat()
            stamps.append([path.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns])
    return stamps


def _damaged(name: str, cause: str, fields: dict[str, Any]) -> StylebenchError:
    command = fields.get("command") or shlex.join(["stylebench", "generate", name])
    return StylebenchError(f"{name} is damaged ({cause}). Repair it with: {command} --force")
