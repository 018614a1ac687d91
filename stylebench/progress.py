"""Progress bars and notices. They go to stderr, so that stdout holds only results."""

import functools
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Display

LOG_SECONDS = 30

Progress = Callable[[float], None]  # takes the fraction that is done
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def notice(message: str) -> None:
    console.print(message)


notice_once = functools.cache(notice)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def size(count: float) -> str:
    """Of so many bytes."""
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6)} MB"


class Bars:
    """Named bars with the time left. In a log file, a line for each every half minute instead."""

    def __init__(self) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        self._progress = Display(
            *columns, TimeRemainingColumn(), console=console, transient=True, disable=not console.is_terminal
        )
        self._tasks: dict[str, TaskID] = {}
        self._logged = time.monotonic()

    def __enter__(self) -> "Bars":
        self._progress.start()
        return self

    def __exit__(self, *error: object) -> None:
        if console.is_terminal:
            self._progress.stop()

    def update(self, name: str, fraction: float) -> None:
        if name not in self._tasks:
            self._tasks[name] = self._progress.add_task(name, total=1, completed=fraction)  # type: ignore[arg-type]
        self._progress.update(self._tasks[name], completed=fraction)
        if not console.is_terminal and time.monotonic() - self._logged > LOG_SECONDS:
            self._logged = time.monotonic()
            for task in self._progress.tasks:
                left = f", {duration(task.time_remaining)} left" if task.time_remaining else ""
                notice(f"  {task.description}: {task.percentage:.0f}%{left}")

    def remove(self, name: str) -> None:
        if name in self._tasks:
            self._progress.remove_task(self._tasks.pop(name))


@contextmanager
def bar(name: str) -> Iterator[Progress]:
    with Bars() as bars:
        yield lambda fraction: bars.update(name, fraction)
