"""What a user's training function is given."""

import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from stylebench.criteria.criterion import Criterion
from stylebench.data.dataset import Dataset, open_planned
from stylebench.data.samplers import Minibatch
from stylebench.engine.cache import Folder
from stylebench.envs.environment import PolicyFunction
from stylebench.errors import StylebenchError, check_count
from stylebench.methods.curves import score_point
from stylebench.methods.trial import OfflineTrial

MOST_POINTS = 20_000  # of the losses; past that, every other one goes


class Task:
    """One dataset, one criterion and one seed."""

    def __init__(self, trial: OfflineTrial, settings: Mapping[str, Any], folder: Folder) -> None:
        self._trial, self._stage_folder = trial, folder
        self.criterion: Criterion = trial.task.criterion
        self.labels: np.ndarray = trial.task.labels.astype(np.int64)
        self.seed: int = trial.run.seed
        self.settings: dict[str, Any] = dict(settings)
        self.folder: Path = folder.path / "own"
        self.folder.mkdir(parents=True, exist_ok=True)
        saved = folder.resume()
        self.curves: dict[str, list[Any]] = {name: saved[1][name] if saved else [] for name in ("losses", "scores")}
        self._resumed = set(self.curves)

    def __getstate__(self) -> dict[str, Any]:
        """A policy that holds its task is saved without the data."""
        return {name: value for name, value in vars(self).items() if name != "dataset"}

    @cached_property
    def dataset(self) -> Dataset:
        dataset = open_planned(self._trial.task.card.name, self._trial.task.source.content_hash)
        name = self.criterion.name
        dataset.criteria[name], dataset.labels[name] = self.criterion, self._trial.task.labels.copy()
        return dataset

    def batches(self, size: int, relabel: str = "current", length: int | None = None) -> Iterator[Minibatch]:
        return self.dataset.batches(self.criterion.name, size, seed=self.seed, relabel=relabel, length=length)

    def log(self, step: int, **numbers: Any) -> None:
        """Points of loss curves."""
        try:
            point = {name: float(n.item() if hasattr(n, "item") else n) for name, n in numbers.items()}
        except (TypeError, ValueError, RuntimeError) as error:
            raise StylebenchError(f"task.log takes single numbers, unlike one of {list(numbers)}: {error}") from None
        self._add("losses", {"step": check_count("step", step, 2**62, least=0)} | point)

    def score(self, policy: PolicyFunction, step: int) -> dict[str, float] | None:
        """A point of the learning curve. Under `--score-every N`, only the first call in every N steps makes one."""
        step, every = check_count("step", step, 2**62, least=0), self._trial.score_every
        earlier = [point["step"] for point in self._points("scores", step)[-1:]]
        if every and earlier and step // every == earlier[0] // every:
            return None
        with _same_randomness():
            point = score_point(policy, self._trial, step)
        self._add("scores", point)
        return dict(point)

    def _points(self, curve: str, step: int) -> list[Any]:
        """A run that starts again repeats what came after its own checkpoint."""
        if curve in self._resumed:
            self._resumed.remove(curve)
            self.curves[curve] = [point for point in self.curves[curve] if point["step"] < step]
        return self.curves[curve]

    def _add(self, curve: str, point: dict[str, Any]) -> None:
        points = self._points(curve, point["step"])
        if points and points[-1]["step"] == point["step"]:
            points[-1] |= point
        else:
            points.append(point)
        if len(points) > MOST_POINTS:
            del points[1:-1:2]
        if self._stage_folder.checkpoint_due:
            self._stage_folder.checkpoint([], 0, self.curves)


@contextmanager
def _same_randomness() -> Iterator[None]:
    """A policy that samples would otherwise move the global generators, and so change the rest of the training."""
    torch = sys.modules.get("torch")
    python, numpy, tensors = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()
    yield
    random.setstate(python)
    np.random.set_state(numpy)
    if torch:
        torch.set_rng_state(tensors)
