"""One `smoke` result for each revision of each shipped algorithm.

After you raise a revision, `python tests/pins.py` adds its result. It never changes one that is there.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from user import CIRCLES, records

import stylebench
from stylebench.methods.catalogue import shipped_algorithms

FILE = Path(__file__).with_suffix(".json")
METHODS = shipped_algorithms() | shipped_algorithms("imitate")


def run_all(out, **options):
    stylebench.evaluate(list(shipped_algorithms()), CIRCLES, "speed", preset="smoke", device="cpu", out=out, **options)
    stylebench.imitate("all", CIRCLES, "speed", "fast", preset="smoke", device="cpu", out=out, **options)


def pin_name(name):
    return f"{name}, revision {METHODS[name].revision}"


def result(out, name):
    """Its actions in a few states, as episodes would magnify rounding. A reference has no file, and no rounding."""
    observations = stylebench.load_dataset(CIRCLES).observations[5::10_000]
    path = next(Path(out).rglob(f"{name}-smoke-seed0.safetensors"), None)
    if path is None:
        [record] = (each for each in records(out) if each.algorithm == name)
        numbers = [[label.alignment, record.label_return(label)] for label in record.labels]
    elif METHODS[name].track == "imitate":
        numbers = stylebench.load_imitator(path)(observations)
    else:
        numbers = stylebench.load_policy(path)(observations, [0, 1, 2, 0])
    return np.ravel(numbers).astype(float).round(4).tolist()


def add(out):
    pins = json.loads(FILE.read_text())
    for name in METHODS:
        pins.setdefault(pin_name(name), result(out, name))
    lines = (f"{json.dumps(name)}: {json.dumps(pins[name])}" for name in sorted(pins))
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run_all(folder)
        add(folder)
