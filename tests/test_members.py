"""The contract of every environment and every protocol, and a toy of each kind. Methods: api/test_algorithms.py."""

from contextlib import closing
from pathlib import Path

import gymnasium as gym
import members
import numpy as np
import pytest
from user import CHEETAHS, records, refused, run, table

import stylebench
from stylebench.api.evaluate import Evaluation
from stylebench.envs.environment import environments
from stylebench.envs.rollout import reset_seeds, roll_out
from stylebench.protocols.protocol import shipped_protocols

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")
ENVIRONMENTS = environments() | {"Rail-v0": members.rail, "Hopper-v5": stylebench.Environment()}
del ENVIRONMENTS["stylebench/Driving-v0"]  # it needs traffic, and so has its own test in data/test_driving.py


@pytest.fixture
def rails(empty_store, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    members.install("[stylebench.environments]\nrail = members:rail\n")
    environments.cache_clear()
    members.collect(gym.make("Rail-v0"), episodes=20)
    Path("way.toml").write_text('labels = ["back", "forth"]\nsignal = "actions[0]"\nedges = [0]')
    yield stylebench.annotate("mine/random-v0", ["way.toml"], name="rails-v0", terminations="failure")
    environments.cache_clear()


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_every_environment_steps_as_gymnasium_does_and_starts_where_it_is_told(name):
    member, spec = ENVIRONMENTS[name], gym.spec(name)
    env = member.make(spec)
    actions = np.random.default_rng(0).uniform(-0.5, 1, (110, 2, *env.action_space.shape)).astype(np.float32)
    for row, episode in enumerate(roll_out(member.batch(spec, [3, 4]), lambda _, t: actions[t], len(actions))):
        first, _ = env.reset(seed=3 + row)
        states, rewards, terminations, *_ = zip(*map(env.step, actions[: len(episode), row]), strict=True)
        np.testing.assert_allclose(episode.observations, [first, *states], atol=1e-6)
        np.testing.assert_allclose(episode.rewards, rewards, atol=1e-5)
        assert terminations == (False,) * (len(episode) - 1) + (episode.terminated,)
    with closing(member.batch(spec, [5])) as batch:
        assert "start" in batch.abilities
        batch.start(episode.observations[None, 3])
        batch.step(episode.actions[None, 3])
        np.testing.assert_allclose(batch.observations[0], episode.observations[4], atol=1e-4)
    if member.features:
        assert np.isfinite(member.features.function(episode.observations)).all()


@pytest.mark.parametrize("protocol", [*shipped_protocols().values(), members.stall], ids=lambda each: each.name)
def test_every_protocol_depends_on_the_seed_and_not_on_the_method(protocol):
    def drawn(algorithm, seed):
        [trial] = Evaluation(algorithm, CHEETAHS, "speed", protocol, first_seed=seed, preset="smoke").trials("cpu")
        episodes = protocol.episodes(trial.task, seed, trial.episodes)
        assert episodes.prompts[:, 0].tolist() == [0, 0, 1, 1, 2, 2]
        noise = episodes.disturb and episodes.disturb(np.ones((6, 6)), 0)
        return repr([np.asarray(each).tolist() for each in (episodes.prompts, episodes.starts, noise, episodes.pushes)])

    assert drawn("bc", 0) == drawn("sciql", 0)
    assert (drawn("bc", 0) == drawn("bc", 1)) == (protocol.name in ("hold", "stall"))


def test_a_toy_method_meets_a_toy_protocol_in_a_toy_environment(rails):
    command = f"evaluate --algo members:mean_action --dataset {rails} --preset smoke --jobs 1"
    assert "no body to push" in refused(f"{command} --protocol push")
    assert "Robustness" in run(f"{command} --protocol all --protocol members:stall --set draws=500")
    by_protocol = {record.protocol: record for record in records()}
    assert set(by_protocol) == {"hold", "switch", "start", "noise", "stall"}  # `start` is the toy's own ability
    assert by_protocol["hold"].settings == {"episodes": 2, "draws": 500}
    back, forth = by_protocol["hold"].labels
    assert (back.alignment, forth.alignments_while_up, back.steps) == (100, [100, 100], [120, 120])
    assert max(forth.steps) < 120
    assert back.returns == pytest.approx([-60, -60], rel=0.1)
    assert by_protocol["stall"].labels[0].alignment == 75


def test_a_toy_suite_of_a_toy_algorithm_and_environment_reaches_a_ranking(rails):
    Path("cards").mkdir()
    Path("cards/side.toml").write_text('labels = ["west", "east"]\nsignal = "observations[0]"\nedges = [0]')
    card = f'datasets = ["{rails}"]\ncriteria = ["way", "side.toml"]\nalgorithms = ["members:mean_action"]\n'
    Path("cards/toys.toml").write_text(card + 'references = ["random", "scripted"]')
    scores = stylebench.evaluate(suite="cards/toys.toml", preset="smoke", jobs=1)
    assert set(scores["criterion"]) == {"way", "side"}
    ranking = table("ranking", "--suite cards/toys.toml")
    assert ranking[["rank", "algorithm", "tasks", "suite"]].to_numpy().tolist() == [
        ["1", "members:mean_action (external)", "all 2", "toys"],
        ["–", "random", "all 2", "toys"],
    ]


def test_another_packages_environment_can_change_our_presets(rails, monkeypatch):
    monkeypatch.setitem(vars(members.rail), "presets", {"presets": {"smoke": {"policy_steps": 7}}})
    [trial] = Evaluation("cbc", rails, preset="smoke").trials("cpu")
    assert trial.run.settings["policy_steps"] == 7
    monkeypatch.setitem(vars(members.rail), "presets", {"scmb": {"paper": {"horizn": 7}}})
    assert "Did you mean horizon" in refused(f"evaluate --algo scmb --dataset {rails}")


def test_an_edit_to_a_users_environment_outdates_the_rollouts_alone(rails, monkeypatch):
    def stages():
        [trial] = Evaluation("cbc", rails).trials("cpu")
        return trial.trained.key, trial.key

    policy, record = stages()
    monkeypatch.setattr(members, "END", 6)
    assert (stages()[0] == policy, stages()[1] == record) == (True, False)


def test_a_criterion_sees_how_an_episode_ended(rails):
    def last_step_of_a_fall(episode):
        return (np.arange(len(episode)) == len(episode) - 1) & episode.terminated | (episode.actions[:, 0] < -0.9)

    fall = stylebench.Criterion(name="fall", labels=["no", "yes"], function=last_step_of_a_fall)
    stylebench.evaluate_policy(lambda states, _: np.ones_like(states), rails, fall, name="rush")
    falls = records()[0].labels[1]
    assert falls.alignments_while_up == pytest.approx(100 / np.array(falls.steps), abs=1e-3)


def obedient(states, labels):
    return np.where(labels, 1.0, -1.0)[:, None]


def test_the_steps_that_a_fall_cuts_off_are_not_aligned(rails):
    stylebench.evaluate_policy(obedient, rails, "way", name="keen", protocols=["hold", "switch"])
    (back, forth), (_, switched) = (record.labels for record in records())
    steps = [int((members.END - members.RailEnv().reset(seed=s)[0][0]) * 8) + 1 for s in reset_seeds(0, 10)]
    assert (back.falls, back.alignment, forth.falls, forth.steps) == (0, 100, 10, steps)
    assert forth.alignments == pytest.approx(np.divide(steps, 1.2), abs=1e-3)
    assert (switched.follow_steps, switched.after_change) == ([20] * 10, [0] * 20)  # it fell before the change
    assert table("falls").iloc[0, 3:].tolist() == pytest.approx([50 + np.mean(steps) / 2.4, 100, 50], abs=1e-3)
    env = stylebench.StyleWrapper(gym.make("Rail-v0"), "way.toml", "forth")
    env.reset(seed=reset_seeds(0, 1)[0])
    *_, info = [env.step(np.ones(1, np.float32)) for _ in range(steps[0])][-1]
    assert (info["alignment"], info["alignment_while_up"]) == (forth.alignments[0], 100)


def test_a_card_can_say_that_a_termination_is_a_success(rails):
    def scored():
        return stylebench.evaluate("members:mean_action", rails, preset="smoke", jobs=1)["alignment"].tolist()

    assert scored()[1] < 90
    Path("results").rename("failures")
    again = "annotate mine/random-v0 --criterion way.toml --name rails-v0 --force --terminations"
    assert "Did you mean success" in refused(f"{again} sucess")
    run(f"{again} Success")
    assert "--terminations=success" in run(f"info {rails}")
    assert scored() == [100, 100]  # and not what the cache holds
    stylebench.evaluate_policy(obedient, rails, "way", name="keen", out="successes")
    assert "mixed ways of scoring falls" in refused("leaderboard failures successes")
