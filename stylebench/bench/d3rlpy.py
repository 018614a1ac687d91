"""Our IQL against d3rlpy's: the same Minari dataset, networks, batch size and core."""

import subprocess
from collections.abc import Iterator

import numpy as np

from stylebench.bench.processes import call_pinned
from stylebench.engine.hardware import Hardware
from stylebench.generation.generate import load_dataset
from stylebench.learning import bench, loop
from stylebench.learning.critics import TaskCritic
from stylebench.learning.regression import Regression, regression_inputs
from stylebench.methods.loading import load
from stylebench.methods.source import Source

DATASET = "halfcheetah-fixed-v0"
PAPER_STEPS = 1_000_000

_D3RLPY = """import sys, time
import d3rlpy, torch
torch.set_num_threads(1)
buffer, _ = d3rlpy.datasets.get_minari(sys.argv[1])
iql = d3rlpy.algos.IQLConfig(batch_size=256).create()
iql.build_with_dataset(buffer)
seconds = []
for _ in range(4):
    started = time.perf_counter()
    for _ in range(250):
        iql.update(buffer.sample_transition_batch(256))
    seconds.append(time.perf_counter() - started)
print(d3rlpy.__version__, torch.__version__, 250 / sorted(seconds[1:])[1])"""


def report(python: str) -> Iterator[str]:
    core = Hardware("cpu", 1)
    ours = call_pinned(core, _our_rate)
    printed = call_pinned(core, subprocess.check_output, [python, "-c", _D3RLPY, f"stylebench/{DATASET}"])
    version, torch, theirs = printed.decode().split()[-3:]
    yield "| IQL | updates/s on one core |\n|---|--:|"
    yield f"| d3rlpy {version}, PyTorch {torch} | {float(theirs):.0f} |"
    yield f"| stylebench | {ours:.0f} ({ours / float(theirs):.2f} times) |"


def _our_rate() -> float:
    """An update is a step of the critic and a step of the policy, with its share of the advantage table."""
    dataset = load_dataset(DATASET)
    data, critic = load(Source.of(dataset)).transitions, TaskCritic(steps=PAPER_STEPS)
    state = loop.initial_state(critic, 0, data, {})
    seconds = bench.median_seconds(lambda: loop.export(critic, state, data, {}), 1) / PAPER_STEPS
    seconds += 1 / bench.time_stage("critic", critic, data, {}).steps_per_second
    weights = regression_inputs(np.ones((len(dataset), 1)))
    return 1 / (seconds + 1 / bench.time_stage("policy", Regression(steps=PAPER_STEPS), data, weights).steps_per_second)
