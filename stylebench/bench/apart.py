"""Measuring in a fresh process, so that pinning, JAX's settings and peak memory are its own."""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from stylebench.errors import TrainingError
from stylebench.harness.hardware import Hardware
from stylebench.machine import usable_cores

Result = TypeVar("Result")

_PROGRAM = """import pickle, sys, pathlib
path = pathlib.Path(sys.argv[1])
function, arguments = pickle.loads(path.read_bytes())
path.write_bytes(pickle.dumps(function(*arguments)))"""


def apart(hardware: Hardware | None, function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function as one worker of this hardware would, or with None on every core."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "call"
        path.write_bytes(cloudpickle.dumps((function, arguments)))
        run_apart(hardware, [sys.executable, "-P", "-c", _PROGRAM, str(path)])
        return cloudpickle.loads(path.read_bytes())


def run_apart(hardware: Hardware | None, command: list[str]) -> str:
    def pin() -> None:
        if hardware and hardware.platform == "cpu" and hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, usable_cores()[-1:])

    environment = os.environ | (hardware.environment() if hardware else {})
    process = subprocess.run(command, env=environment, preexec_fn=pin, stdout=subprocess.PIPE, text=True)
    if process.returncode:
        raise TrainingError(f"a measurement failed with status {process.returncode}; its error is above.")
    return process.stdout


def peak_gigabytes(who: int = resource.RUSAGE_SELF) -> float:
    return resource.getrusage(who).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
