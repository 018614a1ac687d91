"""The speed of whole grids, through the real engine."""

import os
import resource
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from stylebench.api.evaluate import Evaluation
from stylebench.api.grid import Grid
from stylebench.bench.processes import peak_gigabytes
from stylebench.engine import cache
from stylebench.engine.hardware import Hardware
from stylebench.engine.plan import stages_of
from stylebench.engine.stage import Stage
from stylebench.files import cache_root
from stylebench.methods.trial import Trial
from stylebench.progress import duration

SHORT_BUDGET = {"critic_steps": 1000, "policy_steps": 1000, "estimator_steps": 250, "episodes": 1}
SAMPLE: dict[str, Any] = {"algorithms": "all", "datasets": "halfcheetah-fixed-v0", "criteria": "torso_height"}


def sharing(hardware: Hardware) -> Iterator[str]:
    """All ten algorithms on all six criteria of a small Circle2d dataset."""
    shared = Evaluation("all", "circle2d-inplace-e40-v0", (), settings=SHORT_BUDGET).trials(hardware.platform)
    separate = [replace(trial, device=str(index)) for index, trial in enumerate(shared)]
    # At a real budget, compiling is a few percent of the time. Here it would be a third, so it is done first.
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(cache_root() / "compiled")
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    _wall_seconds(shared, hardware)
    yield "| grid | workers | stages | seconds | against the first |\n|---|--:|--:|--:|--:|"
    runs = [("shared", shared, hardware.workers), ("shared", shared, 1), ("no sharing", separate, hardware.workers)]
    times: list[float] = []
    for name, trials, workers in runs:
        times.append(_wall_seconds(trials, replace(hardware, workers=workers)))
        yield f"| {name} | {workers} | {len(_stages(trials))} | {times[-1]:.0f} | {times[-1] / times[0]:.2f} |"


def grid(hardware: Hardware) -> Iterator[str]:
    """Runs all ten algorithms at `fast` on one task, and scales that time by the planned work of the whole grid."""
    sample = Evaluation(**SAMPLE).trials(hardware.platform)
    everything = Evaluation("all", (), ()).trials(hardware.platform, generate=False)
    work, whole = (sum(hardware.seconds([stage]) for stage in _stages(trials)) for trials in (sample, everything))
    seconds = _wall_seconds(sample, hardware)
    yield f"- Measured: {len(sample)} records in {duration(seconds)} on {hardware.workers} workers."
    times = whole / work
    yield f"- Projected: the whole grid at one seed is {times:.1f} times that, {duration(times * seconds)}."
    yield f"- Peak memory of a worker: {peak_gigabytes(resource.RUSAGE_CHILDREN):.2f} GB."


def _stages(trials: list[Trial]) -> list[Stage]:
    return stages_of(trial.stage for trial in trials)


def _wall_seconds(trials: list[Trial], hardware: Hardware) -> float:
    cache.clear(["stages"])
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        grid = Grid(trials, Path(out), hardware)
        grid.run()
        grid.raise_failures()
        return time.perf_counter() - started
