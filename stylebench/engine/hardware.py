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

from stylebench.engine.stage import Stage, StageBatch
from stylebench.errors import StylebenchError, check_count, check_device
from stylebench.machine import core_count, memory_bytes, usable_cores
from stylebench.progress import notice

MAX_JOBS = 256
WORKER_BYTES = 1_500_000_000  # with a shipped dataset
MOST_RUNS_TOGETHER = 64  # more gains nothing, and delays the first results
WORKERS_PER_GPU = 4  # one compiles or prepares weights while another trains
# Fitted to an H200: see docs/scale.md. A step of a batch takes a fixed time, and then its arithmetic's.
GPU_STEP_SECONDS, GPU_FLOPS = 60e-6, 38e12
GPU_FLAGS = (
    # Autotuning picks kernels by timing them, so with it no two runs would round alike.
    "--xla_gpu_autotune_level=0",
    "--xla_gpu_enable_triton_gemm=false",
    # Kernels that do not need each other overlap. None of them changes.
    "--xla_gpu_command_buffer_scheduling_mode=CONCURRENT",
    "--xla_gpu_graph_min_graph_size=1",
)
# A shell may hold these, and each would choose a device against our own choice.
RIVAL_VARIABLES = ("JAX_PLATFORM_NAME", "JAX_DEFAULT_DEVICE", "JAX_CUDA_VISIBLE_DEVICES")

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

    @property
    def spare_cores(self) -> list[int]:
        """Beside a GPU's workers, for the stages that need no GPU."""
        cores = usable_cores()
        return cores[self.workers : default_workers()] or cores[-1:]

    def trains_on_gpu(self, batch: StageBatch) -> bool:
        return self.platform == "gpu" and batch[0].accelerated

    def seconds(self, batch: StageBatch) -> float:
        """An estimate, for a worker that has its device to itself."""
        return sum(stage.cost.seconds for stage in batch) + self.compute_seconds(batch)

    def compute_seconds(self, batch: StageBatch) -> float:
        flops = sum(stage.cost.flops for stage in batch)
        if self.trains_on_gpu(batch):
            return batch[0].cost.steps * GPU_STEP_SECONDS + flops / GPU_FLOPS
        return flops / _core_flops()

    def environment(self, worker: int | None = None) -> dict[str, str]:
        """All the variables of a process on this machine. A worker sees only its own GPU."""
        inherited = {name: text for name, text in os.environ.items() if name not in RIVAL_VARIABLES}
        if self.platform == "gpu" and worker is not None:
            inherited["CUDA_VISIBLE_DEVICES"] = _visible_gpu(worker % self.devices)
        return {"PYTHONHASHSEED": "0"} | inherited | self.variables()  # so that a set of strings has one order

    def variables(self) -> dict[str, str]:
        """Those that must be set before JAX starts."""
        if self.platform == "cpu":
            # One thread: a second gains little, and would change the order of sums and so the numbers.
            threads = {"PJRT_NPROC": "1", "OPENBLAS_NUM_THREADS": "1"}
            return {"JAX_PLATFORMS": "cpu", "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1"), **threads}
        return {
            "JAX_PLATFORMS": "cuda",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "XLA_FLAGS": " ".join([*GPU_FLAGS, os.environ.get("XLA_FLAGS", "")]).strip(),  # the later flag wins
        }


def _visible_gpu(index: int) -> str:
    """JAX counts only those that this process may use, as inside a Slurm job."""
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return allowed.split(",")[index].strip() if allowed else str(index)


def find_hardware(device: str, jobs: int | None) -> Hardware:
    check_device(device)
    jobs = None if jobs is None else check_count("--jobs", jobs, MAX_JOBS)
    most = default_workers()
    if device == "cpu":
        return Hardware("cpu", jobs or most)
    for name in ("JAX_PLATFORMS", "JAX_PLATFORM_NAME"):
        if os.environ.get(name, "").lower() != "cpu":
            continue
        if device == "gpu":
            raise StylebenchError(f"--device gpu: JAX sees no GPU under {name}=cpu. Unset it, or use --device cpu.")
        return Hardware("cpu", jobs or most)
    gpus, memory, cause = _probe_gpus()
    if gpus:
        workers = jobs or gpus * int(np.clip(most // (2 * gpus), 1, WORKERS_PER_GPU))
        return Hardware("gpu", workers, min(gpus, workers), memory // 2 // -(-workers // gpus))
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
    if not _has_plugin():
        return 0, 0, ""
    environment = Hardware("gpu", 1).environment()
    probe = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True, text=True, env=environment)
    if not probe.returncode:
        gpus, memory = json.loads(probe.stdout.splitlines()[-1])
        return gpus, memory, ""
    # JAX logs the plugin's own error and carries on, so the last one only says that there is no GPU.
    errors = re.findall(r"^[\w.]*(?:Error|Exception): .*|Unknown flags? in XLA_FLAGS.*", probe.stderr, re.MULTILINE)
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
