"""The speed of generating, labelling, loading, sampling and rolling out."""

import os
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import islice, pairwise
from typing import Any, cast

import numpy as np

from stylebench.api.evaluate import Evaluation
from stylebench.bench.processes import call_pinned, peak_gigabytes
from stylebench.engine.hardware import Hardware
from stylebench.envs.rollout import prompted_episodes
from stylebench.generation.generate import generate, load_dataset
from stylebench.protocols.stage import Rollout
from stylebench.results.run import HOLD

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


def samplers(hardware: Hardware) -> Iterator[str]:
    yield "| dataset | relabel | length | transitions/s on one core, in batches of 256 |\n|---|---|--:|--:|"
    for name in DATASETS:
        for relabel, length, rate in call_pinned(Hardware("cpu", 1), _sampling_rates, generate(name)):
            yield f"| {name} | {relabel} | {length or '–'} | {rate:,.0f} |"


def _sampling_rates(name: str) -> list[tuple[str, int | None, float]]:
    dataset, rates = load_dataset(name), []
    for relabel, length in (("current", None), ("future", None), ("random", None), ("random", 20)):
        batches = islice(dataset.batches("speed", 256, relabel=relabel, length=length), 2000)
        rates.append((relabel, length, 2000 * 256 * (length or 1) / _seconds(partial(deque, batches, 0))))
    return rates


def protocols(hardware: Hardware) -> Iterator[str]:
    yield "| dataset | protocol | CPU seconds | against hold |\n|---|---|--:|--:|"
    for name in DATASETS:
        seconds = call_pinned(Hardware("cpu", 1), _protocol_seconds, generate(name))
        yield from (f"| {name} | {key} | {spent:.2f} | {spent / seconds[HOLD]:.2f} |" for key, spent in seconds.items())


def _protocol_seconds(name: str) -> dict[str, float]:
    """The least of five turns each, with an untrained network of the paper's size."""
    trials = Evaluation("random", name, "speed", "all").trials("cpu")
    source, rng = trials[0].task.source, np.random.default_rng(0)
    widths = pairwise([source.observation_size, 256, 256, source.action_size])
    layers = [rng.standard_normal(shape, np.float32) / 16 for shape in widths]
    seconds = {trial.run.protocol: np.inf for trial in trials}
    for trial in trials * 5:
        started = time.process_time()
        cast(Rollout, trial.stage).header(lambda x, _: reduce(lambda x, layer: np.tanh(x @ layer), layers, x))
        seconds[trial.run.protocol] = min(seconds[trial.run.protocol], time.process_time() - started)
    return seconds
