"""The learning benchmark, on random data: `python -m stylebench.learning.bench [RUNS...]`.

It runs where only JAX, Flax, Optax and numpy exist. RUNS are how many runs to batch; the default is 1.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from stylebench.learning import loop
from stylebench.learning.cost import step_flops
from stylebench.learning.critics import LabelHeadsCritic, StyleCritic, TaskCritic
from stylebench.learning.estimators import Estimator
from stylebench.learning.guided import GuidedRegression
from stylebench.learning.learner import GradientLearner, Inputs
from stylebench.learning.regression import Regression, regression_inputs
from stylebench.learning.relabelling import label_shares
from stylebench.learning.sampling import Transitions

OBSERVATION_SIZE, ACTION_SIZE, LABELS = 17, 6, 4


class Timing(NamedTuple):
    stage: str
    runs: int
    compile_seconds: float
    steps_per_second: float  # summed over the runs
    flops: float  # per second, in matrix products


def random_data(samples: int) -> Transitions:
    rng = np.random.default_rng(0)
    states = rng.standard_normal((samples + 1, OBSERVATION_SIZE), np.float32)
    actions, rewards = rng.random((samples, ACTION_SIZE), np.float32), rng.random(samples, np.float32)
    steps_left = (np.arange(samples, dtype=np.int32) % 1000)[::-1]
    return jax.device_put(Transitions(states[:-1], actions, rewards, states[1:], np.zeros(samples, bool), steps_left))  # type: ignore[arg-type]


def every_stage(samples: int, **settings: Any) -> dict[str, tuple[GradientLearner, Inputs]]:
    """Each kind of stage with inputs for it; by default at the paper's network and batch sizes."""
    rng = np.random.default_rng(0)
    labels = rng.integers(LABELS, size=samples, dtype=np.int8)
    estimator_inputs = {"labels": labels, "shares": label_shares(labels, LABELS)}
    weights = regression_inputs(rng.exponential(size=(samples, LABELS)))
    plain: dict[str, Any] = {"steps": 1_000_000} | settings
    styled: dict[str, Any] = plain | {"labels": LABELS}
    heads = LabelHeadsCritic(**styled)
    guidance = {
        "critic": heads.init_params(rng, random_data(1)),
        "gains": np.ones(LABELS, np.float32),
        "action_range": np.array([[-1] * ACTION_SIZE, [1] * ACTION_SIZE], np.float32),
    }
    return {
        "task critic": (TaskCritic(**plain), {}),
        "style critic": (StyleCritic(**styled), {"labels": labels, "mixture": np.float32([0, 0, 1])}),  # type: ignore[arg-type]
        "style critic, with label heads": (heads, estimator_inputs),
        "mine": (Estimator(kind="mine", **styled), estimator_inputs),
        "sigmoid": (Estimator(kind="sigmoid", **styled), estimator_inputs),
        "softmax": (Estimator(kind="softmax", **styled), estimator_inputs),
        "policy": (Regression(**styled), weights),
        "policy, drawn by weight": (Regression(draw_by_weight=True, **styled), weights),
        "policy, with a Q gradient": (GuidedRegression(critic=heads, **styled), weights | guidance),
    }


def median_seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    jax.block_until_ready(work())
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        jax.block_until_ready(work())
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def matmul_flops() -> float:
    """The rate of a compiled chain of float32 products: 256 square on a CPU, as in the networks; 4096 on a GPU."""
    size, products = (256, 1000) if jax.default_backend() == "cpu" else (4096, 50)
    matrix = jax.device_put(np.random.default_rng(0).standard_normal((size, size), np.float32) / size**0.5)
    chain = jax.jit(lambda m: jax.lax.fori_loop(0, products // 10, lambda _, x: _ten_products(x, m), m))
    return 2 * size**3 * products / median_seconds(partial(chain, matrix), repeats=5)


def _ten_products(x: jax.Array, matrix: jax.Array) -> jax.Array:
    for _ in range(10):
        x = x @ matrix
    return x / abs(x).max()


def time_stage(name: str, learner: GradientLearner, data: Transitions, inputs: Inputs, runs: int = 1) -> Timing:
    start = time.perf_counter()
    states = loop.stack([loop.initial_state(learner, seed, data, inputs) for seed in range(runs)])
    stacked = loop.stack([inputs] * runs)
    chunk = loop.run_chunk.lower(learner, loop.CHUNK_STEPS, data, states, stacked).compile()
    compile_seconds = time.perf_counter() - start
    rate = runs * loop.CHUNK_STEPS / median_seconds(partial(chunk, data, states, stacked))
    return Timing(name, runs, compile_seconds, rate, rate * step_flops(learner, OBSERVATION_SIZE, ACTION_SIZE))


def time_stages(samples: int = 1_000_000, runs: int = 1) -> Iterator[Timing]:
    data = random_data(samples)
    for name, (learner, inputs) in every_stage(samples).items():
        yield time_stage(name, learner, data, inputs, runs)


def report(batch_sizes: list[int]) -> Iterator[str]:
    """Lines of Markdown."""
    peak = matmul_flops()
    yield f"JAX {jax.__version__} on {jax.devices()[0].device_kind}; matmul rate {peak / 1e9:,.0f} GFLOP/s.\n"
    yield "| stage | runs | compile (s) | steps/s | GFLOP/s | of matmul rate |\n|---|--:|--:|--:|--:|--:|"
    for runs in batch_sizes:
        for name, _, compile_seconds, rate, flops in time_stages(runs=runs):
            yield f"| {name} | {runs} | {compile_seconds:.1f} | {rate:,.0f} | {flops / 1e9:,.0f} | {flops / peak:.0%} |"


if __name__ == "__main__":
    for line in report([int(runs) for runs in sys.argv[1:]] or [1]):
        print(line, flush=True)
