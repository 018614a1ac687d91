"""Policies whose scores can be worked out. On Circle2d, `speed` is the second action's alone."""

import math
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from user import CHEETAHS, CIRCLES, records, refused, run, table

import stylebench
from stylebench.envs.rollout import make_batch


class Late:
    """Obeys the prompt of so many steps ago, and remembers all that it was given."""

    def __init__(self, steps):
        self.steps = steps

    def reset(self):
        self.prompts, self.states = [], []

    def __call__(self, observations, labels):
        self.prompts.append(labels)
        self.states.append(observations)
        obeyed = self.prompts[max(0, len(self.prompts) - 1 - self.steps)]
        return np.stack([0 * obeyed + 0.2, obeyed - 1], axis=1)


def score(policy, protocols, name="mine", dataset=CIRCLES, criterion="speed", **options):
    return stylebench.evaluate_policy(policy, dataset, criterion, name=name, protocols=protocols, **options)


@pytest.mark.parametrize(("late", "alignment"), [(0, 100), (20, 100 - 9 * 20 / 10)])
def test_switch_counts_the_steps_that_a_policy_is_late(late, alignment):
    policy = Late(late)
    score(policy, ["hold", "switch"])
    assert np.flatnonzero(np.diff(policy.prompts, axis=0).all(axis=1)).tolist() == list(range(99, 999, 100))
    [row] = table("robustness", "--by criterion").to_dict("records")
    assert (row["hold"], row["switch"], row["steps to follow"]) == (100, alignment, late)
    assert math.isnan(row["robustness"])  # until all that Circle2d supports have run
    assert records()[1].labels[0].after_change == [0] * late + [100] * (100 - late)


def test_a_policy_that_ignores_its_prompt_is_aligned_only_while_asked_for_its_own_style():
    policy = Late(0)
    policy.reset()
    scores = score(lambda states, labels: policy(states, labels) * 0, "switch")
    medium = np.transpose(policy.prompts) == 1
    assert scores["alignment"].tolist() == pytest.approx(100 * medium.reshape(3, -1).mean(axis=1))
    delays = [steps for result in records()[0].labels for steps in result.follow_steps]
    assert delays == np.where(medium[:, 100::100], 0, 100).ravel().tolist()


def test_robustness_is_the_mean_of_what_the_environment_supports(capsys):
    score(Late(20), "all")
    assert "Skipping the protocol push" in capsys.readouterr().err
    [row] = table("robustness", "--by criterion").to_dict("records")
    assert row["robustness"] == pytest.approx((82 + 100 + 100) / 3, abs=1e-3)
    assert table("alignment", "--by criterion --protocol switch")["mine (external)"].item() == 82
    assert stylebench.leaderboard("results").query("metric == 'alignment'")["mean"].item() == 100
    assert run("plot switch results") == "switch.png\n"


@pytest.mark.parametrize(("name", "criterion"), [(CIRCLES, "position+speed"), (CHEETAHS, "angle")])
def test_start_begins_in_a_stored_state_of_another_label(name, criterion):
    dataset, seen = stylebench.load_dataset(name, criterion), []

    def still(states, labels):
        seen.append((states, labels))
        return np.zeros((len(states), dataset.actions.shape[1]))

    score(still, "start", dataset=name, criterion=criterion, episodes=2)
    for state, prompt in zip(*seen[0], strict=True):
        [row] = np.flatnonzero((dataset.observations == state).all(axis=1))
        assert dataset.labels[criterion][row] != prompt


@pytest.mark.parametrize("environment", ["HalfCheetah-v5", "Hopper-v5"])
def test_a_push_changes_the_roots_velocities_and_nothing_else(environment):
    env, gain = gym.make(environment).unwrapped, np.array([0.5, -0.25, 1])
    before, _ = env.reset(seed=0)
    with closing(make_batch(gym.spec(environment), [0])) as batch:
        batch.push(gain[None])
        expected = np.r_[np.zeros(env.model.nq - 1), gain, np.zeros(env.model.nv - 3)]
        np.testing.assert_allclose(batch.observations[0] - before, expected, atol=1e-12)
        env.set_state(env.data.qpos, env.data.qvel + expected[-env.model.nv :])
        batch.step(np.zeros((1, env.model.nu)))
        np.testing.assert_allclose(batch.observations[0], env.step(np.zeros(env.model.nu))[0], atol=1e-6)


def test_pushes_come_every_100_steps_with_the_cards_spread():
    speeds = []

    def still(states, labels):
        speeds.append(states[:, 8:11])
        return np.zeros((len(states), 6))

    score(still, "push", dataset=CHEETAHS)
    gains = np.diff(speeds, axis=0)
    assert gains[99::100].std(axis=(0, 1)) == pytest.approx([1, 0.5, 1], rel=0.2)
    assert np.abs(gains[98::100]).max() < 0.05  # it has come to rest by then


def test_noise_moves_the_actions_that_are_labelled():
    """One σ above the edge between medium and fast."""
    scores = score(lambda states, _: np.tile([0.2, 1 / 3 + 0.03], (len(states), 1)), "noise")
    assert scores["alignment"].tolist() == pytest.approx([0, 15.87, 84.13], abs=1)


def test_a_card_gives_a_protocol_other_parameters():
    card = 'function = "stylebench.protocols.switch:switch"\n[parameters]\nevery = {}\nsettled = 10'
    for every, alignment in ((50, 100 - 19 * 2), (200, 100 - 4 * 2)):
        Path("hectic.toml").write_text(card.format(every))
        assert score(Late(20), "hectic.toml")["alignment"].tolist() == [alignment] * 3
    Path("switch.toml").write_text(card.format(50))
    assert "Rename yours" in refused(f"evaluate --algo cbc --dataset {CIRCLES} --protocol switch.toml")


def test_adding_protocols_to_a_finished_run_costs_rollouts_alone():
    command = f"evaluate --algo cbc --dataset {CIRCLES} --criterion speed --preset smoke"
    run(command)
    held = records()
    assert "To run: rollouts × 3." in run(f"{command} --protocol all --set episodes=2 --dry-run")
    run(f"{command} --protocol all")
    assert records()[0] == held[0]
    assert [record.protocol for record in records()] == ["hold", "noise", "start", "switch"]

    [policy] = Path("results").rglob("*.safetensors")
    run(f"render {policy} --schedule slow,fast --steps 20 --size 120")
    assert Image.open("render.gif").n_frames == 20
    assert "Did you mean fast" in refused(f"render {policy} --schedule slow,fats")


@pytest.mark.parametrize("card", ["", "parameters = { every = 25 }"])
def test_a_card_without_a_function_is_refused(card):
    Path("hectic.toml").write_text(card)
    assert "has no `function`" in refused(f"evaluate --algo random --dataset {CIRCLES} --protocol hectic.toml")


def still(observations, labels):
    return np.zeros((len(labels), 2))


def test_a_protocol_edits_only_its_own_copy_of_the_data():
    seen = []

    def shift(episodes, gains, steps):
        episodes.starts = episodes.dataset.observations[: len(episodes.prompts)]
        episodes.starts[:, 0::3] += gains["x"] + steps.pop()
        episodes.labels[:] = 0
        seen.append(episodes.starts[0, 0])

    shifted = stylebench.Protocol(name="shifted", function=shift, parameters={"gains": {"x": 4}, "steps": [0, 1]})
    stylebench.evaluate_policy(still, CIRCLES, "speed", name="mine", episodes=1, protocols=["start", shifted])
    assert seen == pytest.approx([stylebench.load_dataset(CIRCLES).observations[0, 0] + 5] * 2)


@pytest.mark.parametrize(
    ("function", "parameters", "cause"),
    [
        (lambda episodes: setattr(episodes, "disturb", lambda a, t: None), {}, "protocol odd returned nothing"),
        (lambda episodes: setattr(episodes, "disturb", lambda a, t: a[0]), {}, "protocol odd returned shape"),
        (lambda episodes: episodes.pushes.update({1000: np.zeros((6, 3))}), {}, "`pushes` at steps from 0 to 999"),
        ("stylebench.protocols.noise:noise", {"spread": 0, "Cheetah": {"spread": 1}}, "argument 'Cheetah'"),
        ("stylebench.protocols.noise:noise", {"spread": 0, "HalfCheeta-v5": {"spread": 1}}, "mean HalfCheetah-v5"),
    ],
)
def test_a_faulty_protocol_is_refused_before_any_training(function, parameters, cause):
    odd = stylebench.Protocol(name="odd", function=function, parameters=parameters)
    with pytest.raises(stylebench.StylebenchError, match=cause):
        stylebench.evaluate("cbc", CHEETAHS, "speed", protocols=odd, preset="smoke", dry_run=True)
