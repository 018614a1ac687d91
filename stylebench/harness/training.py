"""Training a batch of stages, with checkpoints. A stage that fails leaves the others running."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import jax
import numpy as np
from flax.traverse_util import flatten_dict

from stylebench.errors import describe
from stylebench.harness import cache
from stylebench.harness.source import Loaded, load
from stylebench.harness.stages import Training
from stylebench.learning import loop
from stylebench.learning.learner import Inputs, Params
from stylebench.machine import processor_name
from stylebench.tensors import load_tensors, save_tensors

CHECKPOINT_SECONDS = float(os.environ.get("STYLEBENCH_CHECKPOINT_SECONDS", 15))


@dataclass
class Run:
    stage: Training
    inputs: Inputs
    state: loop.State
    curves: dict[str, list[float]] = field(default_factory=dict)  # "step" and each loss, a point a chunk
    seconds: float = 0
    failure: str | None = None

    def save(self, final: bool, arrays: dict[str, np.ndarray]) -> None:
        key = self.stage.key
        header = {
            "title": self.stage.title,
            "progress": int(self.state.step) / self.stage.learner.steps,
            "curves": self.curves,
            "seconds": self.seconds,
            "device": device_name(),
            "device_id": _device().id,
        }
        save_tensors(cache.result_path(key) if final else cache.checkpoint_path(key), arrays, header)


def _device() -> Any:
    return next(iter(jax.numpy.zeros(()).devices()))


def device_name() -> str:
    return processor_name() if _device().platform == "cpu" else _device().device_kind


def train(stages: list[Training], progress: Callable[[float], None]) -> dict[str, str]:
    """Stages of one shape. Returns why each failed one failed, by key."""
    data = load(stages[0].source)
    runs, failures = [], {}
    for stage in stages:
        try:
            runs.append(_resume(stage, data))
        except Exception as error:  # a user's weight function can raise anything
            failures[stage.key] = describe(error)
    runs.sort(key=lambda run: int(run.state.step))
    for _, level in groupby(runs, lambda run: int(run.state.step)):
        together = list(level)
        _advance(together, data, progress)
        for run in together:
            run.failure = run.failure or _finish(run, data)
    return failures | {run.stage.key: run.failure for run in runs if run.failure}


def _resume(stage: Training, data: Loaded) -> Run:
    started, inputs = time.perf_counter(), stage.inputs(data)
    run = Run(stage, inputs, loop.initial_state(stage.learner, stage.seed, data.transitions, inputs))
    if cache.read_header(cache.checkpoint_path(stage.key)):
        arrays, header = load_tensors(cache.checkpoint_path(stage.key))
        run.state = jax.tree.unflatten(jax.tree.structure(run.state), [arrays[str(i)] for i in range(len(arrays))])
        run.curves, run.seconds = header["curves"], header["seconds"]
    run.seconds += time.perf_counter() - started
    return run


def _advance(runs: list[Run], data: Loaded, progress: Callable[[float], None]) -> None:
    learner = runs[0].stage.learner
    saved = ticked = time.perf_counter()
    chunks = loop.train(learner, data.transitions, [run.state for run in runs], [run.inputs for run in runs])
    for step, states, losses in chunks:
        now = time.perf_counter()
        for index, run in enumerate(runs):
            run.seconds += (now - ticked) / len(runs)
            _note_losses(run, step, {name: float(values[index]) for name, values in losses.items()})
        ticked = now
        if all(run.failure for run in runs):
            return
        # The last checkpoint spares the training if the process dies while it fills the table.
        if step == learner.steps or now - saved > CHECKPOINT_SECONDS:
            for run, state in zip(runs, loop.unstack(states), strict=True):
                run.state = state
                if not run.failure:
                    run.save(False, {str(index): leaf for index, leaf in enumerate(jax.tree.leaves(state))})
            saved = time.perf_counter()
        progress(step / learner.steps)


def _note_losses(run: Run, step: int, losses: dict[str, float]) -> None:
    if not run.failure and not np.isfinite(list(losses.values())).all():
        run.failure = f"its loss was not finite by step {step:,}. Try a lower learning_rate."
    for name, value in ({"step": step} | losses).items():
        run.curves.setdefault(name, []).append(value)


def _finish(run: Run, data: Loaded) -> str | None:
    started = time.perf_counter()
    table = loop.tabulate(run.stage.learner, run.state, data.transitions, run.inputs)
    if table is None:
        arrays = _policy_arrays(run.state.params, data)
    else:
        pair = {str(index): q for index, q in enumerate(run.state.target.get("q", ()))}
        arrays = flatten_dict({"table": np.asarray(table), "q": pair}, sep="/")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        return "its networks were not finite at the end. Try a lower learning_rate."
    run.seconds += time.perf_counter() - started
    run.save(True, arrays)
    cache.checkpoint_path(run.stage.key).unlink(missing_ok=True)
    return None


def _policy_arrays(params: Params, data: Loaded) -> dict[str, Any]:
    """The output layer takes in the scale of the actions, so that the saved policy acts in the environment's units."""
    last, (centre, spread) = params["mean"]["output"], data.actions
    mean = params["mean"] | {"output": {"kernel": last["kernel"] * spread, "bias": last["bias"] * spread + centre}}
    return flatten_dict({"params": params | {"mean": mean}} | data.states._asdict(), sep="/")
