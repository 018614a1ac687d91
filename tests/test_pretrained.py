"""The policies in the wheel."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from user import refused, run

import stylebench
from stylebench.data.cards import shipped_cards
from stylebench.trajectory import Trajectory

CHEETAH = "scmb/halfcheetah-fixed-v0"
NAMES = [f"scmb{column}/{dataset}" for column in ("", "-style-first", "-task-first") for dataset in shipped_cards()]
UNMET_RESET = 20_261_227


def least(name):
    """The alignment that we expect. The walker obeys far less well, and one that ignored its prompt would get 33."""
    return 45 if "walker" in name else 85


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
