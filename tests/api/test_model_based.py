"""scmb: that it is offline, that it learns, and what its columns and criteria share."""

from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import jax
import members
import numpy as np
import pytest
from user import CIRCLES, records, run

import stylebench
from stylebench.api.evaluate import Evaluation
from stylebench.engine.execute import run_batch
from stylebench.engine.hardware import Hardware
from stylebench.engine.plan import Plan, stages_of
from stylebench.envs import environment, rollout
from stylebench.envs.circle2d import simulator
from stylebench.learning import loop
from stylebench.learning.sampling import Transitions
from stylebench.methods.model_based.dynamics import Dynamics, walls
from stylebench.methods.model_based.prompts import practised
from stylebench.methods.model_based.stages import reset_rows

COLUMNS = ["scmb", "scmb-style-first", "scmb-task-first"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")


def train_without(simulators, trials, monkeypatch):
    """In this process, and with all seeds in one batch."""
    plan = Plan((trial.trained for trial in trials), Hardware("cpu", 1, memory=2**32))
    with monkeypatch.context() as patch:
        for owner, name in [(gym, "make"), (environment, "make_env"), (rollout, "make_batch"), *simulators]:
            patch.setattr(owner, name, lambda *_, **__: pytest.fail("training called a simulator"))
        assert [run_batch(batch, lambda _: None) for batch in plan.batches] == [{}] * len(plan.batches)
    return plan


def test_it_trains_without_the_simulator_and_obeys(empty_cache, monkeypatch):
    settings = {"search_steps": 10}
    trials = Evaluation("scmb", CIRCLES, preset="smoke", seeds=2, settings=settings).trials("cpu")
    plan = train_without([(simulator, "step")], trials, monkeypatch)
    assert [len(batch) for batch in plan.batches] == [2, 2, 2, 2]
    asked = ["speed", "turn_direction", "turn_direction+speed"]
    scores = stylebench.evaluate("scmb", CIRCLES, asked, preset="smoke", seeds=2, settings=settings, jobs=1)
    assert (scores.groupby("criterion")["alignment"].mean() > 50).all()  # chance is 33, 50 and 17
    assert all(record.sees == ["features", "criterion"] for record in records())
    [path] = Path("results").glob("policies/*/turn_direction+speed/*seed0.safetensors")
    turn, pace = stylebench.load_policy(path)(stylebench.load_dataset(CIRCLES).observations[:1000], "left+fast").mean(0)
    assert turn > 0 and pace > 1 / 3


def test_on_annotated_data_it_learns_where_an_episode_ends(empty_store, monkeypatch):
    """The data is a random walk. Both the prompt and the reward draw the cart to the rail's end, where it falls."""
    monkeypatch.setattr(members, "END", 1.5)
    members.collect(gym.make("Rail-v0"), episodes=100)
    Path("way.toml").write_text('labels = ["back", "forth"]\nsignal = "actions[0]"\nedges = [0]')
    rails = stylebench.annotate("mine/random-v0", ["way.toml"], name="rails-v0", terminations="failure")
    settings = {"dynamics_steps": 2000, "ascent_steps": 1000, "reward_weight": 1, "range_cost": 0, "cloning_weight": 0}
    [trial] = Evaluation("scmb", rails, preset="smoke", settings=settings).trials("cpu")
    train_without([(members.RailEnv, "step")], [trial], monkeypatch)
    policy, env = trial.method.load(trial), members.RailEnv()
    env.reset(seed=0)
    actions = [policy(env.x, "forth")]
    for _ in range(119):
        assert not env.step(actions[-1])[2]
        actions.append(policy(env.x, "forth"))
    assert env.x > 0.5 and np.mean(np.greater(actions, 0)) > 0.5
    assert policy(np.zeros(1), "back") < 0

    # A mere clone goes forth at 1/16 a step, and so falls within 40 of a review's 250 imagined steps.
    [clone] = Evaluation("scmb", rails, preset="smoke", settings=settings | {"ascent_steps": 1}).trials("cpu")
    train_without([], [clone], monkeypatch)
    back, forth = clone.trained.folder.arrays()["review/alignments"]
    assert back > 0.9 and forth < 0.25


def test_ppo_obeys_and_keeps_off_the_end_of_the_rail(empty_store, monkeypatch):
    """A clone would go forth at 1/16 a step, and fall within 40."""
    monkeypatch.setattr(members, "END", 1.5)
    members.collect(gym.make("Rail-v0"), episodes=100)
    Path("way.toml").write_text('labels = ["back", "forth"]\nsignal = "actions[0]"\nedges = [0]')
    rails = stylebench.annotate("mine/random-v0", ["way.toml"], name="rails-v0", terminations="failure")
    settings = {"dynamics_steps": 2000, "memory": True, "range_cost": 0, "cloning_weight": 0}
    settings |= {"ascent": "ppo", "ascent_steps": 500, "horizon": 8, "action_offset": 0.05}
    [trial] = Evaluation("scmb", rails, preset="smoke", settings=settings).trials("cpu")
    train_without([(members.RailEnv, "step")], [trial], monkeypatch)
    policy, env = trial.method.load(trial), members.RailEnv()
    env.reset(seed=0)
    assert policy(env.x, "forth") > 0 > policy(env.x, "back")
    assert not any(env.step(policy(env.x, "forth"))[2] for _ in range(119))


def test_only_the_network_with_a_memory_knows_a_velocity_that_the_state_hides():
    """Each episode drifts by 1 or -1 a step, and its state is only its place."""
    rng = np.random.default_rng(0)
    places = np.float32(rng.normal(size=(200, 1)) + rng.choice([-1, 1], (200, 1)) * np.arange(-5, 6)) / 5
    zeros, left = np.zeros(2000, np.float32), np.tile(np.arange(10)[::-1], 200)
    data = Transitions(places[:, :-1].reshape(-1, 1), zeros[:, None], zeros, places[:, 1:].reshape(-1, 1), zeros, left)
    inputs = {"mean": zeros[:2], "std": np.float32([0.2, 1]), "early": np.arange(0, 2000, 10)}
    dynamics = Dynamics(steps=500, hidden=(32,), early_share=0, hard_share=0, memory=True)
    recalled = dynamics.recalled(inputs, data, np.arange(12))[:, 0]
    assert abs(recalled) == pytest.approx([0, *[1] * 9, 0, 1], abs=1e-4)
    data = jax.device_put(data)
    *_, (_, states, _) = loop.train(dynamics, data, [loop.initial_state(dynamics, 0, data, inputs)], [inputs])
    model = dynamics.export(loop.unstack(states)[0].learned, data, inputs) | {"walls": (-9, 9)}
    step = dynamics.predict(model, zeros[:2, None], np.float32([[1], [-1]]), zeros[:2, None])
    assert step.next_states[0, 0] - step.next_states[1, 0] == pytest.approx(0.2, abs=0.02)  # half of the true 0.4
    assert step.disagreement.max() > 0.6


def test_walls_stand_only_where_falls_went_further_than_any_other_step():
    states = np.float32([[1.2, 0, 5], [0.8, 3, -5], [1, -1, 0], [0.7, 2, 4], [1.1, 4, 0]])
    fell = np.array([False, False, False, True, True])
    assert walls(states, fell) == pytest.approx(np.array([[0.8, -np.inf, -np.inf], [np.inf, 3, np.inf]]))
    assert np.isinf(walls(states, fell & False)).all()


def test_columns_and_criteria_share_every_stage():
    def trained(*request):
        trials = Evaluation(*request).trials("cpu", generate=False)
        return [(stage.kind, stage.key) for stage in stages_of(trial.trained for trial in trials)]

    everything = trained(COLUMNS, "halfcheetah-fixed-v0")
    assert [kind for kind, _ in everything] == ["dynamics", "cloning", *(f"{name} policy" for name in COLUMNS)]
    assert trained("scmb-task-first", "halfcheetah-fixed-v0", "angle") == everything
    assert trained("scmb", "halfcheetah-fixed-v0", "speed+angle") == everything[:3]


def test_one_setting_serves_an_environment_within_the_arithmetic_of_sciql():
    trials = Evaluation(["scmb-task-first", "sciql"]).trials("cpu", generate=False)
    ours = [trial for trial in trials if trial.run.algorithm != "sciql"]
    assert len({(trial.task.card.environment, str(trial.run.settings)) for trial in ours}) == 2
    for dataset in {trial.task.card.name for trial in ours}:
        cells = [trial for trial in trials if trial.task.card.name == dataset]
        flops = [sum(stage.cost.flops for stage in stages_of(c.trained for c in cells[first::2])) for first in (0, 1)]
        assert flops[0] < flops[1]


def test_the_odds_of_prompts():
    size = stylebench.Criterion(name="size", labels=["s", "m", "l"], promptable=["s", "m"], function=np.zeros)
    side = stylebench.Criterion(name="side", labels=["left", "right"], promptable=["left"], function=np.zeros)
    prompts, odds = practised([size, side], np.array([[0, 0], [1, 1], [2, 0]]))
    found = {tuple(np.flatnonzero(prompt)): chance for prompt, chance in zip(prompts, odds, strict=True) if chance}
    assert found == pytest.approx({(0,): 0.2125, (1,): 0.2125, (3,): 0.425, (0, 3): 0.15})


def test_a_piece_of_a_cut_episode_is_no_reset():
    states = np.float32([[0], [1], [2], [3], [9], [10]])
    pieces = SimpleNamespace(observations=states, next_observations=states + 1, episode_bounds=np.array([0, 2, 4, 6]))
    assert set(reset_rows(pieces)) == {0, 4}


def test_a_bad_setting_is_refused_before_any_work():
    assert "horizon" in run(f"evaluate --algo scmb --dataset {CIRCLES} --set horizon=0", status=2)
