import queue
import runpy
import sys
import threading
from pathlib import Path

import pytest
from user import CIRCLES, ROOT, finish, kill_at_a_checkpoint, run, start

import stylebench
from stylebench.api.evaluate import Evaluation
from stylebench.api.grid import Grid
from stylebench.engine import cache
from stylebench.engine.hardware import Hardware
from stylebench.results.files import read_records

SMOKE = f"--dataset {CIRCLES} --criterion speed --preset smoke --device cpu"


def scores(folder):
    return [record.labels for record, _ in read_records(Path(folder))]


def test_after_kill_9_it_carries_on_from_a_checkpoint_to_the_same_numbers(empty_cache, monkeypatch):
    monkeypatch.delenv("XLA_FLAGS")  # resuming must be exact in the program that users get
    command = f"evaluate --algo sciql {SMOKE} --set critic_steps=10000"
    kill_at_a_checkpoint(command, empty_cache)
    run(command)
    assert next(read_records(Path("results")))[0].seconds > 1e6
    run("cache clear stages")
    run(f"{command} --out whole")
    assert scores("results") == scores("whole")


def test_two_commands_share_one_cache(empty_cache):
    for process in [start(f"evaluate --algo cbc {SMOKE} --out {out}") for out in "ab"]:
        finish(process)
    first, second = (next(read_records(Path(out)))[0] for out in "ab")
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


def test_batched_on_several_devices_equals_one_by_one(empty_cache, monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_force_host_platform_device_count=2", prepend=" ")
    request = Evaluation(["bc", "cbc"], CIRCLES, ["speed", "radius"], preset="smoke", settings={"policy_steps": 20})
    together = Grid(request.entries("together"), Path("a"), Hardware("cpu", workers=2, devices=2, memory=2**30))
    alone = Grid(request.entries("alone"), Path("b"), Hardware("cpu", workers=2))
    assert [len(batch) for batch in together.plan.batches if batch[0].kind.endswith("policy")] == [1, 2]
    together.run()
    alone.run()
    assert len(together.records) == len(alone.records) == 4
    policies = [stage for stage in together.plan.stages if stage.kind.endswith("policy")]
    assert {stage.folder.header["device_id"] for stage in policies} == {0, 1}
    observations = stylebench.load_dataset(CIRCLES).observations[::1000]
    for path in Path("a").rglob("*.safetensors"):
        batched, single = (stylebench.load_policy(Path(out, *path.parts[1:])) for out in "ab")
        assert batched(observations, 2) == pytest.approx(single(observations, 2), abs=1e-4)


def test_batches_keep_to_the_memory_budget():
    entries = Evaluation("cbc", CIRCLES, "speed", seeds=10).entries("gpu")

    def largest(memory):
        return max(map(len, Grid(entries, Path("out"), Hardware("gpu", 1, memory=memory)).plan.batches))

    assert largest(10**6) == 1 < largest(2 * 10**8) < largest(10**10) == 10


def test_the_shipped_grid_is_ordered_and_carries_on_with_its_records_alone(empty_cache, capsys):
    script = runpy.run_path(str(ROOT / "leaderboard" / "run.py"))
    paper = [script["PARTS"][part][0] for part in script["named"]("paper")]
    assert paper == [requests[0] for requests in script["PARTS"].values()][: len(paper)]
    assert all("sciql" in request.algorithms for request in paper[:2])
    identities = [entry.place.identity for request in paper for entry in request.entries("cpu", generate=False)]
    assert len(identities) == len(set(identities)) == 27 * 10 * 5

    script["PARTS"]["tiny"] = [Evaluation("cbc", [CIRCLES], "speed", preset="smoke")]
    for _ in range(2):
        run("cache clear stages")
        script["run_part"]("tiny", [CIRCLES], Path("moved"), Hardware("cpu", 1))
    assert capsys.readouterr().out.count("tiny: 1 records") == 2
    assert not list(empty_cache.glob("stages/*"))  # so the second time trained nothing
