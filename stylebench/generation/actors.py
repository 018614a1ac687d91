"""The SAC actors of archetypes and demonstrators, run with numpy alone, and the files that hold them."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from stylebench.errors import StylebenchError
from stylebench.files import write_text
from stylebench.generation.sac_recipe import recipe_path
from stylebench.tensors import DamagedFile, load_tensors, save_tensors

LOG_STD_RANGE = (-20, 2)  # Stable-Baselines3's
# Actions are rounded to this grid. A body is chaotic, so without it the last-bit differences between
# two processors' matrix products would grow into different datasets.
ACTION_GRID = 2.0**-15


class Actor:
    """Takes the weights of Stable-Baselines3's actor, under their own names."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self._weights = {name: array.astype(np.float64) for name, array in weights.items()}

    def __call__(self, observations: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Sampled actions for standard normal `noise`; zeros give the mean action."""
        hidden = np.maximum(self._layer("latent_pi.0", observations), 0)
        hidden = np.maximum(self._layer("latent_pi.2", hidden), 0)
        spread = np.exp(np.clip(self._layer("log_std", hidden), *LOG_STD_RANGE))
        return np.tanh(self._layer("mu", hidden) + spread * noise)

    def _layer(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]


def on_grid(actions: np.ndarray) -> np.ndarray:
    return (np.round(actions / ACTION_GRID) * ACTION_GRID + 0.0).astype(np.float32)  # + 0.0 drops -0.0


def shipped_folder(body: str | None = None) -> Path:
    return recipe_path(body).parent


def load_actor(name: str, folder: Path | None = None) -> Actor:
    path = (folder or shipped_folder()) / f"{name}.safetensors"
    try:
        weights, _ = load_tensors(path)
        if _sha256(path) != json.loads(path.with_suffix(".json").read_bytes())["sha256"]:
            raise DamagedFile(f"{path} does not match the checksum on its card.")
    except (DamagedFile, OSError, ValueError, KeyError) as error:
        raise StylebenchError(
            f"cannot load the actor {name}: {error} Reinstall stylebench, or train it again."
        ) from None
    return Actor(weights)


def save_actor(name: str, weights: dict[str, np.ndarray], card: dict[str, Any], folder: Path) -> None:
    path = folder / f"{name}.safetensors"
    save_tensors(path, weights)
    write_text(path.with_suffix(".json"), json.dumps(card | {"sha256": _sha256(path)}, indent=2) + "\n")


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
