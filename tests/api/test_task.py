"""What a `Method` is given, and what is kept of it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from user import CIRCLES, records, refused, run

import stylebench
from stylebench.assignments import Typed, parse_sweep, value_of
from stylebench.methods.own import losses, stopwatch

COMMAND = f"evaluate --algo mine:method --dataset {CIRCLES} --criterion speed --preset smoke --jobs 1"


def test_a_long_curve_is_thinned_evenly_and_keeps_every_loss(monkeypatch):
    monkeypatch.setattr(losses, "MOST_POINTS", 10)
    kept = losses.Losses({})
    for step in range(70):
        kept.add(step, {"odd" if step % 2 else "even": step})
        if step == 33:
            kept.add(step, {"rare": 1})
            kept = losses.Losses(json.loads(json.dumps(kept.saved())))
    frame = pd.DataFrame(kept.rows())
    assert frame["even"].dropna().tolist() == [*range(0, 70, 8), 68]
    assert frame["odd"].dropna().tolist() == [*range(1, 70, 8), 69]
    assert frame.query("rare == 1")["step"].item() == 33


@pytest.mark.parametrize(
    ("typed", "usual", "meant"),
    [
        ("1.10", "1.0", "1.10"),
        ("007", "001", "007"),
        ("a,b", "c", "a,b"),
        ("true", "yes", "true"),
        ("1.10,007", ["1.0"], ["1.10", "007"]),
        ("False", None, False),
        ("None", 0.5, None),
        ("1e3", 10, 1000),
        ("12345678901234567891", 1, 12345678901234567891),
        ("(64, False)", None, [64, False]),
        ('{"a": 1, "b": 2}', None, {"a": 1, "b": 2}),
    ],
)
def test_a_typed_value_means_what_its_default_says(typed, usual, meant):
    assert repr(value_of(Typed(typed), usual)) == repr(meant)


def test_a_sweep_keeps_its_words_as_typed():
    assert parse_sweep(["release=1.10, 1.1,[1,2]"]) == {"release": ["1.10", "1.1", "[1,2]"]}


def test_a_method_keeps_its_own_names_folder_and_batches(module, monkeypatch):
    monkeypatch.setenv("STYLEBENCH_CACHE", "cache")
    mine = module("""
        def train(task):
            os.makedirs("outputs", exist_ok=True)
            os.chdir("outputs")
            first, second = (next(task.batches(32)).actions for _ in range(2))
            task.log(0, **{"-log_p": (first != second).any(), "self": 2})
            return lambda observations, labels: np.zeros((len(labels), 2))

        method = stylebench.Method(train=train, settings={"seed": 7, "label": "1.0"})
    """)
    frame = stylebench.evaluate({"mine": mine.method}, CIRCLES, "speed", preset="smoke", sweep={"seed": [8]})
    assert frame[["seed", "seed (setting)"]].drop_duplicates().to_numpy().tolist() == [[0, 8]]
    assert next(Path("results").rglob("*.csv")).read_text() == "step,'-log_p,self\n0,1.0,2.0\n"
    run(f"{COMMAND} --set label=1.10 --out typed")
    assert records("typed")[0].overrides == {"label": "1.10"}
    assert "mine:method" in run("leaderboard typed --set label=1.10")


def test_training_time_outlasts_a_kill_and_leaves_out_scoring(monkeypatch):
    clock = iter([10, 13, 50, 54])
    monkeypatch.setattr(stopwatch, "SAVE_SECONDS", 1000)
    monkeypatch.setattr(stopwatch, "time", type("Clock", (), {"perf_counter": lambda: next(clock)}))
    Path("seconds").write_text("100")
    watch = stopwatch.Stopwatch(Path("seconds"), resumed=True)
    with watch.running(), watch.paused():
        pass
    assert watch.seconds == 100 + 3 + 4
    assert stopwatch.Stopwatch(Path("seconds"), resumed=False).seconds == 0


def test_a_method_is_pictured_once_it_has_run(module):
    module("method = stylebench.Method(lambda task: lambda seen, labels: np.stack([0 * labels, labels - 1], axis=1))")
    assert "does not exist" in refused("plot rollouts mine:method")
    run(f"{COMMAND} --criterion radius")
    assert "choose a run of mine:method" in refused("plot rollouts mine:method")
    assert run("plot rollouts mine:method --criterion speed") == "rollouts.png\n"
    run("render mine:method --criterion speed --steps 5 --size 64")
    assert Image.open("render.gif").size == (3 * 64, 64)
    module("method = stylebench.Method(lambda task: lambda seen, labels: np.zeros((len(labels), 2)))")
    assert "the code changed" in refused("render mine:method --criterion speed")
    assert np.all([record.training_seconds <= record.seconds for record in records()])
