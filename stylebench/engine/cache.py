"""The stage cache: a folder for each key, with a result once it is done and a checkpoint until then."""

import functools
import math
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from stylebench.code.journal import reads_so_far
from stylebench.code.reads import Reads
from stylebench.code.watch import watch
from stylebench.errors import StylebenchError
from stylebench.files import cache_root, exclusive
from stylebench.tensors import load_cached, load_tensors, save_tensors

# Only these are ever cleared: STYLEBENCH_CACHE may point at a folder that holds other things.
PARTS = {
    "stages": "critics, estimators, policies and rollouts",
    "datasets": "flat copies of the Minari datasets",
    "labels": "labels of your own criteria",
    "outputs": "notes on the files that your own code wrote",
    "slurm": "job scripts and logs",
    "archetypes": "SAC checkpoints",
}
CHECKPOINT_SECONDS = float(os.environ.get("STYLEBENCH_CHECKPOINT_SECONDS", 15))

Arrays = dict[str, np.ndarray]
Header = dict[str, Any]


class Folder:
    """A stage's own. A file that is damaged counts as missing, and is made again."""

    def __init__(self, key: str, title: str = "") -> None:
        self.path, self._title, self._saved = cache_root() / "stages" / key, title, time.perf_counter()
        self._result, self._checkpoint = self.path / "result.safetensors", self.path / "checkpoint.safetensors"
        self.journal = self.path / "reads.jsonl"  # only a stage that runs users' code has one

    @property
    def done(self) -> bool:
        """Each version of the file is read whole once, to check it."""
        try:
            status = self._result.stat()
        except FileNotFoundError:
            return False
        return _is_sound(self._result, status.st_ino, status.st_ctime_ns)

    @property
    def header(self) -> Header:
        """Of the result, or else of the checkpoint; empty before either."""
        return (load_cached(self._result, ()) or load_cached(self._checkpoint, ()) or ({}, {}))[1]

    @property
    def checkpoint_due(self) -> bool:
        return time.perf_counter() - self._saved > CHECKPOINT_SECONDS

    @property
    def reads(self) -> Reads:
        """What users' code read to make the result, or so far."""
        return self.header.get("reads", {}) if self.done else reads_so_far(self.journal)

    @property
    def finished_at(self) -> float:
        """Infinite until it is done."""
        return self._result.stat().st_mtime if self.done else math.inf

    def arrays(self, *names: str) -> Arrays:
        """Of the result: all, or only these."""
        return load_tensors(self._result, names or None, old=False)[0]

    def resume(self) -> tuple[list[np.ndarray], Header] | None:
        saved = load_cached(self._checkpoint, None)
        return saved and ([saved[0][str(index)] for index in range(len(saved[0]))], saved[1])

    def checkpoint(self, arrays: Iterable[np.ndarray], progress: float, header: Header) -> None:
        numbered = {str(index): array for index, array in enumerate(arrays)}
        save_tensors(self._checkpoint, numbered, header | {"title": self._title, "progress": progress})
        self._saved = time.perf_counter()

    def finish(self, arrays: Arrays, header: Header) -> None:
        if self.journal.exists():
            header = header | {"reads": watch.finish(self.journal)}
        save_tensors(self._result, arrays, header | {"title": self._title})
        self._checkpoint.unlink(missing_ok=True)

    def empty(self) -> None:
        """Call it under `locked`."""
        for path in self.path.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name != "lock":
                path.unlink()


@functools.cache
def _is_sound(path: Path, *version: int) -> bool:
    return load_cached(path) is not None


@contextmanager
def locked(keys: Iterable[str]) -> Iterator[None]:
    """Be the only process that runs these stages."""
    with ExitStack() as locks:
        for key in sorted(keys):  # one order for everyone, so no two wait on each other
            folder = Folder(key).path
            folder.mkdir(parents=True, exist_ok=True)
            locks.enter_context(exclusive(folder / "lock", "running the same stage"))
            for draft in folder.glob(".*.draft.*"):  # of a process that was killed
                draft.unlink()
        yield


def usage(part: str) -> tuple[int, int]:
    """Entries and bytes."""
    folder = cache_root() / part
    entries = [path for path in folder.glob("*") if path.suffix != ".lock"]
    return len(entries), sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def stage_folders() -> list[Folder]:
    return [folder for path in (cache_root() / "stages").glob("*") if (folder := Folder(path.name)).header]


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
