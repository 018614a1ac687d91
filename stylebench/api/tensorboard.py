"""Curves for TensorBoard. This process reads them from the stages' checkpoints, so it works under Slurm too."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stylebench.api.outputs import curve_name
from stylebench.engine.cache import CHECKPOINT_SECONDS
from stylebench.engine.stage import Stage
from stylebench.errors import import_extra
from stylebench.methods.trial import Trial


@contextmanager
def logging(trials: list[Trial], out: Path) -> Iterator[None]:
    """A run for each stage under `out/tensorboard`, kept up to date while the block logs."""
    stages = {stage.key: (trial, stage) for trial in reversed(trials) for stage in trial.stage.lineage().values()}
    logs = [_Log(stage, out / "tensorboard" / curve_name(trial, stage)) for trial, stage in stages.values()]
    stop = threading.Event()

    def follow() -> None:
        while not stop.wait(max(CHECKPOINT_SECONDS, 1)):
            logs[:] = [log for log in logs if not log.update()]

    follower = threading.Thread(target=follow)
    follower.start()
    try:
        yield
    finally:
        stop.set()
        follower.join()
        for log in logs:
            log.update()


class _Log:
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
            if not self._written:
                for earlier in self._folder.glob("events.out.tfevents.*"):
                    earlier.unlink()  # the header holds all that they did
            self._write(new)
            self._written |= {curve: points[-1]["step"] for curve, points in new.items()}
        return done

    def _write(self, curves: dict[str, list[dict[str, Any]]]) -> None:
        writer = import_extra("tensorboard.summary", "tensorboard").Writer(str(self._folder))
        for curve, points in curves.items():
            for point in points:
                for name in point.keys() - {"step"}:
                    writer.add_scalar(f"{curve}/{name}", point[name], point["step"])
        writer.close()
