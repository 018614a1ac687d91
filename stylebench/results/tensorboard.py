"""Curves for TensorBoard. This process reads them from the stages' checkpoints, so it works under Slurm too."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stylebench.engine.cache import CHECKPOINT_SECONDS
from stylebench.engine.stage import Stage
from stylebench.errors import import_extra
from stylebench.results.entries import Entry
from stylebench.results.outputs import curve_name


@contextmanager
def logging(entries: list[Entry], out: Path) -> Iterator[None]:
    """A run for each stage under `out/tensorboard`, kept up to date while the block runs."""
    stages = {stage.key: (entry, stage) for entry in reversed(entries) for stage in entry.stage.lineage().values()}
    runs = [_Run(stage, out / "tensorboard" / curve_name(entry, stage)) for entry, stage in stages.values()]
    stop = threading.Event()

    def follow() -> None:
        while not stop.wait(max(CHECKPOINT_SECONDS, 1)):
            runs[:] = [run for run in runs if not run.update()]

    follower = threading.Thread(target=follow)
    follower.start()
    try:
        yield
    finally:
        stop.set()
        follower.join()
        for run in runs:
            run.update()


class _Run:
    def __init__(self, stage: Stage, folder: Path) -> None:
        self._stage, self._folder, self._written = stage, folder, dict[str, int]()

    def update(self) -> bool:
        """Writes what is new, and returns whether the stage is done."""
        done, header = self._stage.done, self._stage.folder.header
        new = {
            curve: points
            for curve in ("losses", "scores")
            if (points := [point for point in header.get(curve, []) if point["step"] > self._written.get(curve, -1)])
        }
        if new:
            for earlier in () if self._written else self._folder.glob("events.out.tfevents.*"):
                earlier.unlink()  # the header holds all that they did
            self._write(new)
            self._written |= {curve: points[-1]["step"] for curve, points in new.items()}
        return done

    def _write(self, curves: dict[str, list[dict[str, Any]]]) -> None:
        events = import_extra("tensorboard.compat.proto.event_pb2", "tensorboard")
        files = import_extra("tensorboard.summary.writer.event_file_writer", "tensorboard")
        writer = files.EventFileWriter(str(self._folder), max_queue_size=1000)
        for curve, point in ((curve, point) for curve, points in curves.items() for point in points):
            values = [{"tag": f"{curve}/{name}", "simple_value": n} for name, n in point.items() if name != "step"]
            writer.add_event(events.Event(wall_time=time.time(), step=point["step"], summary={"value": values}))
        writer.close()
