"""Measuring in a fresh process, so that pinning, JAX's settings and peak memory are its own."""

import multiprocessing
import os
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any
from unittest.mock import patch

from stylebench.engine.hardware import Hardware
from stylebench.machine import follow_parent, pin, usable_cores


def call_pinned(hardware: Hardware | None, function: Callable[..., Any], *arguments: Any) -> Any:
    """As one worker of this hardware would, or with None on every core."""
    cores = usable_cores()[-1:] if hardware and hardware.platform == "cpu" else []
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (cores,))
    with patch.dict(os.environ, hardware.environment() if hardware else dict(os.environ), clear=True), pool:
        return pool.submit(function, *arguments).result()


def _start(cores: list[int]) -> None:
    follow_parent()
    pin(cores)


def peak_gigabytes(who: int = resource.RUSAGE_SELF) -> float:
    return resource.getrusage(who).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
