"""Running stylebench as a user does."""

import contextlib
import io
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from stylebench.cli.main import main
from stylebench.results.files import read_any
from stylebench.tensors import load_tensors, save_tensors

ROOT = Path(__file__).parents[1]
CIRCLES = "circle2d-navigate-e40-v0"
CHEETAHS = "halfcheetah-vary-e4-v0"


def streams(command, status):
    """In this process, which is quicker. Returns stdout and stderr."""
    out, err, exited = io.StringIO(), io.StringIO(), 0
    with (
        patch.object(sys, "argv", ["stylebench", *shlex.split(command)]),
        patch.object(sys, "unraisablehook"),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as exit:
            exited = exit.code
    assert exited == status, err.getvalue()
    return out.getvalue(), err.getvalue()


def run(command, status=0):
    """Returns stdout, or stderr where the command should fail."""
    return streams(command, status)[bool(status)]


def told(command):
    """The notices of a command that succeeds."""
    return streams(command, 0)[1]


def refused(command):
    return run(command, status=2)


def start(command, **options):
    words = [sys.executable, "-m", "stylebench", *shlex.split(command)]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def finish(process):
    out, err = process.communicate(timeout=600)
    assert process.returncode == 0, err
    return out


def wait_until(happened, process):
    while not happened():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def records(folder="results"):
    return [record for record, _ in read_any(Path(folder))]


def table(name, options=""):
    return pd.read_csv(io.StringIO(run(f"leaderboard results --table {name} --format csv {options}")))


def kill_at_a_checkpoint(command, cache):
    """Marks the checkpoint with a million seconds, which a restart would lose."""
    process = start(command, env=os.environ | {"STYLEBENCH_CHECKPOINT_SECONDS": "0"}, start_new_session=True)
    wait_until(lambda: list(cache.glob("stages/*/checkpoint.safetensors")), process)
    os.killpg(process.pid, 9)
    process.communicate()
    [checkpoint] = cache.glob("stages/*/checkpoint.safetensors")
    arrays, header = load_tensors(checkpoint)
    assert 0 < header["progress"] < 1
    save_tensors(checkpoint, arrays, header | {"seconds": 1e6})


def stand_in(name, script, monkeypatch):
    """Puts a shell script before Slurm's own command, which it knows as $real."""
    Path("bin").mkdir(exist_ok=True)
    Path("bin", name).write_text(f"#!/bin/sh\nreal={shutil.which(name)}\n{script}\n")
    Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
