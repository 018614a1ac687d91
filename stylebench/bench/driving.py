"""The time and memory of `ngsim` on a made-up file as large as the combined export, and the simulator's speed."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from stylebench.bench.processes import call_pinned, peak_gigabytes
from stylebench.data import store
from stylebench.engine.hardware import Hardware
from stylebench.envs.driving.ngsim import COLUMNS, FRAME_MS
from stylebench.envs.rollout import make_batch, roll_out
from stylebench.generation.driving import ngsim

PERIODS = {"i-80": 3, "us-101": 3, "peachtree": 2}  # of 1.5 million rows each
LANES, CARS_A_LANE, FRAMES_A_CAR, FRAMES_APART = 6, 312, 800, 28
EPISODES, STEPS = 300, 500


def report(hardware: Hardware) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "combined.csv"
        rows = call_pinned(None, _write, file)  # a child would inherit this process's peak
        seconds, memory, rate = call_pinned(Hardware("cpu", 1), _measure, file)
    yield "| rows | seconds on one core | peak memory (GB) | simulated steps a second |\n|--:|--:|--:|--:|"
    yield f"| {rows:,} | {seconds:.0f} | {memory:.2f} | {rate:,.0f} |"


def _write(file: Path) -> int:
    """Queues that creep along at 20 feet a second, in no order."""
    rng = np.random.default_rng(0)
    lanes, cars, ages = np.indices((LANES, CARS_A_LANE, FRAMES_A_CAR)).reshape(3, -1)
    frames = FRAMES_APART * cars + ages
    rows = pd.DataFrame(0, index=range(len(frames)), columns=COLUMNS)
    rows = rows.assign(Vehicle_ID=LANES * cars + lanes, Frame_ID=frames, Lane_ID=lanes + 1, Total_Frames="1,156")
    rows = rows.assign(v_Class=2, v_Length=14.5, v_Width=6, Global_X=6042842.116, Global_Y=2133117.662)
    rows["Local_X"] = (12 * lanes + rng.normal(6, 0.2, len(rows))).round(3)
    rows["Local_Y"] = (2 * ages + 10 * np.sin(frames / 50) + rng.normal(10, 0.2, len(rows))).round(3)
    places = [place for place, periods in PERIODS.items() for _ in range(periods)]
    for period, place in enumerate(places):
        times = 1_113_433_134_900 + 900_000 * period + FRAME_MS * frames
        shuffled = rows.assign(Global_Time=times, Location=place).sample(frac=1, random_state=period)
        shuffled.to_csv(file, mode="a", header=not period, index=False)
    return len(places) * len(rows)


def _measure(file: Path) -> tuple[float, float, float]:
    os.environ["MINARI_DATASETS_PATH"] = str(file.with_name("minari"))
    started = time.perf_counter()
    name = ngsim(file, "freeway-v0", location="i-80")
    seconds, memory = time.perf_counter() - started, peak_gigabytes()
    batch, still = make_batch(store.read_metadata(name).spec, range(EPISODES)), np.zeros((EPISODES, 2))
    started = time.perf_counter()
    longest = max(map(len, roll_out(batch, lambda *_: still, STEPS)))
    return seconds, memory, EPISODES * longest / (time.perf_counter() - started)
