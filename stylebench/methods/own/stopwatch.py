"""The time that a user's training has taken, across kills."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stylebench.files import write_text

SAVE_SECONDS = 0.5


class Stopwatch:
    def __init__(self, file: Path, resumed: bool) -> None:
        self._file = file
        self._earlier = float(file.read_text()) if resumed and file.exists() else 0.0
        self._started: float | None = None

    @property
    def seconds(self) -> float:
        started = self._started
        return self._earlier + (time.perf_counter() - started if started else 0)

    @contextmanager
    def running(self) -> Iterator[None]:
        """A thread saves the time, as the training may never call us."""
        ended = threading.Event()

        def keep_saving() -> None:
            while not ended.wait(SAVE_SECONDS):
                with suppress(OSError):
                    write_text(self._file, str(self.seconds))

        self._started = time.perf_counter()
        threading.Thread(target=keep_saving, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            self._stop()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._stop()
        try:
            yield
        finally:
            self._started = time.perf_counter()

    def _stop(self) -> None:
        self._earlier, self._started = self.seconds, None
