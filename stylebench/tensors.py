"""Named arrays with a JSON header, as safetensors: atomic to write and safe to read."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from stylebench.errors import StylebenchError
from stylebench.files import write_bytes


class DamagedFile(StylebenchError):
    """Missing, truncated or not safetensors."""


def save_tensors(path: Path, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any] | None = None) -> None:
    contiguous = {name: np.asarray(rows, order="C") for name, rows in arrays.items()}
    write_bytes(path, save(contiguous, {"stylebench": json.dumps(header or {})}))


def load_tensors(path: Path, names: Iterable[str] | None = None) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays (all, or only `names`) and the header."""
    try:
        with safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in (file.keys() if names is None else names)}
            return arrays, json.loads((file.metadata() or {}).get("stylebench", "{}"))
    except FileNotFoundError:
        raise DamagedFile(f"{path} does not exist.") from None
    except (SafetensorError, OSError, ValueError, TypeError) as error:
        raise DamagedFile(f"{path} is damaged or is not a safetensors file ({error}).") from None
