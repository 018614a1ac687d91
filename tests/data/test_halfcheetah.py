import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import minari
import mujoco
import numpy as np
import pytest
from user import CHEETAHS, refused, run

import stylebench
from stylebench.data.registry import find_card
from stylebench.envs import body
from stylebench.envs.halfcheetah import environment as cheetah
from stylebench.envs.rollout import make_batch, roll_out
from stylebench.generation import actors
from stylebench.generation.archetypes import measure
from stylebench.generation.sac_recipe import load_recipe

ARCHETYPES = load_recipe().archetypes


@pytest.mark.parametrize("workers", [1, 3])
def test_the_batch_equals_gymnasium_step_for_step(workers, monkeypatch):
    monkeypatch.setattr(body, "core_count", lambda: workers)
    actions = np.random.default_rng(0).uniform(-1, 1, (200, 4, 6)).astype(np.float32)
    episodes = roll_out(make_batch(gym.spec(cheetah.id), range(4)), lambda _, t: actions[t], 200)
    env = gym.make(cheetah.id)
    for seed, episode in enumerate(episodes):
        assert (env.reset(seed=seed)[0] == episode.observations[0]).all()
        for t, action in enumerate(episode.actions):
            observation, reward, _, _, info = env.step(action)
            assert (observation == episode.observations[t + 1]).all()
            assert (reward, info["x_position"]) == (episode.rewards[t], episode.infos["x_position"][t + 1])


def test_labels_equal_those_from_mujocos_own_kinematics():
    episode = next(stylebench.load_dataset(CHEETAHS).episodes())
    env = gym.make(cheetah.id).unwrapped

    def lowest(foot):
        radius, half_length, _ = env.model.geom(foot).size
        return env.data.geom(foot).xpos[2] - half_length * abs(env.data.geom(foot).xmat[8]) - radius

    for t in range(len(episode)):
        cheetah.set_state(env, episode.observations[t])
        rotation = env.data.body("torso").xmat
        signals = {
            "speed": (abs(np.diff(episode.infos["x_position"])[t]) / 0.05, 0.1, 10, 3),
            "angle": (np.arctan2(rotation[2], rotation[0]), -0.3, 0.3, 3),
            "torso_height": (env.data.body("torso").xpos[2], 0.4, 0.8, 3),
            "backfoot_height": (lowest("bfoot"), 0, 0.3, 4),
            "frontfoot_height": (lowest("ffoot"), 0, 0.3, 4),
        }
        for name, (value, low, high, bins) in signals.items():
            assert episode.labels[name][t] == np.clip((value - low) / (high - low) * bins // 1, 0, bins - 1), name


def test_a_somersault_leaves_the_angle_as_it_was():
    observations = np.zeros((4, 17))
    observations[:3, 1] = 2 * np.pi + np.array([-0.2, 0, 0.2])
    angle = find_card(CHEETAHS).by_name["angle"]
    assert angle(stylebench.Trajectory(observations, np.zeros((3, 6)), np.zeros(3))).tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ARCHETYPES)
def test_each_shipped_archetype_does_what_it_is_named_for(name):
    archetype = ARCHETYPES[name]
    measured = measure(actors.load_actor(name), load_recipe(), name, episodes=4)
    assert measured["percent_in_label"] >= 90
    if name == "speed-fast":
        assert measured["return"] >= 9000
    elif archetype.criterion == "speed":
        assert measured["speed"] == pytest.approx(archetype.target, abs=0.3)
    else:
        assert measured["speed"] >= 4.5


def test_the_report_agrees_with_the_card():
    card = json.loads((actors.shipped_folder() / "speed-slow.json").read_text())
    speed = run("archetypes report slow --episodes 2").splitlines()[-1].split("|")[3]
    assert float(speed) == pytest.approx(card["measured"]["speed"], abs=0.05)


def test_the_report_gives_each_labels_share_and_what_the_best_gaits_would_align():
    Path("pace.toml").write_text(
        'labels = ["strolls", "runs", "flies"]\npromptable = ["strolls", "runs"]\nsignal = "rewards"\nedges = [-50, 50]'
    )
    text = run("archetypes report slow fast --episodes 1 --criterion speed --criterion pace.toml")
    slow, fast, *paces = (
        [float(cell) for cell in row.split("|")[3:-1]] for row in text.splitlines() if "speed-" in row
    )
    assert (slow, fast[2] > 90, paces) == (pytest.approx([100, 0, 0], abs=1), True, [[0, 100, 0]] * 2)
    assert text.count("would align 50.0%") == 1
    assert "slow+flat" in run("archetypes report slow --episodes 1 --criterion speed+angle")
    assert "halfcheetah/angle" in refused("archetypes report slow --criterion angel")


def test_stitch_is_fixed_cut_into_truncated_segments():
    fixed, stitch = (stylebench.load_dataset(f"halfcheetah-{name}-e9-v0") for name in ("fix", "stitch"))
    for name in ("observations", "actions", "rewards", "next_observations"):
        assert (getattr(fixed, name) == getattr(stitch, name)).all()
    assert all((fixed.labels[name] == stitch.labels[name]).all() for name in fixed.labels)
    assert np.flatnonzero(stitch.truncations).tolist() == list(range(99, 9000, 100))
    assert not stitch.terminations.any()
    assert sorted(np.unique(episode.infos["archetype"]).item() for episode in fixed.episodes()) == list(range(9))


def test_vary_changes_archetype_only_every_hundred_steps():
    for episode in stylebench.load_dataset(CHEETAHS).episodes():
        changes = np.flatnonzero(np.diff(episode.infos["archetype"])) + 1
        assert set(changes % 100) == {0}


def test_stored_steps_replay_in_plain_gymnasium_without_stylebench():
    program = f"""
import sys
sys.modules["stylebench"] = None
import minari, numpy as np
dataset = minari.load_dataset("stylebench/{stylebench.generate(CHEETAHS)}")
env, episode, worst = dataset.recover_environment().unwrapped, dataset[1], 0
for t, state in enumerate(episode.observations[:-1]):
    env.set_state(np.r_[episode.infos["x_position"][t], state[:8]], state[8:])
    observation, reward, *_ = env.step(episode.actions[t])
    worst = max(worst, *abs(observation - episode.observations[t + 1]), abs(reward - episode.rewards[t]))
print(worst)"""
    assert float(subprocess.check_output([sys.executable, "-c", program], text=True).split()[-1]) < 1e-6


def own_recipe():
    shutil.copytree(actors.shipped_folder(), "actors")
    Path("slow-v0.toml").write_text(
        'card = "halfcheetah-fixed-v0"\nepisodes = 1\n'
        '[archetypes]\nredraw_every = 1000\nfolder = "actors"\nmix = { slow = 1 }'
    )
    return Path("actors/speed-slow.safetensors")


def test_a_mix_of_ones_own(empty_store):
    own_recipe()
    assert (stylebench.load_dataset(stylebench.generate("slow-v0.toml")).labels["speed"] == 0).mean() > 0.95


@pytest.mark.parametrize("damage", [lambda b: b[:-100], lambda b: b[:-4] + b"1234", lambda b: None])
def test_bad_weights_publish_nothing(empty_store, damage):
    weights = own_recipe()
    content = damage(weights.read_bytes())
    weights.write_bytes(content) if content else weights.unlink()
    assert "cannot load the actor speed-slow" in refused("generate slow-v0.toml")
    assert not minari.list_local_datasets()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda model: mujoco.mj_setTotalmass(model, 21.2), "weighs 21.2 kg"),
        (lambda model: setattr(model.opt, "timestep", 10), "diverged"),
    ],
)
def test_a_wrong_simulation_publishes_nothing(empty_store, monkeypatch, spoil, cause):
    def spoilt(*arguments, make=gym.make, **options):
        env = make(*arguments, **options)
        spoil(env.unwrapped.model)
        return env

    monkeypatch.setattr(gym, "make", spoilt)
    assert cause in refused(f"generate {CHEETAHS}")
    assert not minari.list_local_datasets()


def test_training_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    assert "'sac' extra" in refused("archetypes train crawling")
