"""What a user's training function is given."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from stylebench.code.watch import watch
from stylebench.criteria.criterion import Criterion
from stylebench.data.dataset import Dataset, open_planned
from stylebench.data.samplers import Minibatch
from stylebench.engine.cache import Folder, Header
from stylebench.envs.environment import PolicyFunction
from stylebench.errors import StylebenchError, check_count
from stylebench.methods.curves import score_point
from stylebench.methods.own.losses import Losses
from stylebench.methods.own.stopwatch import Stopwatch
from stylebench.methods.trial import SCORE_EVERY, OfflineTrial

LAST_STEP = 2**62


class Logbook:
    """What a training leaves beside its policy. It carries on from a killed run's."""

    def __init__(self, folder: Folder, resumed: bool) -> None:
        saved = folder.resume()
        self._folder = folder
        self.losses = Losses(saved[1]["series"] if saved else {})
        self.scores: list[dict[str, float]] = saved[1]["scores"] if saved else []
        self.stopwatch = Stopwatch(folder.path / "seconds", resumed)

    def header(self) -> Header:
        return {"losses": self.losses.rows(), "scores": self.scores, "seconds": self.stopwatch.seconds}

    def save_if_due(self) -> None:
        if self._folder.checkpoint_due:
            self._folder.checkpoint([], 0, self.header() | {"series": self.losses.saved()})


class Task:
    """One dataset, one criterion and one seed."""

    def __init__(self, trial: OfflineTrial, settings: Mapping[str, Any], folder: Path, logbook: Logbook) -> None:
        self._trial, self._logbook = trial, logbook
        self._source = trial.task.source
        self._streams: dict[tuple[Any, ...], Iterator[Minibatch]] = {}
        self._has_scored = False
        self.criterion: Criterion = trial.task.criterion
        self.labels: np.ndarray = trial.task.labels.astype(np.int64)
        self.seed: int = trial.run.seed
        self.settings: dict[str, Any] = dict(settings)
        self.folder: Path = folder

    def __getstate__(self) -> dict[str, Any]:
        """A policy that holds its task is saved without the data."""
        left_out = "dataset", "_trial", "_logbook"
        return {name: value for name, value in vars(self).items() if name not in left_out} | {"_streams": {}}

    @cached_property
    def dataset(self) -> Dataset:
        dataset = open_planned(self._source.dataset, self._source.content_hash)
        name = self.criterion.name
        dataset.criteria[name], dataset.labels[name] = self.criterion, self.labels.astype(np.int8)
        return dataset

    def batches(self, size: int, relabel: str = "current", length: int | None = None) -> Iterator[Minibatch]:
        """Asked for again, the same batches carry on. Other arguments give batches that are drawn apart from them."""
        asked = size, relabel, length
        if asked not in self._streams:
            seed = self.seed + 2**32 * len(self._streams)
            batches = self.dataset.batches(self.criterion.name, size, seed=seed, relabel=relabel, length=length)
            self._streams[asked] = batches
        return iter(self._streams[asked].__next__, None)  # closing it leaves the stream open

    def log(self, /, step: int, **numbers: Any) -> None:
        """Points of loss curves."""
        try:
            point = {name: float(n.item() if hasattr(n, "item") else n) for name, n in numbers.items()}
        except (TypeError, ValueError, RuntimeError) as error:
            raise StylebenchError(f"task.log takes single numbers, unlike one of {list(numbers)}: {error}") from None
        self._logbook.losses.add(check_count("step", step, LAST_STEP, least=0), point)
        self._logbook.save_if_due()

    def score(self, policy: PolicyFunction, step: int) -> dict[str, float] | None:
        """A point of the learning curve. Under `--score-every N`, only the first call in every N steps makes one."""
        step = check_count("step", step, LAST_STEP, least=0)
        every, scores = self._trial.score_every, self._logbook.scores
        if not self._has_scored:
            self._has_scored = True
            watch.note(f"option {SCORE_EVERY}", str(every or "every call"))
            scores[:] = [point for point in scores if point["step"] < step]  # a resumed run repeats the others
        if every and scores and step // every == scores[-1]["step"] // every:
            return None
        with self._logbook.stopwatch.paused():
            point = score_point(policy, self._trial, step)
        if scores and scores[-1]["step"] == step:
            scores.pop()
        scores.append(point)
        self._logbook.save_if_due()
        return dict(point)
