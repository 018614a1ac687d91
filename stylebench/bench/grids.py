"""The speed of whole grids, through the real engine."""

import os
import resource
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from stylebench.api.evaluate import Evaluation
from stylebench.api.grid import Grid
from stylebench.api.pairs import with_protocols
from stylebench.bench.processes import peak_gigabytes
from stylebench.engine import cache
from stylebench.engine.hardware import Hardware
from stylebench.engine.plan import stages_of
from stylebench.engine.stage import Stage
from stylebench.files import cache_root
from stylebench.progress import duration
from stylebench.protocols.protocol import find_protocols
from stylebench.results.entries import Entry

SHORT_BUDGET = {"critic_steps": 1000, "policy_steps": 1000, "estimator_steps": 250, "episodes": 1}
SAMPLE_PAIR = "halfcheetah-fixed-v0", "torso_height"


def sharing(hardware: Hardware) -> Iterator[str]:
    """All ten columns on all six criteria of a small Circle2d dataset."""
    shared = Evaluation("all", "circle2d-inplace-e40-v0", (), settings=SHORT_BUDGET).entries(hardware.platform)
    separate = [
        next(with_protocols([replace(e.cell, device=str(i))], find_protocols(()))) for i, e in enumerate(shared)
    ]
    # At a real budget, compiling is a few percent of the time. Here it would be a third, so it is done first.
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(cache_root() / "compiled")
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    _wall_seconds(shared, hardware)
    yield "| grid | workers | stages | seconds | against the first |\n|---|--:|--:|--:|--:|"
    runs = [("shared", shared, hardware.workers), ("shared", shared, 1), ("no sharing", separate, hardware.workers)]
    times: list[float] = []
    for name, entries, workers in runs:
        times.append(_wall_seconds(entries, replace(hardware, workers=workers)))
        yield f"| {name} | {workers} | {len(_stages(entries))} | {times[-1]:.0f} | {times[-1] / times[0]:.2f} |"


def grid(hardware: Hardware) -> Iterator[str]:
    """Runs all ten columns at `fast` on one pair, and scales that time by the planned work of the whole grid."""
    sample = Evaluation("all", *SAMPLE_PAIR).entries(hardware.platform)
    everything = Evaluation("all", (), ()).entries(hardware.platform, generate=False)
    work, whole = (sum(hardware.seconds([stage]) for stage in _stages(entries)) for entries in (sample, everything))
    seconds = _wall_seconds(sample, hardware)
    yield f"- Measured: {len(sample)} records in {duration(seconds)} on {hardware.workers} workers."
    times = whole / work
    yield f"- Projected: the whole grid at one seed is {times:.1f} times that, {duration(times * seconds)}."
    yield f"- Peak memory of a worker: {peak_gigabytes(resource.RUSAGE_CHILDREN):.2f} GB."


def _stages(entries: list[Entry]) -> list[Stage]:
    return stages_of(entry.stage for entry in entries)


def _wall_seconds(entries: list[Entry], hardware: Hardware) -> float:
    cache.clear(["stages"])
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        grid = Grid(entries, Path(out), hardware)
        grid.run()
        grid.raise_failures()
        return time.perf_counter() - started
