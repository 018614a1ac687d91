"""The time and memory of `import`, on a file in D4RL's layout and on ten times that file."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from stylebench.bench.processes import call_pinned, peak_gigabytes
from stylebench.engine.hardware import Hardware
from stylebench.generation.annotate import import_dataset
from stylebench.generation.generate import load_dataset

DATASET = "halfcheetah-fixed-v0"


def report(hardware: Hardware) -> Iterator[str]:
    yield "| rows | seconds on one core | peak memory (GB) |\n|--:|--:|--:|"
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "rows.hdf5"
            rows = call_pinned(None, _write, file, copies)  # a child would inherit this process's peak
            seconds, memory = call_pinned(Hardware("cpu", 1), _measure, file)
        yield f"| {rows:,} | {seconds:.0f} | {memory:.2f} |"


def _write(file: Path, copies: int) -> int:
    data = load_dataset(DATASET)
    columns = {"observations": data.observations, "actions": data.actions, "rewards": data.rewards}
    columns |= {"terminals": data.terminations, "timeouts": data.truncations}
    with h5py.File(file, "w") as stored:
        for key, rows in columns.items():
            stored[key] = np.concatenate([rows] * copies)
    return copies * len(data.actions)


def _measure(file: Path) -> tuple[float, float]:
    os.environ["MINARI_DATASETS_PATH"] = str(file.with_name("minari"))
    started = time.perf_counter()
    import_dataset(file, "rows-v0", card=DATASET)
    return time.perf_counter() - started, peak_gigabytes()
