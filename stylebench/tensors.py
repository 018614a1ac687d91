"""Named arrays with a JSON header, as safetensors: atomic to write, safe to read, and checked."""

import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from stylebench.errors import StylebenchError
from stylebench.files import write_bytes
from stylebench.progress import notice

Contents = tuple[dict[str, np.ndarray], dict[str, Any]]  # arrays and a header


class DamagedFile(StylebenchError):
    """Missing, truncated, altered or not safetensors."""


def save_tensors(path: Path, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any] | None = None) -> None:
    contiguous, text = {name: np.asarray(rows, order="C") for name, rows in arrays.items()}, json.dumps(header or {})
    sums = {name: _checksum(rows) for name, rows in contiguous.items()} | {"": zlib.crc32(text.encode())}
    write_bytes(path, save(contiguous, {"stylebench": text, "crc32": json.dumps(sums)}))


def load_tensors(path: Path, names: Iterable[str] | None = None, old: bool = True) -> Contents:
    """The arrays (all, or only `names`) and the header. With `old`, a file of format 1 may lack its checksums."""
    try:
        with safe_open(path, "numpy") as file:
            held, metadata = file.keys(), file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in (held if names is None else names)}
        text = metadata.get("stylebench", "{}")
        if not old or ("stylebench" in metadata and len(metadata) > 1) or "crc32" in metadata:
            sums = json.loads(metadata.get("crc32", "{}"))
            found = {name: _checksum(rows) for name, rows in arrays.items()} | {"": zlib.crc32(text.encode())}
            if set(sums) != {"", *held} or not found.items() <= sums.items():
                raise ValueError("it does not match its checksum")
        return arrays, json.loads(text)
    except FileNotFoundError:
        raise DamagedFile(f"{path} does not exist.") from None
    except (SafetensorError, OSError, ValueError, TypeError) as error:
        raise DamagedFile(f"{path} is damaged or is not a safetensors file ({error}).") from None


def load_cached(path: Path, names: Iterable[str] | None = None) -> Contents | None:
    """None for a file of the cache that is missing, or that is damaged and so is to be made again."""
    try:
        return load_tensors(path, names, old=False) if path.exists() else None
    except DamagedFile:
        if path.exists():
            notice(f"{path} is damaged or has no checksum, so it will be made again.")
            path.unlink(missing_ok=True)
        return None


def _checksum(rows: np.ndarray) -> int:
    """CRC-32 catches every flipped bit and short burst, and is quick enough for a whole dataset on each load."""
    return zlib.crc32(rows.reshape(-1).view(np.uint8).data, zlib.crc32(f"{rows.dtype} {rows.shape}".encode()))
