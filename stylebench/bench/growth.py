"""What must not slow down as it goes on: saving records, and the steps of `StyleWrapper`."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import gymnasium as gym
import numpy as np

from stylebench.api.wrapper import StyleWrapper
from stylebench.engine.hardware import Hardware
from stylebench.report.leaderboard import shipped_records
from stylebench.results.files import as_line, read_records, save_record

RECORDS, STEPS, TIMED = 10_000, 10_000, 100


def report(hardware: Hardware) -> Iterator[str]:
    yield "| work | at first (ms) | later (ms) |\n|---|--:|--:|"
    rows = {f"saving a record, beside none and {RECORDS:,}": (_saving(1), _saving(RECORDS))}
    for criterion in ("speed", "radius"):
        rows[f"a step under {criterion}, up to step {STEPS:,}"] = _stepping(f"circle2d/{criterion}")
    for work, (first, later) in rows.items():
        yield f"| {work} | {1000 * first:.3f} | {1000 * later:.3f} |"


def _saving(held: int) -> float:
    """Without the first save, which indexes a file that came from elsewhere."""
    [(record, _), *_] = read_records(shipped_records() / "circle2d-inplace-v0.jsonl")
    records = [record.model_copy(update={"seed": seed}) for seed in range(held + TIMED)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"{record.file}.jsonl").write_text("".join(map(as_line, records[1:held])), "utf-8")
        save_record(records[0], Path(folder))
        started = time.perf_counter()
        for new in records[held:]:
            save_record(new, Path(folder))
        return (time.perf_counter() - started) / TIMED


def _stepping(criterion: str) -> tuple[float, float]:
    env = StyleWrapper(gym.make("stylebench/Circle2d-v0", max_episode_steps=2 * STEPS), criterion)
    env.reset(seed=0)
    times = []
    for _ in range(STEPS):
        times.append(time.perf_counter())
        env.step(np.array([0.1, 0], np.float32))
    seconds = np.diff(times)
    return float(np.median(seconds[:TIMED])), float(np.median(seconds[-TIMED:]))
