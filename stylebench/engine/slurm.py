"""The Slurm executor: a job for each batch, which waits in the queue for the jobs it needs."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cloudpickle

from stylebench.engine.execute import run_batch
from stylebench.engine.hardware import Hardware
from stylebench.engine.stage import Batch, Outcome
from stylebench.errors import StylebenchError, check_count, check_device, import_extra, unknown
from stylebench.files import cache_root
from stylebench.progress import bar, notice

GPU_MEMORY = 8 * 2**30  # for batched runs; the submitting machine cannot see the nodes' GPUs
DEFAULT_MINUTES = 240
POLL_SECONDS = 2


@dataclass(frozen=True)
class Cluster:
    partition: str | None = None
    minutes: int | None = None  # a job that reaches this limit is requeued, and carries on from its checkpoint
    gres: str | None = None  # for jobs that train, such as gpu:a100:1

    def hardware(self, device: str, jobs: int | None) -> Hardware:
        check_device(device)
        if self.minutes is not None:
            check_count("--slurm-minutes", self.minutes, 525_600)
        if self.gres and device == "cpu":
            raise StylebenchError("--slurm-gres asks for GPUs, which --device cpu would leave idle.")
        if jobs is not None:
            raise StylebenchError("--jobs counts local workers. With --executor slurm, the scheduler decides.")
        return Hardware("gpu", 1, memory=GPU_MEMORY) if device == "gpu" or self.gres else Hardware("cpu", 1)


def find_cluster(executor: str, **options: Any) -> Cluster | None:
    if executor not in (executors := ("local", "slurm")):
        raise unknown("executor", executor, executors)
    if executor == "local" and Cluster(**options) != Cluster():
        raise StylebenchError("the --slurm options need --executor slurm.")
    return Cluster(**options) if executor == "slurm" else None


class Job:
    """What runs on a node."""

    def __init__(self, batch: Batch) -> None:
        # Unpickled only once the node has the same import path, since it may name a user's modules.
        self._path, self._batch = [os.path.abspath(entry) for entry in sys.path], cloudpickle.dumps(batch)  # noqa: PTH100

    def __call__(self) -> dict[str, str]:
        sys.path[:] = self._path
        return run_batch(cloudpickle.loads(self._batch))

    def checkpoint(self) -> Any:
        """submitit calls this on pre-emption or timeout. The stage cache already holds the state."""
        return import_extra("submitit", "slurm").helpers.DelayedSubmission(self)


def run_on_slurm(batches: list[Batch], hardware: Hardware, cluster: Cluster) -> Iterator[Outcome]:
    submitit = import_extra("submitit", "slurm")
    if not shutil.which("sbatch"):
        raise StylebenchError("--executor slurm: there is no `sbatch` here. Run this on the cluster's login node.")
    queued: dict[str, tuple[Batch, Any]] = {}
    try:
        job_ids: dict[str, str] = {}
        for batch in batches:
            needs = {job_ids[up.key] for stage in batch for up in stage.needs.values() if up.key in job_ids}
            job = _submit(submitit, batch, needs, hardware if batch[0].accelerated else Hardware("cpu", 1), cluster)
            queued[job.job_id] = batch, job
            job_ids |= {stage.key: job.job_id for stage in batch}
        notice(f"Submitted {len(queued)} jobs. Their logs are in {cache_root() / 'slurm'}.")
        with bar("Slurm jobs") as progress:
            while queued:
                time.sleep(POLL_SECONDS)
                for job_id in _ended(list(queued)):
                    batch, job = queued.pop(job_id)
                    yield batch, _failures(batch, job)
                progress(1 - len(queued) / len(batches))
    finally:
        if queued:
            subprocess.run(["scancel", *queued], check=False)


def _submit(submitit: Any, batch: Batch, needs: set[str], hardware: Hardware, cluster: Cluster) -> Any:
    executor = submitit.SlurmExecutor(cache_root() / "slurm" / "%j", max_num_timeout=1000)
    # `afterany`, because a batch can hold stages that do not need the one that failed.
    dependency = {"dependency": "afterany:" + ":".join(sorted(needs))} if needs else {}
    executor.update_parameters(
        job_name="stylebench",
        partition=cluster.partition,
        time=cluster.minutes or DEFAULT_MINUTES,
        signal_delay_s=min(90, 20 * (cluster.minutes or DEFAULT_MINUTES)),
        gres=(cluster.gres or "gpu:1") if hardware.platform == "gpu" else None,
        cpus_per_task=1,
        setup=[f"export {name}={shlex.quote(value)}" for name, value in hardware.environment().items()],
        additional_parameters={"requeue": True, **dependency},
    )
    try:
        return executor.submit(Job(batch))
    except submitit.core.utils.FailedJobError as error:
        raise StylebenchError(f"Slurm refused a job: {' '.join(str(error).split())}") from None


def _ended(job_ids: list[str]) -> list[str]:
    """By `squeue`, since not every cluster keeps the accounts that `sacct` reads."""
    queue = subprocess.run(["squeue", "--me", "--noheader", "--format=%i"], capture_output=True, text=True)
    listed = set(queue.stdout.split())
    return [] if queue.returncode else [job_id for job_id in job_ids if job_id not in listed]


def _failures(batch: Batch, job: Any) -> dict[str, str]:
    if job.paths.result_pickle.exists():
        outcome, result = cloudpickle.loads(job.paths.result_pickle.read_bytes())
        if outcome == "success":
            return result
    return {stage.key: f"Slurm job {job.job_id} did not finish; see {job.paths.stderr}" for stage in batch}
