"""The local executor: a pinned process for each core, or a few for each GPU."""

import subprocess
import sys
from collections.abc import Generator
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import wait
from typing import Any, cast

from stylebench.engine.execute import pack_batch
from stylebench.engine.hardware import Hardware
from stylebench.engine.stage import Outcome, StageBatch
from stylebench.machine import usable_cores
from stylebench.progress import Bars

# Once this command closes its pipe, even by dying, this ends a worker and whatever the worker has started.
_GUARD = ["/bin/sh", "-c", "read _; kill -KILL 0"]


class Worker:
    """Not `multiprocessing.Process`, which would run a user's script again in every worker."""

    def __init__(self, hardware: Hardware, index: int, cores: list[int], accelerated: bool | None) -> None:
        self._environment, self._setup = hardware.environment(index), (sys.path, cores)
        self._accelerated = accelerated  # the stages that it takes; None for all
        self._process: subprocess.Popen[bytes] | None = None
        self._owner = ""
        self.batch: StageBatch = []
        self.fraction = 0.0

    def takes(self, batch: StageBatch) -> bool:
        return self._accelerated in (None, batch[0].accelerated)

    def start(self, batch: StageBatch) -> None:
        if batch[0].owner != self._owner:
            self.stop()
            self._owner = batch[0].owner
        if self._process is None:
            self.connection, theirs = Pipe()
            command = [sys.executable, "-P", "-m", "stylebench.engine.worker", str(theirs.fileno())]
            # Whatever a user's code prints goes to stderr, and stays out of the tables.
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": 2, "pass_fds": [theirs.fileno()]}
            self._process = subprocess.Popen(command, env=self._environment, process_group=0, **streams)
            self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=self._process.pid)
            theirs.close()
            self.connection.send(self._setup)
        self.batch, self.fraction = batch, 0.0
        self.connection.send_bytes(pack_batch(batch))

    def receive(self) -> Outcome | None:
        try:
            message = self.connection.recv()
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):  # for its own status, not the guard's
                cast(subprocess.Popen, self._process).wait(2)
            cause = f"its process died with status {self.stop()}. If memory ran out, lower --jobs."
            message = {stage.key: cause for stage in self.batch}
        if isinstance(message, float):
            self.fraction = message
            return None
        batch, self.batch = self.batch, []
        return batch, message

    def stop(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        self.connection.close()
        self._guard.communicate()  # every write is atomic, so this is safe at any moment
        process.kill()
        return process.wait()


def run_locally(batches: list[StageBatch], hardware: Hardware) -> Generator[Outcome, None, None]:
    """Each batch starts once those it needs have ended, the earliest in the plan first."""
    workers, waiting = _workers(hardware), list(batches)
    unfinished = {stage.key for batch in batches for stage in batch}
    total, spent = sum(map(hardware.seconds, batches)), 0.0
    try:
        with Bars() as bars:
            while unfinished:
                idle = [worker for worker in workers if not worker.batch]
                for worker in idle:
                    batch = next((b for b in waiting if worker.takes(b) and _is_ready(b, unfinished)), None)
                    if batch:
                        waiting.remove(batch)
                        worker.start(batch)
                busy = [worker for worker in workers if worker.batch]
                running = sum(worker.fraction * hardware.seconds(worker.batch) for worker in busy)
                bars.update("All stages", (spent + running) / total)
                for worker in busy:
                    bars.update(_title(worker.batch), worker.fraction)
                spoken = wait([worker.connection for worker in busy])
                for worker in busy:
                    if worker.connection in spoken and (outcome := worker.receive()):
                        bars.remove(_title(outcome[0]))
                        unfinished -= {stage.key for stage in outcome[0]}
                        spent += hardware.seconds(outcome[0])
                        yield outcome
    finally:
        for worker in workers:
            worker.stop()


def _workers(hardware: Hardware) -> list[Worker]:
    cores, count = usable_cores(), hardware.workers
    if hardware.platform == "cpu":
        return [Worker(hardware, i, cores[i % len(cores) :: count], None) for i in range(count)]
    trainers = [Worker(hardware, index, [], True) for index in range(count)]
    return trainers + [Worker(Hardware("cpu", 1), 0, [core], False) for core in hardware.spare_cores]


def _is_ready(batch: StageBatch, unfinished: set[str]) -> bool:
    needed = {each.key for stage in batch for each in stage.needs.values()}
    return unfinished.isdisjoint(needed - {stage.key for stage in batch})


def _title(batch: StageBatch) -> str:
    return batch[0].title + (f" and {len(batch) - 1} more" if len(batch) > 1 else "")
