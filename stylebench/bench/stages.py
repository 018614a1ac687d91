"""The speed of single stages, on random data."""

from collections.abc import Iterator

from stylebench.bench.processes import call_pinned, peak_gigabytes
from stylebench.engine.hardware import Hardware
from stylebench.learning import bench

SCALED_STAGES = ("style critic", "policy, drawn by weight")


def learning(hardware: Hardware) -> Iterator[str]:
    yield from call_pinned(hardware, _learning, [1] if hardware.platform == "cpu" else [1, 16])


def _learning(batches: list[int]) -> list[str]:
    return list(bench.report(batches))


def scale(hardware: Hardware) -> Iterator[str]:
    yield f"| samples | {' | '.join(f'{name} (ms a step)' for name in SCALED_STAGES)} | peak memory (GB) |"
    yield "|--:|--:|--:|--:|"
    for samples in (10**6, 5 * 10**6, 10**7):
        figures = call_pinned(hardware, _step_costs, samples)
        yield f"| {samples:,} | {' | '.join(f'{figure:.2f}' for figure in figures)} |"


def _step_costs(samples: int) -> list[float]:
    data, stages = bench.random_data(samples), bench.every_stage(samples)
    timings = [bench.time_stage(name, stages[name][0], data, stages[name][1]) for name in SCALED_STAGES]
    return [*(1000 / timing.steps_per_second for timing in timings), peak_gigabytes()]
