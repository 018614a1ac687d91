"""A user's own training function, sweeps and curves."""

import contextlib
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from members import install
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray
from user import CIRCLES, finish, records, refused, run, start, table, wait_until

import stylebench
from stylebench.tensors import load_tensors

SMOKE = f"--dataset {CIRCLES} --criterion speed --preset smoke --jobs 1"
MEANS = """
    def train(task):
        with open("trained", "a") as log:
            print(task.seed, task.settings["gain"], file=log)
        batch = next(task.batches(2000))
        means = np.array([batch.actions[batch.labels == label].mean(axis=0) for label in range(3)])
        task.log(1, loss=task.settings["gain"])
        policy = lambda observations, labels: task.settings["gain"] * means[labels]
        task.score(policy, 1)
        return policy

    method = stylebench.Method(train=train, settings={"gain": 1.0, "name": "a"}, family="means", sees="features")
"""


def test_a_method_is_swept_and_never_trains_twice(module):
    module(MEANS)
    install("[stylebench.algorithms]\nmeans = mine:method\n")
    command = f"evaluate --algo means {SMOKE} --seeds 2 --sweep gain=0,1"
    summary = run(f"{command} --dry-run")
    assert "To run: policy × 4, rollouts × 4." in summary and "Time: unknown for the " in summary
    run(f"{command} --log tensorboard")
    run(f"{command} --protocol switch --out elsewhere")
    assert sorted(Path("trained").read_text().splitlines()) == ["0 0.0", "0 1.0", "1 0.0", "1 1.0"]

    points = table("sweep", "--by criterion").set_index("settings")
    assert points["alignment"].to_dict() == pytest.approx({"gain=0.0": 100 / 3, "gain=1.0": 100}, abs=1e-3)
    assert "--table sweep" in refused("leaderboard results")
    assert table("alignment", "--by criterion --set gain=1")["means (external)"].item() == 100
    assert "means (external) (sees features)" in run("leaderboard results --set gain=1")
    assert sorted(record.curve[0].alignment for record in records()) == [33.3333, 33.3333, 100, 100]
    assert sorted(pd.read_csv(path)["loss"].item() for path in Path("results").rglob("*.csv")) == [0, 0, 1, 1]
    boards = [EventAccumulator(str(path)).Reload() for path in Path("results/tensorboard").glob("*/*")]
    assert sorted(make_ndarray(board.Tensors("losses/loss")[0].tensor_proto) for board in boards) == [0, 0, 1, 1]
    assert run("plot curves results") == "curves.png\n"


def test_a_fault_fails_its_own_cell_and_shows_the_users_traceback(module):
    module("""
        def train(task):
            answers = [lambda n: np.zeros((n, 2)), lambda n: np.zeros(2), lambda n: np.full((n, 2), np.nan)]
            answer = answers[task.seed]
            return lambda observations, labels: answer(len(labels))

        method = stylebench.Method(train=train)
    """)
    error = run(f"evaluate --algo mine:method {SMOKE} --seeds 4", status=1)
    assert [record.seed for record in records()] == [0]
    assert "seed 1): the policy returned shape (2,), not (6, 2), at step 0" in error
    assert "seed 2): the policy returned NaN or an infinity at step 0" in error
    assert "answer = answers[task.seed]" in error
    assert "IndexError" in error
    assert "stylebench/" not in error


def test_a_worker_gets_the_values_that_were_planned_and_a_policy_need_not_pickle(module):
    mine = module("""
        THROTTLE = 0

        def train(task):
            steps = (step for step in range(10**6))
            return lambda observations, labels: np.full((len(labels), 2), THROTTLE + 0 * next(steps))
    """)
    for mine.THROTTLE, alignments in ((-1, [100, 0, 0]), (1, [0, 0, 100])):
        scores = stylebench.evaluate({"mine": stylebench.Method(mine.train)}, CIRCLES, "speed", preset="smoke", jobs=1)
        assert scores["alignment"].tolist() == alignments


def alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"


def test_a_killed_command_leaves_no_process_and_its_method_finds_its_folder_again(module):
    module("""
        import subprocess

        def train(task):
            if not (task.folder / "checkpoint").exists():
                (task.folder / "checkpoint").touch()
                child = subprocess.Popen(["sleep", "600"])
                open(f"pids {os.getpid()} {child.pid}", "w").close()
                child.wait()
            return lambda observations, labels: np.zeros((len(labels), 2))

        method = stylebench.Method(train=train)
    """)
    process = start(command := f"evaluate --algo mine:method {SMOKE}")
    wait_until(lambda: list(Path().glob("pids *")), process)
    os.kill(process.pid, 9)
    process.communicate(timeout=60)  # which ends only when nothing holds its pipes
    pids, deadline = next(Path().glob("pids *")).name.split()[1:], time.monotonic() + 60
    while any(map(alive, pids)):  # a killed process closes its pipes a moment before it is gone
        assert time.monotonic() < deadline
    assert "medium" in finish(start(command))


def test_scoring_while_it_trains_changes_no_final_number(empty_cache):
    command = f"evaluate --algo cbc {SMOKE} --set policy_steps=300"
    run(command)
    run("cache clear stages")
    run(f"{command} --score-every 100 --out scored")
    [plain], [scored] = records(), records("scored")
    assert plain.labels == scored.labels
    np.testing.assert_equal(*(load_tensors(next(Path(out).rglob("*.safetensors"))) for out in ("results", "scored")))
    assert [point.step for point in scored.curve] == [100, 200, 300]
    assert scored.curve[-1].alignment > 60
    final = np.mean([scored.label_return(result) for result in scored.labels])
    assert scored.curve[-1].normalized_return != pytest.approx(final, abs=1e-3)  # on other resets


def test_a_key_that_no_method_uses_is_named_and_copies_no_record(capsys):
    for settings in ({}, {"q_gradient": 1}):
        stylebench.evaluate("random", CIRCLES, "speed", preset="smoke", settings=settings)
    assert "no chosen method uses the setting q_gradient" in capsys.readouterr().err
    assert [record.overrides for record in records()] == [{}]
    listed = stylebench.evaluate(["cbc", "sciql"], CIRCLES, "speed", sweep={"beta": [1, 2]}, dry_run=True)["stage"]
    kinds = ["cbc policy", "style critic", "sciql policy", "sciql policy"]
    assert [title.partition(" (")[0] for title in listed if "rollouts" not in title] == kinds
