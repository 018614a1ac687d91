"""A key changes exactly when its result may."""

import random
import threading
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest
from user import CIRCLES, records, refused, run

import stylebench
from stylebench.api.evaluate import Evaluation
from stylebench.api.imitate import Imitating
from stylebench.code.fingerprint import fingerprint
from stylebench.criteria.criterion import definition_hash
from stylebench.engine.plan import stages_of

CRITIC, POLICY, ROLLOUTS = "critic", "policy", "rollouts"
EVERYTHING = {CRITIC, POLICY, ROLLOUTS}
# Each input: two values, and the stages of sciql that it determines.
INPUTS = {
    "datasets": ([CIRCLES, "circle2d-inplace-e3-v0"], EVERYTHING),
    "edge": ([0, 0.05], EVERYTHING),
    "first_seed": ([0, 1], EVERYTHING),
    "partitionable": ([True, False], EVERYTHING),
    "protocols": (["hold", "noise"], {ROLLOUTS}),
    "episodes": ([2, 3], {ROLLOUTS}),
    "promptable": ([None, ["no"]], {ROLLOUTS}),
    "beta": ([1, 3], {POLICY, ROLLOUTS}),
    "policy_steps": ([10, 20], {POLICY, ROLLOUTS}),
    "draw_by_weight": ([True, False], {POLICY, ROLLOUTS}),
    "critic_steps": ([10, 20], EVERYTHING),
    "expectile": ([0.7, 0.8], EVERYTHING),
    "relabel": (["random", "future"], EVERYTHING),
    "standardise": ([True, False], EVERYTHING),
    "hidden": ([[8], [8, 8]], EVERYTHING),
    "learning_rate": ([1, np.float32(1)], set()),
    "task_expectile": ([0.6, 0.9], set()),
    "estimator_steps": ([10, 20], set()),
    "description": (["", "Words."], set()),
}


def planned(inputs):
    settings = dict(inputs)
    edge, promptable, description = (settings.pop(name) for name in ("edge", "promptable", "description"))
    criterion = stylebench.Criterion(
        name="hurry",
        labels=["no", "yes"],
        function=lambda episode: episode.actions[:, 0] > edge,
        promptable=promptable,
        description=description,
    )
    request = {name: settings.pop(name) for name in ("datasets", "protocols", "first_seed")}
    with jax.threefry_partitionable(settings.pop("partitionable")):
        [trial] = Evaluation("sciql", criteria=criterion, settings=settings, **request).trials("cpu")
    return trial.key, {stage.kind.split()[-1]: stage.key for stage in stages_of([trial.stage])}


@pytest.mark.parametrize("changed", INPUTS)
def test_one_input_at_a_time_changes_the_keys_that_it_determines(changed):
    rng = random.Random(changed)
    inputs = {name: rng.choice(values) for name, (values, _) in INPUTS.items()}
    values, determined = INPUTS[changed]
    (record, stages), (other_record, others) = (planned(inputs | {changed: value}) for value in values)
    assert {kind for kind in stages if stages[kind] != others[kind]} == determined
    assert (record != other_record) == bool(determined)


def test_an_imitations_key_holds_its_settings_its_demonstrations_and_its_judge():
    def key(label="fast", **settings):
        [trial] = Imitating("bco", CIRCLES, "speed", label, None, None, preset="smoke", settings=settings).trials("cpu")
        return trial.key

    assert key() == key(label=2) == key(lambda_cycle=1)  # which is DPO's
    assert len({key(), key("slow"), key(demos=1), key(rounds=7), key(episodes=1)}) == 5


def test_other_reference_returns_outdate_a_record_and_no_stage():
    [trial] = Evaluation("cbc", CIRCLES, "speed").trials("cpu")
    other = replace(trial, run=trial.run.model_copy(update={"reference_returns": (0, 1)}))
    assert (other.stage.key == trial.stage.key, other.key == trial.key) == (True, False)


REACHES = {
    "a closure": "def make(n): return lambda: n\nf = make(VALUE)",
    "a default": "def f(n=VALUE): return n",
    "a keyword default": "def f(*, n=VALUE): return n",
    "a global": "n = VALUE\ndef f(): return n",
    "a helper's global": "n = VALUE\ndef g(): return n\ndef f(): return [g() for _ in 'a']",
    "a cached helper": "import functools\nn = VALUE\n@functools.cache\ndef g(): return n\ndef f(): return g()",
    "an array": "n = np.zeros(5000)\nn[2500] = VALUE\ndef f(): return n",
    "a partial": "import functools\ndef g(n): return n\nf = functools.partial(g, VALUE)",
    "an object": "class A:\n  def __call__(self): return self.n\nf = A()\nf.n = VALUE",
    "a bound method": "class A:\n  def g(self): return self.n\na = A()\na.n = VALUE\nf = a.g",
    "a class": "class A: n = VALUE\ndef f(): return A.n",
    "a cycle": "n = [VALUE]\nn.append(n)\ndef f(): return n, f",
    "the environment": "def f(): return os.environ['N']",
    "a chosen lambda": "f = [lambda: 0, lambda: 1][VALUE]",
}


@pytest.mark.parametrize("way", REACHES)
def test_every_value_that_a_function_reaches_counts(way, module, monkeypatch):
    def hashed(value):
        monkeypatch.setenv("N", str(value))
        return fingerprint(module(REACHES[way].replace("VALUE", "int(os.environ['N'])")).f)

    assert hashed(0) == hashed(0) != hashed(1)


def test_what_cannot_be_hashed_is_never_reused(capsys):
    waiting = threading.Thread(), (step for step in range(3))
    criterion = stylebench.Criterion(name="odd", labels=["no", "yes"], function=lambda episode: waiting)
    assert definition_hash(criterion) != definition_hash(criterion)
    assert "computed again" in capsys.readouterr().err


def test_an_edited_criterion_outdates_its_labels_and_its_record(module):
    source = "hurry = stylebench.Criterion(name='hurry', labels='ny', function=lambda e: e.actions[:, 1] {} 0)"
    for sign, label in ((">", 1), ("<", 0)):
        criterion = module(source.format(sign).replace("'ny'", "['no', 'yes']")).hurry
        dataset = stylebench.load_dataset(CIRCLES, criterion)
        assert (dataset.labels["hurry"][dataset.actions[:, 1] > 0] == label).all()
        stylebench.evaluate("random", CIRCLES, criterion, preset="smoke")
    assert len(records()) == len(Path(f"results/{CIRCLES}.replaced").read_text().splitlines()) == 1


def test_a_raised_revision_outdates_a_record_and_a_new_setting_at_its_default_does_not():
    [trial] = Evaluation("sciql", CIRCLES, "speed").trials("cpu")
    older = {key: value for key, value in trial.run.settings.items() if key != "critic_width"}
    assert trial.changes_since(trial.run.model_copy(update={"settings": older}))  # `fast` has 0.5
    assert trial.changes_since(trial.run.model_copy(update={"revision": 2}))
    [trial] = Evaluation("sciql", CIRCLES, "speed", settings={"critic_width": 1}).trials("cpu")
    assert not trial.changes_since(trial.run.model_copy(update={"settings": older}))


def test_seeds_of_one_name_with_other_settings_are_never_averaged():
    for seed, width in ((0, 64), (np.int64(1), np.int32(512))):
        options = {"name": "mine", "seed": seed, "settings": {"width": width}}
        stylebench.evaluate_policy(lambda o, z: np.zeros((len(o), 2)), CIRCLES, "speed", **options)
    assert "mixed settings" in refused("leaderboard results")


def test_names_that_differ_by_a_space_keep_a_policy_each():
    algorithms = {"my algo": stylebench.Algorithm(), "my-algo": stylebench.Algorithm(labels="none")}
    stylebench.evaluate(algorithms, CIRCLES, "speed", preset="smoke", jobs=1)
    policies = map(stylebench.load_policy, Path("results").rglob("*.safetensors"))
    assert sorted(policy.card.algorithm for policy in policies) == ["my algo", "my-algo"]
    assert "my algo" in run("leaderboard results")
