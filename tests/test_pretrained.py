"""The policies in the wheel."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from user import ROOT, records, refused, run

import stylebench
from stylebench.data.cards import shipped_cards
from stylebench.trajectory import Trajectory

CHEETAH = "scmb/halfcheetah-fixed-v0"
NAMES = [f"scmb{column}/{dataset}" for column in ("", "-style-first", "-task-first") for dataset in shipped_cards()]
RANGES = "scmb-ranges/halfcheetah-vary-v0", "scmb-ranges/walker2d-vary-v0"
NAMES += RANGES
UNMET_RESET = 20_261_227


def least(name):
    """The alignment that we expect. The walker needs a hundred steps to set off, and chance is 33."""
    return 60 if "walker" in name else 85


def episode(policy, label, steps=1000):
    env = gym.make(shipped_cards()[policy.dataset].environment)
    states, actions, rewards = [env.reset(seed=UNMET_RESET)[0]], [], []
    fell = False
    while len(actions) < steps and not fell:
        actions.append(policy(states[-1], label))
        state, reward, fell, *_ = env.step(actions[-1])
        states.append(state)
        rewards.append(reward)
    return Trajectory(np.float32(states), np.float32(actions), np.float32(rewards))


def test_they_need_no_dataset_and_no_jax(empty_store):
    code = f"import stylebench, sys; stylebench.load_policy({CHEETAH!r}, criterion='angle')([0] * 17, 'flat')\n"
    subprocess.run([sys.executable, "-c", code + "assert 'jax' not in sys.modules"], check=True)
    assert not empty_store.exists()


def test_the_list_shows_each_with_its_scores():
    rows = {words[0]: words[1:] for words in map(str.split, run("list").splitlines()) if words and "/" in words[0]}
    assert set(rows) == set(NAMES)
    assert all(float(rows[name][0]) > least(name) for name in NAMES if "task-first" not in name)


@pytest.mark.parametrize("name", [name for name in NAMES if "task-first" not in name])
def test_they_obey_in_plain_gymnasium(name):
    chosen = "speed" if "circle" in name else "torso_height"
    criterion = shipped_cards()[name.partition("/")[2]].by_name[chosen]
    policy = stylebench.load_policy(name, criterion=criterion.name)
    aligned = [np.sum(criterion(episode(policy, label, 300)) == label) / 300 for label in criterion.prompts]
    assert 100 * np.mean(aligned) > least(name)


@pytest.mark.parametrize("name", [name for name in NAMES if "walker" in name])
def test_the_walkers_stay_up_and_score_what_their_records_say(name):
    """On a reset that they never met, under every label. An episode stops at a fall, and loses its other steps."""
    algorithm, dataset = name.split("/")
    shipped = records(ROOT / f"leaderboard/records/{dataset}.jsonl")
    shipped = [each for each in shipped if (each.algorithm, each.seed, each.protocol) == (algorithm, 0, "hold")]
    assert np.mean([label.percent_fallen for each in shipped for label in each.labels]) <= 10
    aligned, falls = [], 0
    for criterion in shipped_cards()[dataset].criteria:
        policy = stylebench.load_policy(name, criterion=criterion.name)
        for label in criterion.prompts:
            walked = episode(policy, label)
            aligned.append(np.sum(criterion(walked) == label) / 10)
            falls += len(walked) < 1000
    assert falls <= 2
    assert np.mean(aligned) == pytest.approx(np.mean([each.mean_alignment() for each in shipped]), abs=5)


@pytest.mark.parametrize(
    ("name", "ranges"),
    [
        (RANGES[0], {"speed": (3.2, 4.2), "torso_height": (None, 0.55)}),
        (RANGES[0], {"speed": (6.3, 7.4), "angle": (0.02, 0.17)}),
        (RANGES[1], {"speed": (1.2, 1.9), "angle": (-0.1, 0.2)}),
    ],
)
def test_they_hold_ranges_that_no_card_has(name, ranges):
    policy = stylebench.load_policy(name)
    done, signals = episode(policy, ranges), shipped_cards()[policy.dataset].by_name
    inside = [(low or -np.inf) <= signals[key].values(done) for key, (low, _) in ranges.items()]
    inside += [signals[key].values(done) < high for key, (_, high) in ranges.items()]
    assert np.all(inside, axis=0).sum() / 1000 > 0.7


def test_a_combination_obeys_both_parts():
    policy = stylebench.load_policy("scmb/circle2d-navigate-v0", criterion="position+speed")
    places = episode(policy, "top-far-right+slow").observations[:, :2]
    there, slow = (places[1:] > [15, 0]).all(1), np.linalg.norm(np.diff(places, axis=0), axis=1) < 0.5 + 2.5 / 3
    assert np.mean(there & slow) > 0.5  # chance is 1 in 24


def test_mistakes_are_named(tmp_path):
    for name, criterion, cause in [
        ("scmb/halfcheetah-fixed", "speed", CHEETAH),
        (CHEETAH, "radius", "torso_height"),
        (CHEETAH, "speed+halfcheetah/angle", "halfcheetah/angle"),
    ]:
        with pytest.raises(stylebench.StylebenchError, match=cause):
            stylebench.load_policy(name, criterion=criterion)
    stylebench.load_policy(CHEETAH, criterion="angle").save(tmp_path / "mine.safetensors")
    assert stylebench.load_policy("mine.safetensors").prompts == ["upright", "flat", "crouched"]
    with pytest.raises(stylebench.StylebenchError, match="a policy for angle"):
        stylebench.load_policy("mine.safetensors", criterion="speed")
    assert "crawling" in refused(f"render {CHEETAH} --criterion torso_height --schedule slow,fast")


def test_they_can_be_drawn_by_name(tmp_path):
    run("render scmb/circle2d-inplace-v0 --criterion radius --schedule small,large --steps 6 --size 64")
    run("plot rollouts scmb/circle2d-inplace-v0 --criterion turn_direction --episodes 1")
    assert {path.name for path in tmp_path.iterdir()} == {"render.gif", "rollouts.png"}
