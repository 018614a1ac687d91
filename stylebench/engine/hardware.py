"""Which devices a run uses, how many stages each trains at once, and how long that may take."""

import importlib.metadata
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from stylebench.engine.stage import Batch, Stage
from stylebench.errors import StylebenchError, check_count, check_device
from stylebench.machine import usable_cores

MAX_JOBS = 256
MOST_RUNS_TOGETHER = 64  # more gains nothing, and delays the first results
WORKERS_PER_GPU = 4  # one compiles or prepares weights while another trains
GPU_FLOPS, GPU_STEPS_PER_SECOND = 2e13, 5000  # roughly, for the time estimate

_PROBE = """import jax, json
devices = jax.devices("gpu")
print(json.dumps([len(devices), min(device.memory_stats()["bytes_limit"] for device in devices)]))"""


@dataclass(frozen=True)
class Hardware:
    platform: str  # "cpu" or "gpu"
    workers: int  # processes that train
    devices: int = 1
    memory: int = 0  # bytes that one worker may fill with runs under `vmap`; 0 trains them one by one

    def most_together(self, stage: Stage) -> int:
        room, each = self.memory - stage.cost.shared_bytes, stage.cost.own_bytes
        return int(np.clip(room // each, 1, MOST_RUNS_TOGETHER)) if each else 1

    def seconds(self, batch: Batch) -> float:
        """An estimate, for one worker."""
        seconds, flops = sum(stage.cost.seconds for stage in batch), sum(stage.cost.flops for stage in batch)
        if self.platform == "cpu":
            return seconds + flops / _core_flops()
        training = max(flops / GPU_FLOPS, batch[0].cost.steps / GPU_STEPS_PER_SECOND)
        return seconds + training * self.workers / self.devices

    def environment(self, worker: int = 0) -> dict[str, str]:
        """Variables that must be set before JAX starts."""
        if self.platform == "cpu":
            # One thread: a second gains little, and would change the order of sums and so the numbers.
            return {"JAX_PLATFORMS": "cpu", "PJRT_NPROC": "1", "OPENBLAS_NUM_THREADS": "1"}
        # Autotuning picks kernels by timing them, so with it no two runs would round alike.
        flags = f"--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false {os.environ.get('XLA_FLAGS', '')}"
        return {
            "JAX_PLATFORMS": "cuda",
            "JAX_CUDA_VISIBLE_DEVICES": str(worker % self.devices),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "XLA_FLAGS": flags.strip(),
        }


def find_hardware(device: str, jobs: int | None) -> Hardware:
    check_device(device)
    jobs = None if jobs is None else check_count("--jobs", jobs, MAX_JOBS)
    cores = len(usable_cores())
    gpus, memory = (0, 0) if device == "cpu" else _probe_gpus()
    if gpus:
        workers = jobs or gpus * int(np.clip(cores // (2 * gpus), 1, WORKERS_PER_GPU))
        return Hardware("gpu", workers, gpus, memory // 2 // -(-workers // gpus))
    if device == "gpu":
        raise StylebenchError(
            "--device gpu: JAX sees no GPU. Check `nvidia-smi` and install the `cuda` extra, or use --device cpu."
        )
    return Hardware("cpu", jobs or cores)


def _probe_gpus() -> tuple[int, int]:
    """How many, and the memory of the smallest. Asked in another process, so that this one holds none of it."""
    if not importlib.metadata.entry_points(group="jax_plugins"):
        return 0, 0
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    probe = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True, text=True, env=environment)
    return (0, 0) if probe.returncode else tuple(json.loads(probe.stdout.splitlines()[-1]))


@cache
def _core_flops() -> float:
    matrix, seconds = np.ones((256, 256), np.float32), []
    with threadpool_limits(1):
        for _ in range(20):
            started = time.perf_counter()
            matrix @ matrix
            seconds.append(time.perf_counter() - started)
    return 0.7 * 2 * 256**3 / min(seconds)  # stages reach about 70% of the matmul rate
