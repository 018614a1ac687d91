"""A stage that trains a learner in the compiled loop, with checkpoints. One that fails leaves its batch running."""

import dataclasses
import time
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

import jax
import numpy as np
from flax.traverse_util import flatten_dict

from stylebench.criteria.criterion import Criterion
from stylebench.data.dataset import labels_of
from stylebench.engine.cache import Folder
from stylebench.engine.stage import Failures, Stage
from stylebench.errors import TrainingError, describe
from stylebench.learning import loop
from stylebench.learning.learner import Inputs, Learner, Params
from stylebench.machine import processor_name
from stylebench.methods.method import OfflineCell
from stylebench.methods.source import Loaded, Source, load
from stylebench.progress import Progress


@dataclass(frozen=True, kw_only=True, eq=False)
class Training(Stage):
    learner: Any
    source: Source
    seed: int
    criterion: Criterion | None  # None if it sees no labels, and so serves every criterion

    @classmethod
    def of(
        cls, cell: OfflineCell, kind: str, learner: Learner, source: Source, labelled: bool, also: Any, **fields: Any
    ) -> Self:
        """`also` is whatever else determines its result."""
        trained = type(learner).__name__, dataclasses.asdict(learner), dataclasses.asdict(source)
        return cls(
            kind=kind,
            about=cell.about(labelled),
            determinants=(cell.column.method.version, trained, labelled and cell.criterion_hash, cell.seed, also),
            variant=cell.device,
            learner=learner,
            source=source,
            seed=cell.seed,
            criterion=cell.criterion if labelled else None,
            **fields,
        )

    @property
    def shape(self) -> Any:
        return self.source, self.learner

    def inputs(self, data: Loaded) -> Inputs:
        return {}

    def labels(self, data: Loaded) -> np.ndarray:
        return labels_of(data.dataset, self.criterion) if self.criterion else np.zeros(self.source.samples, np.int8)

    def result(self, exported: Params, data: Loaded) -> Params:
        return exported

    def run(self, folder: Folder, progress: Progress) -> None:
        for cause in self.run_together([self], progress).values():
            raise TrainingError(cause)

    @classmethod
    def run_together(cls, stages: list[Self], progress: Progress) -> Failures:
        data = load(stages[0].source)
        runs, failures = [], {}
        for stage in stages:
            try:
                runs.append(Run(stage, data))
            except Exception as error:  # a user's weight function can raise anything
                failures[stage.key] = describe(error)
        runs.sort(key=lambda run: int(run.state.step))
        for _, level in groupby(runs, lambda run: int(run.state.step)):
            _advance(together := list(level), data, progress)
            for run in (run for run in together if not run.failure):
                run.finish()
        return failures | {run.stage.key: run.failure for run in runs if run.failure}


class Run:
    """A stage while it trains."""

    def __init__(self, stage: Training, data: Loaded) -> None:
        started = time.perf_counter()
        self.stage, self.data, self.folder, self.inputs = stage, data, stage.folder, stage.inputs(data)
        self.state = loop.initial_state(stage.learner, stage.seed, data.transitions, self.inputs)
        self.header: dict[str, Any] = {"losses": [], "seconds": 0}
        self.failure: str | None = None
        if saved := self.folder.resume():
            self.state, self.header = jax.tree.unflatten(jax.tree.structure(self.state), saved[0]), saved[1]
        self.header["seconds"] += time.perf_counter() - started

    def note(self, step: int, losses: dict[str, float], seconds: float) -> None:
        if not self.failure and not np.isfinite(list(losses.values())).all():
            self.failure = f"its loss was not finite by step {step:,}. Try a lower learning_rate."
        self.header["losses"].append({"step": step} | losses)
        self.header["seconds"] += seconds

    def finish(self) -> None:
        started = time.perf_counter()
        exported = jax.device_get(loop.export(self.stage.learner, self.state, self.data.transitions, self.inputs))
        arrays = flatten_dict(self.stage.result(exported, self.data), sep="/")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            self.failure = "its networks were not finite at the end. Try a lower learning_rate."
            return
        self.header["seconds"] += time.perf_counter() - started
        self.folder.finish(arrays, self.header | device_header())


def device_header() -> dict[str, Any]:
    [device] = jax.numpy.zeros(()).devices()
    return {"device": processor_name() if device.platform == "cpu" else device.device_kind, "device_id": device.id}


def _advance(runs: list[Run], data: Loaded, progress: Progress) -> None:
    learner, ticked = runs[0].stage.learner, time.perf_counter()
    chunks = loop.train(learner, data.transitions, [run.state for run in runs], [run.inputs for run in runs])
    for step, states, losses in chunks:
        before, ticked = ticked, time.perf_counter()
        for index, run in enumerate(runs):
            run.note(step, {name: float(loss[index]) for name, loss in losses.items()}, (ticked - before) / len(runs))
        sound = [run for run in runs if not run.failure]
        if not sound:
            return
        # The last checkpoint spares the training if the process dies while it fills a table.
        if step == learner.steps or sound[0].folder.checkpoint_due:
            for run, state in zip(runs, loop.unstack(states), strict=True):
                run.state = state
            for run in sound:
                run.folder.checkpoint(jax.tree.leaves(run.state), step / learner.steps, run.header)
        progress(step / learner.steps)
