"""The speed of whole sweeps, through the real harness."""

import os
import resource
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from stylebench.bench.apart import peak_gigabytes
from stylebench.files import cache_root
from stylebench.harness import cache
from stylebench.harness.evaluate import Request, Sweep
from stylebench.harness.hardware import Hardware
from stylebench.harness.plan import Cell, stages_of
from stylebench.progress import duration

SHORT_SWEEP = {"critic_steps": 1000, "policy_steps": 1000, "estimator_steps": 250, "episodes": 1}
SAMPLE_PAIR = "halfcheetah-fixed-v0", "torso_height"


def sharing(hardware: Hardware) -> Iterator[str]:
    """All ten columns on all six criteria of a small Circle2d dataset."""
    shared = Request("all", "circle2d-inplace-e40-v0", (), settings=SHORT_SWEEP).cells(hardware.platform)
    separate = [replace(cell, salt=str(index)) for index, cell in enumerate(shared)]
    # At a real budget, compiling is a few percent of the time. Here it would be a third, so it is done first.
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(cache_root() / "compiled")
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    _wall_seconds(shared, hardware)
    yield "| sweep | workers | stages | seconds | against the first |\n|---|--:|--:|--:|--:|"
    runs = [("shared", shared, hardware.workers), ("shared", shared, 1), ("no sharing", separate, hardware.workers)]
    times: list[float] = []
    for name, cells, workers in runs:
        times.append(_wall_seconds(cells, replace(hardware, workers=workers)))
        yield f"| {name} | {workers} | {len(stages_of(cells))} | {times[-1]:.0f} | {times[-1] / times[0]:.2f} |"


def grid(hardware: Hardware) -> Iterator[str]:
    """Runs all ten columns at `fast` on one pair, and scales that time by the planned work of the whole grid."""
    sample = Request("all", *SAMPLE_PAIR).cells(hardware.platform)
    everything = Request("all", (), ()).cells(hardware.platform, generate=False)
    work, whole = (sum(hardware.seconds([stage]) for stage in stages_of(cells)) for cells in (sample, everything))
    seconds = _wall_seconds(sample, hardware)
    yield f"- Measured: {len(sample)} records in {duration(seconds)} on {hardware.workers} workers."
    times = whole / work
    yield f"- Projected: the whole grid at one seed is {times:.1f} times that, {duration(times * seconds)}."
    yield f"- Peak memory of a worker: {peak_gigabytes(resource.RUSAGE_CHILDREN):.2f} GB."


def _wall_seconds(cells: list[Cell], hardware: Hardware) -> float:
    cache.clear(["stages"])
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        sweep = Sweep(cells, Path(out), hardware)
        list(sweep.run())
        sweep.raise_failures()
        return time.perf_counter() - started
