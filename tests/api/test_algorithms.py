"""The contract that every shipped algorithm keeps, and the sharing between them."""

import io
import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pins
import pytest
from user import CHEETAHS, CIRCLES, ROOT, run

import stylebench
from stylebench.api.evaluate import Evaluation
from stylebench.api.tasks import tasks_of
from stylebench.data.suites import find_suite
from stylebench.engine.plan import stages_of
from stylebench.methods.catalogue import shipped_algorithms
from stylebench.results.files import read_records

PAPER = find_suite().core
PLUS = ("sciql-plus", "sciql-plus-style-first", "sciql-plus-task-first")
EXPRESSIVE = ("cflow", "cfql", "cdt")
pytestmark = pytest.mark.xdist_group("sweep")
SMOKE = f"--dataset {CIRCLES} --criterion speed --preset smoke --device cpu"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    out = tmp_path_factory.mktemp("swept")
    pins.run_all(out, jobs=2)
    return out


def planned(*request, **options):
    return Evaluation(*request, **options).trials("cpu", generate=False)


def records(folder):
    return {record.algorithm: record for record, _ in read_records(folder)}


@pytest.mark.parametrize("name", PAPER + PLUS + EXPRESSIVE)
def test_every_algorithm_leaves_a_policy_that_earns_its_record(swept, name):
    record = records(swept)[name]
    [path] = swept.glob(f"policies/{CIRCLES}/speed/{name}-smoke-seed0.safetensors")
    policy = stylebench.load_policy(path)
    actions = policy(100 * stylebench.load_dataset(CIRCLES).observations[:50], "fast")
    assert actions.shape == (50, 2)
    assert np.abs(actions).max() <= 1
    again = stylebench.evaluate_policy(policy, CIRCLES, "speed", name="again", episodes=2)
    assert again["alignment"].tolist() == pytest.approx([label.alignment for label in record.labels], abs=0.2)
    if name == "bc":
        assert again["alignment"].mean() == pytest.approx(100 / 3, abs=0.1)
    elif not name.endswith(("task-first", "beta3")):  # those two put the task first
        assert again["alignment"].mean() > (50 if name == "sciql" else 60)  # chance is 33
    assert record.dataset_hash == stylebench.load_dataset(CIRCLES).content_hash


@pytest.mark.parametrize("name", pins.METHODS)
def test_an_algorithm_computes_what_its_revision_is_pinned_to(swept, name):
    """If you meant to change it, raise its revision in baselines/, and run tests/pins.py."""
    pinned = json.loads(pins.FILE.read_text())[pins.pin_name(name)]
    for kind, numbers in pins.result(swept, name).items():
        assert numbers == pytest.approx(pinned[kind], **pins.ROUNDING[kind]), kind


@pytest.mark.parametrize("name", ["cflow", "cfql"])
def test_a_policy_that_samples_draws_from_the_evaluations_seed(swept, name):
    policy = stylebench.load_policy(next(swept.glob(f"policies/{CIRCLES}/speed/{name}-smoke-seed0.safetensors")))

    def after(seed):
        scores = stylebench.evaluate_policy(policy, CIRCLES, "speed", name="again", seed=seed, episodes=1, out=None)
        return scores["normalized_return"].tolist(), policy(np.zeros(12), "slow").tolist()

    first, other, again = after(1), after(2), after(1)
    assert first == again
    assert first[1] != other[1]


def test_the_weights_are_the_papers_formulas():
    tables = {"task_advantage": [[0.5]], "style_advantage": [[-1.0, 2.0]], "chi": [[0.2, 0.8]]}
    tables = {name: np.array(table) for name, table in tables.items()} | {"density_ratio": np.array([[0.2, 0.8]])}
    by_hand = {
        "bcpmi": [0.2 / 0.25, 0.8 / 0.75],
        "sorl": [0.2, 0.8],
        "sorl-beta1": [0.32974, 1.31898],
        "sorl-beta3": [0.89634, 3.58535],
        "sciql": [0.049787, 100],
        "sciql-style-first": [0.074527, 100],
        "sciql-task-first": [0.69254, 100],
    }
    for name, weights in by_hand.items():
        method = shipped_algorithms()[name]
        beta = method.resolve(name, "paper", (), {}).get("beta", 0)
        samples = stylebench.Samples(tables, np.array([0, 1, 1, 1]), 2, beta, 100)
        assert method.weight(samples)[0] == pytest.approx(weights, rel=1e-4), name


def test_each_shared_stage_is_planned_once():
    trials = planned(["all", "cfql"], CIRCLES, preset="paper", seeds=1)
    kinds = Counter(stage.kind for stage in stages_of(trial.stage for trial in trials))
    assert (kinds["task critic"], kinds["bc policy"], kinds["flow"]) == (1, 1, 1)
    assert kinds["style critic"] == kinds["mine estimator"] == kinds["softmax estimator"] == kinds["sciql policy"] == 6


@pytest.mark.parametrize(
    ("dataset", "settings", "task", "style"),
    [("fixed", {"task_expectile": 0.9}, 0.9, 0.7), ("vary", {"task_expectile": "same", "expectile": 0.6}, 0.6, 0.6)],
)
def test_the_task_critic_can_have_an_expectile_of_its_own(dataset, settings, task, style):
    [trial] = planned("sciql-task-first", f"halfcheetah-{dataset}-v0", "speed", settings=settings)
    critics = trial.trained.needs.values()
    assert {stage.kind: stage.learner.expectile for stage in critics} == {"task critic": task, "style critic": style}


def test_a_critics_width_is_a_share_of_the_policys():
    [trial] = planned("sciql-task-first", CIRCLES, "speed", settings={"hidden": [64, 9], "critic_width": 0.25})
    policy = trial.trained
    assert [stage.learner.hidden for stage in (policy, *policy.needs.values())] == [(64, 9), (16, 3), (16, 3)]


@pytest.mark.parametrize("variant", ["", "-style-first", "-task-first"])
def test_sciql_plus_takes_at_most_one_and_a_half_times_the_arithmetic(variant):
    trials = planned([f"sciql{variant}", f"sciql-plus{variant}"])
    flops = [sum(stage.cost.flops for stage in stages_of([trial.stage])) for trial in trials]
    ratios = np.divide(flops[1::2], flops[::2])
    assert len(ratios) == 27 and ratios.max() <= 1.5


def test_a_column_alone_on_one_worker_equals_that_column_in_the_sweep(swept, empty_cache, tmp_path):
    table = run(f"evaluate --algo sciql-style-first {SMOKE} --jobs 1")
    assert records(tmp_path / "results")["sciql-style-first"].labels == records(swept)["sciql-style-first"].labels
    assert all(label in table for label in ("slow", "medium", "fast", "mean"))
    assert list(tmp_path.glob("results/policies/*/speed/*.png"))
    assert "style critic" in run("cache list --stages")
    run("cache clear stages")
    assert "style critic" not in run("cache list --stages")


def test_a_dry_run_tells_what_is_cached_and_what_the_output_holds(swept, tmp_path):
    lines = run(f"evaluate --algo sciql {SMOKE} --set beta=2 --dry-run").splitlines()
    assert [line.split()[:3] for line in lines[:2]] == [["cached", "style", "critic"], ["run", "sciql", "policy"]]
    assert lines[-1].startswith("Time: about")
    assert not (tmp_path / "results").exists()
    assert "To run: nothing" in run(f"evaluate --algo all {SMOKE} --out {swept} --dry-run")


def test_a_dry_run_names_the_datasets_to_generate_and_the_disk_space_that_they_take(empty_store, empty_cache):
    command = f"evaluate --algo sciql-style-first {SMOKE}"
    summary = run(f"{command} --dry-run")
    assert f"Datasets to generate: {CIRCLES}." in summary and not list(empty_store.rglob("*.hdf5"))
    run(command)
    used = sum(path.stat().st_size for folder in (empty_store, empty_cache) for path in folder.rglob("*"))
    assert 1e6 * int(re.search(r"Disk space: about (\d+) MB", summary)[1]) == pytest.approx(used, rel=0.25)
    assert "Datasets to generate" not in run(f"{command} --seeds 2 --dry-run")


def test_every_stage_leaves_its_loss_curves(swept):
    curves = list(swept.glob("losses/*/*.csv"))
    assert len(curves) == 20 + 4 + 2 + 5 + 3  # policies, critics, estimators, models and clones, imitators
    assert all(pd.read_csv(path)["step"].iloc[-1] in (20, 250, 300) for path in curves)


def test_the_leaderboard_reads_the_records(swept):
    rows = pd.read_csv(io.StringIO(run(f"leaderboard {swept} --format csv")))
    assert rows.query("algorithm == 'bc' and metric == 'alignment'")["mean"].item() == pytest.approx(100 / 3, abs=1e-3)


@pytest.mark.parametrize("estimator", ["ind", "mine", "sigmoid", "softmax"])
def test_sorl_and_sciql_take_every_estimator(swept, estimator):
    scores = stylebench.evaluate(["sorl", "sciql"], CIRCLES, "speed", preset="smoke", settings={"estimator": estimator})
    assert (scores.groupby("algorithm")["alignment"].mean() > 45).all()  # chance is 33


@pytest.mark.parametrize("name", ["cbc", "sciql-plus"])
def test_halfcheetah(name):
    """One that ignored its prompt would have at most 100 for the two together. So short a training never runs."""
    scores = stylebench.evaluate(name, CHEETAHS, "torso_height", preset="smoke").set_index("label")["alignment"]
    assert min(scores["crawling"], scores["normal"]) > 90


def test_a_dataset_and_its_pieces_share_just_the_stages_that_cannot_tell_them_apart(swept, empty_cache):
    recipe = (ROOT / "generators/circle2d-navigate-v0.toml").read_text()
    Path("pieces-v0.toml").write_text(recipe.replace("episodes = 1000", "episodes = 40\nsegment_steps = 100"))
    run("generate pieces-v0.toml")

    def sharing(names, **options):
        trials = Evaluation(names, [CIRCLES, "pieces-v0"], "speed", preset="smoke", **options).trials("cpu")
        assert len({trial.key for trial in trials}) == len(trials)
        policies = Counter((trial.run.algorithm, trial.trained.key) for trial in trials)
        return sorted(name for (name, _), count in policies.items() if count == 2)

    blind = ["bc", "bcpmi", "cbc", "cflow", "cfql", "sciql", "sciql-plus", "sorl"]
    assert sharing(PAPER + PLUS + EXPRESSIVE) == blind
    assert sharing("sciql", settings={"relabel": "current:0.9+future:0.1"}) == []
    # In a cache of their own, they learn from the pieces what they learned from the whole.
    run(f"evaluate --algo {' --algo '.join(blind)} {SMOKE.replace(CIRCLES, 'pieces-v0')}")
    assert {name: each.labels for name, each in records(Path("results")).items()} == {
        name: records(swept)[name].labels for name in blind
    }


def test_a_further_shipped_dataset_runs_only_when_it_is_named():
    papers = set(pd.read_csv(ROOT / "leaderboard/paper_results.csv")["dataset"])
    assert {card.name for card, _ in tasks_of(find_suite(), ["speed"])} == papers
    assert [card.name for card, _ in tasks_of(find_suite("walker2d"), ["speed"])] == [
        "walker2d-fixed-v0",
        "walker2d-vary-v0",
    ]
