"""The Slurm executor: it keeps a window of jobs in the queue, and adopts those that an earlier command left there."""

import json
import math
import os
import shutil
import sys
import time
import uuid
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stylebench.engine import cluster
from stylebench.engine.cluster import Busy, Cluster, Listing
from stylebench.engine.execute import pack_batch, run_packed
from stylebench.engine.hardware import WORKER_BYTES, Hardware
from stylebench.engine.stage import Failures, Outcome, StageBatch
from stylebench.errors import StylebenchError, import_extra
from stylebench.files import write_text
from stylebench.progress import bar, notice, notice_once

JOB_SECONDS = 600  # shorter batches share a job
LEAST_POLL_SECONDS, MOST_POLL_SECONDS = 1, 30
PATIENCE_SECONDS = 300  # with a queue that cannot be read
USUAL_WAITS = ("None", "Priority", "Resources", "Dependency", "BeginTime", "Prolog", "Cleaning")


@dataclass(eq=False)
class Job:
    batches: list[StageBatch]
    token: str = field(default_factory=lambda: uuid.uuid4().hex[:12])  # ends its name, and names its two files
    id: str = ""
    adopted: bool = False

    @property
    def stages(self) -> StageBatch:
        return [stage for batch in self.batches for stage in batch]

    @property
    def manifest(self) -> Path:
        """The keys of its stages. It is written first, so that no job is ever in the queue unknown."""
        return cluster.logs() / f"{self.token}.stages.json"

    @property
    def report(self) -> Path:
        """Its failures, once it has run to the end."""
        return cluster.logs() / f"{self.token}.failures.json"

    def needs(self, other: "Job") -> bool:
        keys = {stage.key for stage in other.stages}
        return other is not self and any(each.key in keys for stage in self.stages for each in stage.needs.values())


class Payload:
    """What runs on a node."""

    def __init__(self, job: Job) -> None:
        # Unpickled only once the node has the same import path, since it may name a user's modules.
        self._path = [os.path.abspath(entry) for entry in sys.path]  # noqa: PTH100
        self._batches, self._report = [pack_batch(batch) for batch in job.batches], job.report

    def __call__(self) -> None:
        sys.path[:] = self._path
        failures = {key: cause for batch in self._batches for key, cause in run_packed(batch).items()}
        write_text(self._report, json.dumps(failures))

    def checkpoint(self) -> Any:
        """submitit calls this on pre-emption or timeout. The stage cache already holds the state."""
        return import_extra("submitit", "slurm").helpers.DelayedSubmission(self)


def run_on_slurm(batches: list[StageBatch], hardware: Hardware, options: Cluster) -> Generator[Outcome, None, None]:
    import_extra("submitit", "slurm")
    if not shutil.which("sbatch"):
        raise StylebenchError("--executor slurm: there is no `sbatch` here. Run this on the cluster's login node.")
    window = Window(batches, hardware, options)
    try:
        yield from window.run()
    except BaseException as error:
        # After any other end, as when a terminal goes away, the jobs carry on and the next command adopts them.
        if window.submitted and any(isinstance(each, KeyboardInterrupt) for each in (error, error.__context__)):
            cluster.cancel((job.id for job in window.submitted), options.where)
        raise


class Window:
    def __init__(self, batches: list[StageBatch], hardware: Hardware, options: Cluster) -> None:
        self._hardware, self._options, self._heard = hardware, options, time.monotonic()
        self.submitted = self._adopt(batches)
        adopted = {batch[0].key for job in self.submitted for batch in job.batches}
        self._depths, self._waiting = depths_of(batches), list[Job]()
        self._enqueue([batch for batch in batches if batch[0].key not in adopted])
        notice(f"Slurm jobs: {len(self._waiting)} to submit, {len(self.submitted)} adopted. Logs: {cluster.logs()}")

    def run(self) -> Iterator[Outcome]:
        total, pause = len(self.submitted) + len(self._waiting), float(LEAST_POLL_SECONDS)
        with bar("Slurm jobs") as progress:
            while self.submitted or self._waiting:
                self._submit()
                time.sleep(pause)
                listed, pause = self._queue(), min(1.2 * pause, MOST_POLL_SECONDS)
                for job in [job for job in self.submitted if self._has_ended(job, listed)]:
                    self.submitted.remove(job)
                    pause = LEAST_POLL_SECONDS
                    yield job.stages, self._failures(job, (listed or {}).get(job.id))
                progress(1 - (len(self.submitted) + len(self._waiting)) / total)

    def _adopt(self, batches: list[StageBatch]) -> list[Job]:
        """The live jobs that hold stages of ours, each with the batches that wait for it."""
        manifests = list(cluster.logs().glob("*.stages.json"))
        while (listed := self._queue() if manifests else {}) is None:
            time.sleep(5)
        jobs, left = [], list(batches)
        for token in (path.name.partition(".")[0] for path in manifests):
            if token in listed and not cluster.ENDED.search(listed[token].state):
                job = Job([], token, listed[token].id, adopted=True)
                keys = set(json.loads(job.manifest.read_text()))
                job.batches = [batch for batch in left if keys & {stage.key for stage in batch}]
                left = [batch for batch in left if batch not in job.batches]
                jobs += [job] if job.batches else []
        return jobs

    def _enqueue(self, batches: list[StageBatch]) -> None:
        most_seconds = min(JOB_SECONDS, 15 * (self._options.minutes or cluster.DEFAULT_MINUTES))
        self._waiting += pack_jobs(batches, self._depths, self._hardware, most_seconds)
        self._waiting.sort(key=lambda job: self._depths[job.stages[0].key])

    def _submit(self) -> None:
        """A job may wait in the queue for our own. What an adopted one leaves undone shows only at its end."""
        unsure = [job for job in self.submitted if job.adopted]
        for job in list(self._waiting):
            if len(self.submitted) >= (self._options.max_jobs or cluster.DEFAULT_MAX_JOBS):
                return
            if any(map(job.needs, unsure)):
                unsure.append(job)
                continue
            write_text(job.manifest, json.dumps([stage.key for stage in job.stages]))
            hardware = self._hardware if job.stages[0].accelerated else Hardware("cpu", 1)
            after = [other.id for other in self.submitted if job.needs(other)]
            try:
                job.id = self._options.submit(Payload(job), job.token, hardware, after, _gigabytes(job))
            except Busy as refusal:
                return notice_once(f"Slurm takes no more jobs for now, so the rest wait: {refusal}")
            self._waiting.remove(job)
            self.submitted.append(job)

    def _queue(self) -> dict[str, Listing] | None:
        try:
            listed, self._heard = cluster.queue(self._options.where), time.monotonic()
            return listed
        except Busy as error:
            notice_once(f"warning: `squeue` fails ({error}). Trying for {PATIENCE_SECONDS // 60} minutes.")
            if time.monotonic() - self._heard > PATIENCE_SECONDS:
                raise StylebenchError(
                    f"`squeue` keeps failing ({error}). The jobs carry on; run the command again to adopt them."
                ) from None
            return None

    def _has_ended(self, job: Job, listed: dict[str, Listing] | None) -> bool:
        if listed is None:
            return job.report.exists()
        listing = listed.get(job.id)
        if listing and listing.state == "PENDING" and listing.reason not in USUAL_WAITS:
            notice_once(f"Slurm holds jobs back, for this reason: {listing.reason}")
        return not listing or bool(cluster.ENDED.search(listing.state))

    def _failures(self, job: Job, listing: Listing | None) -> Failures:
        list(cluster.logs().iterdir())  # makes NFS look again for a file that it has just called missing
        failures = json.loads(job.report.read_text()) if job.report.exists() else None
        job.manifest.unlink(missing_ok=True)
        if not job.adopted:
            keys = (stage.key for stage in job.stages)
            state = listing.state if listing else None
            if failures is None:
                return dict.fromkeys(keys, cluster.why_ended(job.id, state, self._options.where))
            return failures
        undone = [batch for batch in job.batches if any(not s.done and s.key not in (failures or {}) for s in batch)]
        self._enqueue(undone)
        return failures or {}


def pack_jobs(batches: list[StageBatch], depths: dict[str, int], hardware: Hardware, most_seconds: float) -> list[Job]:
    """Only batches at one depth of the graph share a job, so that jobs never wait for each other in a ring."""
    jobs, filling = [], dict[Any, tuple[Job, float]]()
    for batch in batches:
        if not batch[0].cost.timed:  # it may take hours, so it shares no job
            jobs.append(Job([batch]))
            continue
        kind = depths[batch[0].key], hardware.trains_on_gpu(batch), batch[0].owner
        seconds = hardware.seconds(batch)
        job, filled = filling.get(kind, (None, 0))
        if job is None or filled + seconds > most_seconds:
            jobs.append(job := Job([]))
            filled = 0
        job.batches.append(batch)
        filling[kind] = job, filled + seconds
    return jobs


def depths_of(batches: list[StageBatch]) -> dict[str, int]:
    """By each stage's key: the length of the longest chain of batches before its own."""
    depths: dict[str, int] = {}
    for batch in batches:
        before = (depths.get(needed.key, -1) for stage in batch for needed in stage.needs.values())
        depths |= dict.fromkeys((stage.key for stage in batch), 1 + max(before, default=-1))
    return depths


def _gigabytes(job: Job) -> int:
    """The host holds the data several times over, as it is read, scaled and weighted."""
    arrays = max(batch[0].cost.shared_bytes + sum(stage.cost.own_bytes for stage in batch) for batch in job.batches)
    return math.ceil((2 * WORKER_BYTES + 4 * arrays) / 2**30)
