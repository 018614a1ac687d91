"""Where things live on disk, and how to write them without ever leaving half a file."""

import functools
import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock, Timeout

from stylebench.errors import StylebenchError
from stylebench.progress import notice

PACKAGE = Path(__file__).parent


def shipped(folder: str) -> Path:
    """One of the four benchmark folders: inside an installed wheel, or beside a checkout's package."""
    inside = PACKAGE / "_shipped"
    return (inside if inside.is_dir() else PACKAGE.parent) / folder


def cache_root() -> Path:
    root = os.environ.get("STYLEBENCH_CACHE") or platformdirs.user_cache_dir("stylebench")
    return Path(root).expanduser().absolute()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to; it becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.draft{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def digest(value: Any) -> str:
    """A short, stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=listed).encode()).hexdigest()[:16]


@functools.cache
def source_hash() -> str:
    """Of our own code. The keys of stages hold it, so that no cache ever serves what other code computed."""
    files = sorted({*PACKAGE.rglob("*.py"), *shipped("baselines").glob("*.py")})
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def listed(value: Any) -> Any:
    """Lets JSON hold numpy's arrays and numbers."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"{value!r:.60} is a {type(value).__name__}")
    return value.tolist()


@contextmanager
def exclusive(path: Path, work: str) -> Iterator[None]:
    """Hold the lock at `path` for long work. Whoever has to wait for it is told why."""
    lock = FileLock(path)
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        notice(f"Waiting for another command that is {work}.")
        held = lock.acquire()
    with held:
        yield


def check_writable(folder: Path) -> None:
    """Before hours of work, not after. Creates nothing."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise StylebenchError(f"cannot write to {folder}: {nearest} is not a writable folder. Choose another --out.")


def check_export(path: Path) -> Path:
    """A place for a table or a picture, which must never take that of records or a policy."""
    if path.is_dir() or path.suffix.lower() in (".jsonl", ".safetensors"):
        raise StylebenchError(f"--out must name a file for the export, and {path} is a folder or is for results.")
    check_writable(path.parent)
    return path
