"""Which devices a run uses, how many stages each trains at once, and how long that may take."""

import importlib.metadata
import importlib.util
import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from stylebench.engine.stage import Batch, Stage
from stylebench.errors import StylebenchError, check_count, check_device
from stylebench.machine import core_count, memory_bytes
from stylebench.progress import notice

MAX_JOBS = 256
WORKER_BYTES = 1_500_000_000  # with a shipped dataset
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
            threads = {"PJRT_NPROC": "1", "OPENBLAS_NUM_THREADS": "1"}
            return {"JAX_PLATFORMS": "cpu", "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1"), **threads}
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
    most = default_workers()
    gpus, memory, cause = (0, 0, "") if device == "cpu" else _probe_gpus()
    if gpus:
        workers = jobs or gpus * int(np.clip(most // (2 * gpus), 1, WORKERS_PER_GPU))
        return Hardware("gpu", workers, gpus, memory // 2 // -(-workers // gpus))
    fix = "Check `nvidia-smi`: the `cuda` extra is for CUDA 13, and `cuda12` for older drivers and cards."
    if device == "gpu":
        raise StylebenchError(f"--device gpu: JAX sees no GPU{cause and f' ({cause})'}. {fix} Or use --device cpu.")
    if cause:
        notice(f"warning: running on the CPU, as JAX's GPU plugin did not start ({cause}). {fix}")
    return Hardware("cpu", jobs or most)


def default_workers() -> int:
    """One a core, within a container's quota and as far as the memory goes."""
    return max(1, min(core_count(), memory_bytes() // WORKER_BYTES))


def _probe_gpus() -> tuple[int, int, str]:
    """How many, the memory of the smallest, and why a plugin failed. In another process, so this one holds no GPU."""
    if not _has_plugin() or os.environ.get("JAX_PLATFORMS") == "cpu":
        return 0, 0, ""
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    probe = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True, text=True, env=environment)
    if not probe.returncode:
        gpus, memory = json.loads(probe.stdout.splitlines()[-1])
        return gpus, memory, ""
    # JAX logs the plugin's own error and carries on, so the last one only says that there is no GPU.
    errors = re.findall(r"^[\w.]*(?:Error|Exception): .*", probe.stderr, re.MULTILINE)
    return 0, 0, errors[0][:300] if errors else f"its process ended with status {probe.returncode}"


def _has_plugin() -> bool:
    """JAX finds them by an entry point, or in a namespace package."""
    return bool(importlib.metadata.entry_points(group="jax_plugins") or importlib.util.find_spec("jax_plugins"))


@cache
def _core_flops() -> float:
    matrix, seconds = np.ones((256, 256), np.float32), []
    with threadpool_limits(1):
        for _ in range(20):
            started = time.perf_counter()
            matrix @ matrix
            seconds.append(time.perf_counter() - started)
    return 0.7 * 2 * 256**3 / min(seconds)  # stages reach about 70% of the matmul rate
