"""The speed of generating, labelling, loading and rolling out."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from stylebench.bench.processes import call_pinned, peak_gigabytes
from stylebench.engine.hardware import Hardware
from stylebench.envs.rollout import prompted_episodes
from stylebench.generation.generate import generate, load_dataset

DATASETS = ("circle2d-inplace-v0", "halfcheetah-fixed-v0")
ROLLOUTS = 30


def report(hardware: Hardware) -> Iterator[str]:
    yield "| dataset | generate (s) | peak memory (GB) | label (s) | load (s) | roll out (steps/s) |"
    yield "|---|--:|--:|--:|--:|--:|"
    for name in DATASETS:
        with tempfile.TemporaryDirectory() as store:
            generating, memory, labelling, loading, rate = call_pinned(None, _measure, name, store)
        yield f"| {name} | {generating:.1f} | {memory:.2f} | {labelling:.1f} | {loading:.2f} | {rate:,.0f} |"


def _measure(name: str, store: str) -> tuple[float, ...]:
    os.environ["MINARI_DATASETS_PATH"] = store
    generating, memory = _seconds(lambda: generate(name)), peak_gigabytes()
    dataset = load_dataset(name)
    labelling = _seconds(lambda: [c(episode) for episode in dataset.episodes() for c in dataset.criteria.values()])
    loading = _seconds(lambda: ((loaded := load_dataset(name)).observations, loaded.next_observations))
    rng, spec = np.random.default_rng(0), dataset.metadata.spec
    rolling = _seconds(
        lambda: prompted_episodes(lambda *_: rng.choice(dataset.actions, ROLLOUTS), spec, [0], 0, ROLLOUTS)
    )
    return generating, memory, labelling, loading, ROLLOUTS * 1000 / rolling


def _seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
