import queue
import sys
import threading
from pathlib import Path

import pytest
from user import CIRCLES, finish, kill_at_a_checkpoint, records, run, start

from stylebench.engine import cache
from stylebench.results.files import read_records

SMOKE = f"--dataset {CIRCLES} --criterion speed --preset smoke --device cpu"


def scores(folder):
    return [record.labels for record, _ in read_records(Path(folder))]


def test_after_kill_9_it_carries_on_from_a_checkpoint_to_the_same_numbers(empty_cache, monkeypatch):
    monkeypatch.delenv("XLA_FLAGS")  # resuming must be exact in the program that users get
    command = f"evaluate --algo sciql {SMOKE} --set critic_steps=10000"
    kill_at_a_checkpoint(command, empty_cache)
    run(command)
    assert records()[0].seconds > 1e6
    run("cache clear stages")
    run(f"{command} --out whole")
    assert scores("results") == scores("whole")


def test_two_commands_share_one_cache(empty_cache):
    for process in [start(f"evaluate --algo cbc {SMOKE} --out {out}") for out in "ab"]:
        finish(process)
    first, second = (records(out)[0] for out in "ab")
    assert (first.labels, first.seconds) == (second.labels, second.seconds)  # so it was trained once


def test_whoever_waits_for_a_stage_says_so_and_then_goes_on(empty_cache, monkeypatch):
    said = queue.Queue()
    monkeypatch.setattr("stylebench.files.notice", said.put)

    def second():
        with cache.locked(["shared"]):
            said.put("running")

    with cache.locked(["shared"]):
        threading.Thread(target=second).start()
        assert "Waiting for another command" in said.get(timeout=60)
        assert said.empty()
    assert said.get(timeout=60) == "running"


def test_a_loss_that_is_not_finite_names_its_stage_and_gives_no_score():
    error = run(f"evaluate --algo sciql {SMOKE} --set learning_rate=1e30", status=1)
    assert f"style critic ({CIRCLES}, speed, seed 0): its loss was not finite" in error
    assert not list(Path().glob("results/*.jsonl"))


@pytest.mark.parametrize(("weight", "cause"), [("1 / 0", "ZeroDivisionError"), ("os._exit(3)", "died with status 3")])
def test_a_failure_stops_only_what_depends_on_it(weight, cause, monkeypatch):
    monkeypatch.delitem(sys.modules, "broken", raising=False)
    monkeypatch.syspath_prepend(Path.cwd())
    Path("broken.py").write_text(f"import os, stylebench\nalgo = stylebench.Algorithm(weight=lambda s: {weight})")
    assert cause in run(f"evaluate --algo broken:algo --algo cbc {SMOKE} --jobs 1", status=1)
    assert [record.algorithm for record, _ in read_records(Path("results"))] == ["cbc"]


def test_a_stage_that_leaves_no_result_is_named_though_it_reported_no_error(empty_cache, monkeypatch):
    def lose_every_result(batches, hardware):  # as on a node that has a cache of its own
        yield from ((batch, {}) for batch in batches)

    monkeypatch.setattr("stylebench.engine.plan.run_locally", lose_every_result)
    said = run(f"evaluate --algo sciql {SMOKE}", status=1).partition("these stages failed:\n")[2]
    [line] = said.splitlines()
    assert line.startswith(f"  style critic ({CIRCLES}, speed, seed 0): it reported no error, but {empty_cache}")
