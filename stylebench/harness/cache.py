"""The stage cache: a folder for each key, with a result once it is done and a checkpoint until then."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from stylebench.errors import StylebenchError
from stylebench.files import cache_root
from stylebench.tensors import DamagedFile, load_tensors

# Only these are ever cleared: STYLEBENCH_CACHE may point at a folder that holds other things.
PARTS = {
    "stages": "critics, estimators, policies and rollouts",
    "datasets": "flat copies of the Minari datasets",
    "labels": "labels of your own criteria",
    "slurm": "job scripts and logs",
    "archetypes": "SAC checkpoints",
}


def result_path(key: str) -> Path:
    return cache_root() / "stages" / key / "result.safetensors"


def checkpoint_path(key: str) -> Path:
    return result_path(key).with_name("checkpoint.safetensors")


def read_header(path: Path) -> dict[str, Any] | None:
    """None for a file that is missing or damaged, which is then made again."""
    try:
        return load_tensors(path, names=())[1]
    except DamagedFile:
        return None


def is_done(key: str) -> bool:
    return read_header(result_path(key)) is not None


def read_array(key: str, name: str) -> np.ndarray:
    return load_tensors(result_path(key), [name])[0][name]


@contextmanager
def locked(keys: Iterable[str]) -> Iterator[None]:
    """Be the only process that runs these stages."""
    with ExitStack() as locks:
        for key in sorted(keys):  # one order for everyone, so no two wait on each other
            folder = result_path(key).parent
            folder.mkdir(parents=True, exist_ok=True)
            locks.enter_context(FileLock(folder / "lock"))
            for draft in folder.glob(".*.draft.*"):  # of a process that was killed
                draft.unlink()
        yield


def usage(part: str) -> tuple[int, int]:
    """Entries and bytes."""
    folder = cache_root() / part
    entries = [path for path in folder.glob("*") if path.suffix != ".lock"]
    return len(entries), sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def stage_headers() -> Iterator[tuple[str, dict[str, Any], bool]]:
    """The key and header of each cached stage, and whether it is done."""
    for folder in sorted((cache_root() / "stages").glob("*")):
        if header := read_header(result_path(folder.name)) or read_header(checkpoint_path(folder.name)):
            yield folder.name, header, is_done(folder.name)


def clear(parts: Iterable[str]) -> None:
    for lock in (cache_root() / "stages").glob("*/lock"):
        try:
            with FileLock(lock, timeout=0):
                pass
        except Timeout:
            raise StylebenchError("a running command is using the cache. Clear it once that has ended.") from None
    for part in parts:
        if (cache_root() / part).exists():
            shutil.rmtree(cache_root() / part)
