"""What a GPU does with a grid, with batching forced on the CPU."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pins
import pytest
from user import CIRCLES

import stylebench
from stylebench.api.evaluate import Evaluation
from stylebench.api.grid import Grid
from stylebench.engine.batching import make_batches
from stylebench.engine.hardware import Hardware
from stylebench.engine.plan import Plan
from stylebench.engine.stage import Cost, Stage
from stylebench.learning import bench
from stylebench.learning.cost import step_flops
from stylebench.methods.catalogue import shipped_algorithms

BATCHING = Hardware("cpu", 1, memory=2**34)
H200 = Hardware("gpu", 2, memory=28 * 10**9)  # what `find_hardware` gives each of two workers there


@dataclass(frozen=True, kw_only=True, eq=False)
class Toy(Stage):
    def run(self, folder, progress):
        folder.finish({}, {})

    @property
    def shape(self):
        return self.kind


def toy(shape, name, *needs):
    needed = {stage.about: stage for stage in needs}
    return Toy(kind=shape, about=str(name), determinants=name, needs=needed, cost=Cost(own_bytes=1))


@pytest.mark.parametrize("seed", range(20))
def test_on_any_graph_each_stage_runs_once_and_after_the_batches_that_it_needs(seed):
    rng, stages = np.random.default_rng(seed), []
    for name in range(30):
        needs = [stage for stage in stages if rng.random() < 0.1]
        stages.append(toy(str(rng.integers(3)), name, *needs))
    finished = []
    for batch in make_batches(stages, Hardware("gpu", 1, memory=4)):
        assert len(batch) <= 4 and len({stage.shape for stage in batch}) == 1
        assert all(needed in finished for stage in batch for needed in stage.needs.values())
        finished += batch
    assert Counter(finished) == Counter(stages)


def test_a_stage_that_needs_nothing_waits_for_the_others_of_its_shape():
    critic = toy("critic", "a")
    stages = [toy("policy", "b"), critic, toy("policy", "c", critic)]
    assert [[stage.about for stage in batch] for batch in make_batches(stages, H200)] == [["a"], ["b", "c"]]


def test_every_shipped_algorithm_trains_in_one_grid_with_several_seeds(empty_cache):
    names = [name for name in shipped_algorithms() if pins.dataset_of(name) == CIRCLES]
    settings = {"episodes": 1, "search_steps": 2, "ascent_steps": 2}
    request = Evaluation(names, CIRCLES, "speed", seeds=2, preset="smoke", settings=settings)
    grid = Grid(request.trials("together"), Path("results"), BATCHING)
    assert min(len(batch) for batch in grid.plan.batches if batch[0].accelerated) == 2
    grid.run()
    grid.raise_failures()
    assert Counter(record.algorithm for record in grid.records.values()) == dict.fromkeys(names, 2)


def test_runs_with_different_counts_of_labels_or_none_learn_in_one_batch_what_they_learn_alone(empty_cache):
    settings = {"policy_steps": 20, "estimator_steps": 20, "episodes": 1}
    request = Evaluation(["bc", "bcpmi", "sorl"], CIRCLES, ["speed", "radius"], preset="smoke", settings=settings)
    together = Grid(request.trials("together"), Path("together"), BATCHING)
    alone = Grid(request.trials("alone"), Path("alone"), Hardware("cpu", 1))
    assert [len(batch) for batch in together.plan.batches if batch[0].accelerated] == [2, 2, 5]
    together.run()
    alone.run()
    observations, paths = stylebench.load_dataset(CIRCLES).observations[::1000], list(Path().glob("alone/**/*tensors"))
    assert len(paths) == 6
    for path in paths:
        batched, single = (stylebench.load_policy(Path(out, *path.parts[1:])) for out in ("together", "alone"))
        assert batched(observations, 2) == pytest.approx(single(observations, 2), abs=1e-4)


def test_batches_keep_to_the_memory_budget():
    trials = Evaluation("cbc", CIRCLES, "speed", seeds=10).trials("gpu")

    def largest(memory):
        return max(map(len, Grid(trials, Path("out"), Hardware("gpu", 1, memory=memory)).plan.batches))

    assert largest(10**6) == 1 < largest(2 * 10**8) < largest(10**10) == 10


def test_the_papers_grid_takes_12_batches_and_about_the_time_that_was_measured(empty_store, monkeypatch):
    monkeypatch.setattr("stylebench.engine.hardware.usable_cores", lambda: list(range(16)))
    monkeypatch.setattr("stylebench.engine.hardware.default_workers", lambda: 16)
    trials = Evaluation("all", protocols="all", preset="paper", seeds=1).trials("gpu", generate=False)
    plan = Plan((trial.stage for trial in trials), H200)
    assert sum(batch[0].accelerated for batch in plan.batches) == 12
    assert 1516 / 1.5 < plan.seconds() < 1516 * 1.5


@pytest.mark.parametrize(
    ("name", "runs", "microseconds"), [("task critic", 3, 96), ("style critic", 11, 193), ("policy", 48, 189)]
)
def test_a_steps_estimate_is_what_an_h200_took(name, runs, microseconds):
    learner, _ = bench.every_stage(10)[name]
    stage = Toy(kind=name, about="", determinants=0, cost=Cost(flops=step_flops(learner, 17, 6), steps=1))
    assert 1e6 * H200.seconds([stage] * runs) == pytest.approx(microseconds, rel=0.1)
