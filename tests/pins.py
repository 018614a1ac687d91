"""One `smoke` result for each revision of each shipped algorithm.

After you raise a revision, `python tests/pins.py` adds its result. It never changes one that is there.
"""

import json
import re
import tempfile
from pathlib import Path

import freeway
import numpy as np
import pandas as pd
from user import CHEETAHS, CIRCLES, records

import stylebench
from stylebench.methods.catalogue import shipped_algorithms

FILE = Path(__file__).with_suffix(".json")
# Several times what another order of sums changes: up to 0.1% of a loss, and 0.011 of an action.
ROUNDING = {"losses": {"rel": 0.005, "abs": 1e-4}, "actions": {"abs": 0.04}, "scores": {"abs": 1e-3}}
METHODS = shipped_algorithms() | shipped_algorithms("imitate")


def dataset_of(name):
    if name in ("idm", "constant-velocity"):
        return freeway.shared()
    return CHEETAHS if name == "scmb-ranges" else CIRCLES  # some of Circle2d's criteria are no signals


def run_all(out, **options):
    options |= {"preset": "smoke", "device": "cpu", "out": out}
    for dataset in (CIRCLES, CHEETAHS, freeway.shared()):
        names = [name for name in shipped_algorithms() if dataset_of(name) == dataset]
        stylebench.evaluate(names, dataset, "speed", **options)
    stylebench.imitate("all", CIRCLES, "speed", "fast", **options)


def pin_name(name):
    return f"{name}, revision {METHODS[name].revision}"


def result(out, name):
    """Its last losses and its actions in a few states, as whole episodes would magnify rounding."""
    path = next(Path(out).rglob(f"{name}-smoke-seed0.safetensors"), None)
    if path is None:  # a reference, which has no rounding to magnify
        [record] = (each for each in records(out) if each.algorithm == name)
        return {"scores": rounded([[label.alignment, record.label_return(label)] for label in record.labels])}
    observations = stylebench.load_dataset(dataset_of(name)).observations
    observations = observations[5 :: len(observations) // 4]
    if METHODS[name].track == "imitate":
        actions = stylebench.load_imitator(path)(observations)
    else:
        actions = stylebench.load_policy(path)(observations, [0, 1, 2, 0])
    [curve] = (each for each in Path(out).rglob("*.csv") if re.match(f"(speed-)?{name}(-policy)?-seed0", each.name))
    return {"losses": rounded(pd.read_csv(curve, index_col="step").iloc[-1]), "actions": rounded(actions)}


def rounded(numbers):
    return [float(f"{number:.5g}") for number in np.ravel(numbers)]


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
