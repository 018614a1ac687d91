from itertools import islice

import gymnasium as gym
import minari
import numpy as np
import pytest
from user import records, run

import stylebench
from stylebench.data.registry import find_card
from stylebench.envs.rollout import make_batch, roll_out
from stylebench.envs.walker2d import environment as walker
from stylebench.envs.walker2d import signals
from stylebench.generation.actors import load_actor, shipped_folder
from stylebench.generation.archetypes import measure
from stylebench.generation.sac_recipe import load_recipe

VARY = "walker2d-vary-e6-v0"
RECIPE = load_recipe(body="walker2d")


@pytest.mark.parametrize("endless", [False, True])
def test_the_batch_equals_gymnasium_step_for_step_through_falls(endless):
    actions = np.random.default_rng(0).uniform(-1, 1, (150, 4, 6)).astype(np.float32)
    episodes = roll_out(make_batch(gym.spec(walker.id), range(4), endless), lambda _, t: actions[t], 150)
    env = gym.make(walker.id)
    for seed, episode in enumerate(episodes):
        first, _ = env.reset(seed=seed)
        observations, rewards, fallen, _, infos = zip(*map(env.step, episode.actions), strict=True)
        assert (episode.observations == [first, *observations]).all()
        assert abs(episode.observations[:, 8:]).max() == 10  # so the clipping was met
        np.testing.assert_allclose(episode.rewards, rewards, atol=1e-6)
        np.testing.assert_allclose(signals.speed(episode), [abs(info["x_velocity"]) for info in infos], atol=1e-6)
        assert (len(episode), episode.terminated) == ((150, False) if endless else (fallen.index(True) + 1, True))


def test_labels_equal_those_from_mujocos_own_kinematics():
    env = gym.make(walker.id).unwrapped

    def lowest(foot):
        radius, half_length, _ = env.model.geom(foot).size
        return env.data.geom(foot).xpos[2] - half_length * abs(env.data.geom(foot).xmat[8]) - radius

    for episode in islice(stylebench.load_dataset(VARY).episodes(), 3):
        for t in range(len(episode)):
            walker.set_state(env, episode.observations[t])
            rotation = env.data.body("torso").xmat
            measured = {
                "speed": (abs(np.diff(episode.infos["x_position"])[t]) / 0.008, [1, 2.2]),
                "angle": (np.arctan2(rotation[2], rotation[0]), [-0.15, 0.15]),
                "torso_height": (env.data.body("torso").xpos[2], [1.08, 1.22]),
                "rightfoot_height": (lowest("foot_geom"), [0.05, 0.15]),
                "leftfoot_height": (lowest("foot_left_geom"), [0.05, 0.15]),
            }
            assert {name: labels[t] for name, labels in episode.labels.items()} == {
                name: sum(value >= edge for edge in edges) for name, (value, edges) in measured.items()
            }


def test_stored_steps_and_falls_replay_in_plain_gymnasium():
    dataset = minari.load_dataset(f"stylebench/{stylebench.generate(VARY)}")
    env = dataset.recover_environment().unwrapped
    episode = next(episode for episode in dataset if episode.terminations[-1])
    for t, state in enumerate(episode.observations[:-1]):
        env.set_state(np.r_[episode.infos["x_position"][t], state[:8]], episode.infos["qvel"][t])
        observation, reward, fallen, *_ = env.step(episode.actions[t])
        expected = [*episode.observations[t + 1], episode.rewards[t], episode.terminations[t]]
        np.testing.assert_allclose([*observation, reward, fallen], expected, atol=1e-5)


@pytest.mark.parametrize("name", RECIPE.archetypes)
def test_each_shipped_archetype_does_what_it_is_named_for(name):
    measured = measure(load_actor(name, shipped_folder("walker2d")), RECIPE, name, episodes=3)
    assert measured["percent_in_label"] >= 70
    assert measured["return"] >= 1400  # standing still earns 1,000


@pytest.mark.parametrize("criterion", find_card(VARY).by_name)
def test_going_limp_scores_under_thirty(criterion):
    stylebench.evaluate_policy(lambda states, _: np.zeros((len(states), 6)), VARY, criterion, name="limp", episodes=2)
    [record] = records()
    assert 0 < record.mean_alignment() < 30


def test_every_protocol_runs():
    run(f"evaluate --algo cbc --dataset {VARY} --criterion angle --preset smoke --protocol all")
    assert {record.protocol for record in records()} == {"hold", "switch", "start", "push", "noise"}
