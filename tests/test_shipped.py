"""The shipped records, the scripts that make and ship them, and the presets."""

import runpy
from functools import cache
from pathlib import Path

import pytest
from user import CIRCLES, ROOT, records, refused, run

from stylebench.api.evaluate import Evaluation
from stylebench.data.suites import shipped_suites
from stylebench.engine.hardware import Hardware
from stylebench.methods import presets
from stylebench.methods.catalogue import shipped_algorithms
from stylebench.results.files import save_record
from stylebench.results.run import key_of


@cache
def script(name):
    return runpy.run_path(str(ROOT / f"leaderboard/{name}.py"))


def test_every_shipped_record_is_still_current(empty_store):
    """No dataset is generated here, so each has its pinned hash, and those of its demonstrations go unchecked."""
    runs, planned = script("run"), {}
    for part in runs["PARTS"].keys() - runs["named"]("paper-later"):
        planned |= {trial.run.identity: trial for trial in runs["trials_of"](part, runs["DATASETS"], "cpu", False)}
    shipped = records(ROOT / "leaderboard/records") + records(ROOT / "leaderboard/search")
    assert len(shipped) > 10_000
    for record in shipped:
        trial = planned[record.identity]
        described = trial.run
        if record.file == "imitation" and record.criterion:
            described = described.model_copy(update={"demonstrations_hash": record.demonstrations_hash})
        assert record.key == key_of(record, trial.method.defaults) == key_of(described, trial.method.defaults), (
            record.identity
        )


def test_the_papers_grid_comes_first_and_a_part_carries_on_with_its_records_alone(empty_cache, capsys, monkeypatch):
    runs = script("run")
    paper = [runs["PARTS"][part][0] for part in runs["named"]("paper")]
    assert paper == [requests[0] for requests in runs["PARTS"].values()][: len(paper)]
    assert sum(len(request.algorithms) * len(request.datasets) * request.seeds for request in paper) == 10 * 5 * 5

    monkeypatch.setitem(runs["PARTS"], "tiny", [Evaluation("cbc", [CIRCLES], "speed", preset="smoke")])
    for _ in range(2):
        run("cache clear stages")
        runs["run_part"]("tiny", [CIRCLES], Path("moved"), Hardware("cpu", 1))
    assert capsys.readouterr().out.count("tiny: 1 records") == 2
    assert not list(empty_cache.glob("stages/*"))  # so the second time trained nothing


def test_shipping_replaces_a_run_and_takes_its_pretrained_policy_along():
    ours = records(ROOT / "leaderboard/records/walker2d-vary-v0.jsonl")
    first, second = [r for r in ours if (r.algorithm, r.criterion, r.protocol) == ("scmb", "speed", "hold")][:2]
    for record in (first, second):
        save_record(record, Path("leaderboard/records"))
    again = first.model_copy(update={"seconds": 1})
    for record in (again, second.model_copy(update={"seed": 100})):
        save_record(record, Path("out"))
    policy = Path("out/policies/walker2d-vary-v0/speed/scmb-fast-seed0.safetensors")
    policy.parent.mkdir(parents=True)
    policy.write_text("weights")
    script("ship")["ship"](Path("out"), Path())
    assert records("leaderboard/records") == [again, second]
    assert [record.seed for record in records("leaderboard/search")] == [100]
    assert Path("baselines/pretrained/scmb/walker2d-vary-v0.safetensors").read_text() == "weights"


def test_a_suites_families_are_those_that_its_algorithms_declare():
    methods = shipped_algorithms()
    for suite in shipped_suites().values():
        listed = {name: family for family, members in suite.families.items() for name in members}
        partial = {None} | {method.family for name, method in methods.items() if name not in suite.algorithms}
        declared = {name: methods[name].family for name in suite.algorithms}
        assert listed == {name: family for name, family in declared.items() if family not in partial}
    members = {name for suite in shipped_suites().values() for name in (*suite.algorithms, *suite.references)}
    assert members == set(methods)


@pytest.fixture
def imitation_presets(monkeypatch):
    """Adds to a table of that family's file."""
    read = presets._read  # noqa: SLF001

    def add(preset, changes):
        table = read("imitation") | {preset: read("imitation").get(preset, {}) | changes}
        monkeypatch.setattr(presets, "_read", lambda family: table if family == "imitation" else read(family))

    return add


def test_a_preset_can_differ_by_environment_by_algorithm_and_by_both(imitation_presets):
    ant = {"temperature": 2, "dpo": {"temperature": 4}}
    imitation_presets("fast", {"temperature": 1, "Ant-v5": ant, "dpo": {"temperature": 3}})
    methods = shipped_algorithms("imitate")
    places = [(name, environment) for name in ("gaifo", "dpo") for environment in ("Hopper-v5", "Ant-v5")]
    assert [methods[name].resolve(name, "fast", [each], {})["temperature"] for name, each in places] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("preset", "changes", "cause"),
    [
        ("fast", {"temprature": 1}, "imitation.toml [fast]: 'temprature'. Did you mean temperature"),
        ("fast", {"Ant-v5": {"bco": {"temperature": 1}}}, "[fast.Ant-v5.bco]: 'temperature'"),
        ("smoke", {"dop": {"temperature": 1}}, "Did you mean dpo"),
        ("quick", {"rounds": 1}, "unknown preset in imitation.toml"),
    ],
)
def test_nothing_in_a_preset_is_dropped_in_silence(preset, changes, cause, imitation_presets):
    imitation_presets(preset, changes)
    assert cause in refused("imitate --algo dpo --demos-from hopper-expert-v0 --dry-run")
