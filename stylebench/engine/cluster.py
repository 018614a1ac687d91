"""Talking to Slurm: submitting a job, the queue, and why a job ended."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from stylebench.engine import sbatch
from stylebench.engine.hardware import RIVAL_VARIABLES, Hardware
from stylebench.errors import StylebenchError, check_count, check_device, import_extra, unknown
from stylebench.files import cache_root
from stylebench.progress import notice_once

GPU_MEMORY = 8 * 2**30  # for batched runs; the submitting machine cannot see the nodes' GPUs
DEFAULT_MINUTES, DEFAULT_MAX_JOBS = 240, 100
CAUSES = {
    "OUT_OF_ME|oom.kill|Out Of Memory|memory limit": "ran out of memory; ask for more, as in --slurm-option mem=16G",
    "TIMEOUT|DEADLINE|DUE TO TIME LIMIT": "reached its time limit; raise --slurm-minutes",
    "NODE_FAIL|BOOT_FAIL|DUE TO NODE FAILURE": "lost its node",
    "PREEMPT": "was pre-empted and not requeued",
    "CANCELLED": "was cancelled",
}
ENDED = re.compile("COMPLETED|FAIL|CANCELLED|TIMEOUT|DEADLINE|OUT_OF_MEMORY|PREEMPTED")
# Slurm has one message for every limit of an account. The line before it, where there is one, says which.
_FOR_NOW = re.compile("Submit\\w*Job|job submit limit|temporarily|timed out|Unable to contact|dependency problem")
_FOR_GOOD = re.compile("(Max|Min|Grp)(Wall|Cpu|Mem|GRES|Node)", re.IGNORECASE)


class Busy(Exception):
    """Slurm cannot do this now, but may later."""


class Listing(NamedTuple):
    id: str
    state: str
    reason: str


@dataclass(frozen=True)
class Cluster:
    partition: str | None = None
    minutes: int | None = None  # a job that reaches this limit is requeued, and carries on from its checkpoint
    gres: str | None = None  # for jobs that train, such as gpu:a100:1
    max_jobs: int | None = None  # queued or running at once
    options: Sequence[str] | None = None  # of sbatch, as KEY=VALUE or KEY
    setup: Sequence[str] | None = None  # shell lines

    def hardware(self, device: str, jobs: int | None) -> Hardware:
        """Checks the options too."""
        check_device(device)
        for flag, count, most in (("minutes", self.minutes, 525_600), ("max-jobs", self.max_jobs, 100_000)):
            check_count(f"--slurm-{flag}", 1 if count is None else count, most)
        if jobs is not None:
            raise StylebenchError("--jobs counts local workers. With --executor slurm, use --slurm-max-jobs.")
        if any(line.lstrip().startswith("#SBATCH") for lines in self.setup or () for line in lines.splitlines()):
            raise StylebenchError("--slurm-setup takes lines of shell. Give sbatch's options with --slurm-option.")
        if re.search("^all$|,", str(self._options.get("clusters", ""))):
            raise StylebenchError("jobs wait for each other, which Slurm allows only if `clusters` names one cluster.")
        if device == "cpu" and sbatch.asks_for_gpus(self._given):
            raise StylebenchError("the --slurm options ask for GPUs, which --device cpu would leave idle.")
        if device == "gpu" or (device == "auto" and sbatch.asks_for_gpus(self._options)):
            return Hardware("gpu", 1, memory=GPU_MEMORY)
        return Hardware("cpu", 1)

    @cached_property
    def _given(self) -> sbatch.Options:
        flags = {"partition": self.partition, "time": self.minutes, "gres": self.gres}
        given = {name: str(value) for name, value in flags.items() if value}
        options = sbatch.parse_options(self.options or ())
        for name, value in given.items():
            if options.get(name, value) != value:
                raise StylebenchError(f"the --slurm options give {name} twice: {value} and {options[name]}.")
        return given | options

    @cached_property
    def _options(self) -> sbatch.Options:
        """What the command gives replaces what the shell's variables do, however each asks for GPUs."""
        inherited = sbatch.inherited_options()
        if sbatch.asks_for_gpus(self._given):
            inherited = sbatch.without_gpus(inherited)
        return inherited | self._given

    @property
    def where(self) -> list[str]:
        """The flag that sends a question to the cluster that has the jobs."""
        return [f"--clusters={self._options['clusters']}"] if "clusters" in self._options else []

    def submit(self, task: Any, token: str, hardware: Hardware, after: Iterable[str], gigabytes: int | None) -> str:
        """Returns the job's id. Its name ends with `token`."""
        submitit = import_extra("submitit", "slurm")
        options = sbatch.with_a_gpu(self._options) if hardware.platform == "gpu" else sbatch.without_gpus(self._options)
        # `afterany`, because a job can hold stages that do not need the one that failed.
        waits = [*(f"afterany:{job}" for job in after), options.get("dependency", "")]
        usual: dict[str, Any] = {
            "time": DEFAULT_MINUTES,
            "cpus-per-task": None if "cpus-per-gpu" in options else 1,
            "mem": None if options.keys() & {"mem-per-cpu", "mem-per-gpu"} else gigabytes and f"{gigabytes}G",
            "requeue": "no-requeue" not in options,
        }
        ours = {
            "job-name": f"{options.get('job-name', 'stylebench')}-{token}",
            "dependency": ",".join(str(wait) for wait in waits if wait),
        }
        chosen = {key.replace("-", "_"): value for key, value in (usual | options | ours).items() if value}
        # A cluster may export nothing to its jobs.
        variables = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        variables |= {"STYLEBENCH_CACHE": str(cache_root())} | hardware.variables()
        exports = [f"export {name}={shlex.quote(text)}" for name, text in variables.items()]
        executor = submitit.SlurmExecutor(logs() / "%j", max_num_timeout=1000)
        executor._get_job_id_from_submission_command = _job_id  # noqa: SLF001
        executor.update_parameters(
            signal_delay_s=min(90, 20 * (self.minutes or DEFAULT_MINUTES)),
            wckey=None,  # submitit's own is refused where they are enforced
            setup=[*(self.setup or ()), f"unset {' '.join(RIVAL_VARIABLES)}", *exports],
            # Since Slurm 22.05, srun does not inherit the job's count.
            srun_args=["--export=ALL", *(f"--cpus-per-task={n}" for n in [chosen.get("cpus_per_task")] if n)],
            additional_parameters=chosen,
        )
        try:
            with patch.dict(os.environ, sbatch.submitting_environment(options), clear=True):
                return executor.submit(task).job_id
        except submitit.core.utils.FailedJobError as error:
            said = " ".join(str(error).split())
        if _FOR_NOW.search(said) and not _FOR_GOOD.search(said):
            raise Busy(said)
        if gigabytes and "mem" not in options and re.search("memory|--mem", said, re.IGNORECASE):
            notice_once(f"Slurm refuses to be asked for {gigabytes} GB of memory, so jobs get the cluster's default.")
            return self.submit(task, token, hardware, after, None)
        raise StylebenchError(f"Slurm refused a job: {said}")


_PASSED_ON = ("MINARI_DATASETS_PATH", "STYLEBENCH_CHECKPOINT_SECONDS", "PYTHONPATH")


def _job_id(said: str) -> str:
    """submitit reads only sbatch's usual sentence, and not the bare id of --parsable."""
    found = re.search(r"batch job (\d+)|^(\d+)(?:;\S+)?$", said, re.MULTILINE)
    if not found:
        raise StylebenchError(f"`sbatch` named no job: {said.strip()!r}. Cancel any that it left in `squeue`.")
    return found[1] or found[2]


def find_cluster(executor: str, **options: Any) -> Cluster | None:
    if executor not in (executors := ("local", "slurm")):
        raise unknown("executor", executor, executors)
    for key in options:
        if key not in vars(Cluster()):
            raise unknown("Slurm setting", key, vars(Cluster()))
    options |= {key: [options[key]] for key in ("options", "setup") if isinstance(options.get(key), str)}
    if executor == "local" and any(value not in (None, []) for value in options.values()):
        raise StylebenchError("the --slurm options need --executor slurm.")
    return Cluster(**options) if executor == "slurm" else None


def logs() -> Path:
    return cache_root() / "slurm"


def queue(where: Sequence[str]) -> dict[str, Listing]:
    """This user's jobs by id and by the end of their name, with those that ended lately or are in hidden partitions."""
    flags = f"--user={os.getuid()}", "--all", "--states=all", "--noheader", "--sort=i", "--format=%i|%T|%r|%j"
    rows = (line.split("|", 3) for line in _ask("squeue", *where, *flags).splitlines() if line.count("|") >= 3)
    return {key: Listing(*row) for *row, name in rows for key in (row[0], name.strip().rpartition("-")[2])}


def cancel(jobs: Iterable[str], where: Sequence[str]) -> None:
    with suppress(Busy):
        _ask("scancel", *where, *jobs)


def why_ended(job: str, state: str | None, where: Sequence[str] = ()) -> str:
    """The accounts know most, where they are kept. A step that is killed for memory shows only there and in the log."""
    log, evidence = logs() / job / f"{job}_0_log.err", state or ""
    with suppress(Busy):
        evidence += _ask("sacct", *where, f"--jobs={job}", "--noheader", "--parsable2", "--format=State")
    with suppress(OSError):
        evidence += log.read_text(errors="replace")[-2000:]
    cause = next((cause for signs, cause in CAUSES.items() if re.search(signs, evidence)), "did not finish")
    return f"Slurm job {job} {cause}. Its log is {log}"


def _ask(*command: str) -> str:
    environment = {name: text for name, text in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        answer = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Busy(str(error)) from None
    if answer.returncode:
        raise Busy(" ".join(answer.stderr.split()) or f"status {answer.returncode}")
    return answer.stdout
