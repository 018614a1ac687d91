"""One seed gives one policy and one score, and a policy meets only the task that it is for."""

import random
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from user import CHEETAHS, CIRCLES, records, refused, run, table, told

import stylebench
from stylebench import Criterion, StylebenchError
from stylebench.envs.layout import behave_alike

COMMAND = f"evaluate --algo mine:method --dataset {CIRCLES} --criterion speed --preset smoke --jobs 1"
PRETRAINED = "scmb/circle2d-navigate-v0"


def throttle(observations, labels, sign=1):
    return np.stack([0 * labels, sign * (labels - 1)], axis=1)


def scored(policy, **options):
    return stylebench.evaluate_policy(policy, CIRCLES, "speed", name="mine", episodes=1, **options)


def robustness():
    return table("ranking")["robustness"].item()


def test_the_global_generators_are_seeded_and_then_left_as_they_were():
    def policy(observations, labels):
        return throttle(observations, labels) + np.random.normal(size=(len(labels), 2)) * random.random()

    stylebench.generate(CIRCLES)
    np.random.seed(5)
    alone = scored(policy, protocols="noise")
    assert np.random.random() == np.random.RandomState(5).random()
    together = scored(policy, protocols=["noise", "switch", "hold"]).query("protocol == 'noise'")
    assert alone["alignment"].tolist() == together["alignment"].tolist()


def test_neither_other_protocols_nor_a_curve_changes_a_methods_score(module):
    module("""
        RNG = np.random.default_rng(0)

        def policy(observations, labels):
            return BIAS + RNG.normal(size=(len(labels), 2)) + np.random.normal()

        def train(task):
            global BIAS
            for step in range(2):
                task.score(lambda observations, labels: np.random.normal(size=(len(labels), 2)), step)
                BIAS = np.random.random()
            return policy

        method = stylebench.Method(train=train)
    """)
    run(f"{COMMAND} --protocol noise --out alone")
    run(f"{COMMAND} --protocol switch --protocol noise --score-every 2")
    [alone], [together] = records("alone"), [record for record in records() if record.protocol == "noise"]
    assert (len(alone.curve), len(together.curve)) == (2, 1)
    assert alone.labels == together.labels


def test_a_generator_of_its_own_makes_a_record_of_its_own():
    def keys(protocols):
        rng = np.random.default_rng(0)
        scored(lambda observations, labels: rng.normal(size=(len(labels), 2)), protocols=protocols)
        return {record.protocol: record.key for record in records()}

    assert keys("noise")["noise"] == keys("noise")["noise"] != keys(["switch", "noise"])["noise"]


@pytest.mark.parametrize("again", ["hold", "switch"])
def test_robustness_stands_only_beside_the_same_policy(again):
    calls = []

    def counting(observations, labels):
        calls.append(1)
        return throttle(observations, labels)

    for protocol in ("hold", "switch", "start", "noise"):
        scored(counting, protocols=protocol)
    assert robustness() > 80
    scored(lambda observations, labels: throttle(observations, labels, -1), protocols=again)
    assert np.isnan(robustness())
    assert "another policy" in told("leaderboard results")


def test_a_method_that_never_repeats_itself_is_scored_whole_again(module, empty_cache):
    module("""
        def train(task):
            level = np.random.default_rng().uniform(-1, 1, 2)
            return lambda observations, labels: np.tile(level, (len(labels), 1))

        method = stylebench.Method(train=train)
    """)
    run(COMMAND)
    [first] = records()
    run("cache clear stages")
    assert "trained anew" in told(f"{COMMAND} --protocol all")
    assert len({first.policy_hash, *(record.policy_hash for record in records())}) == 2
    assert first not in records()
    assert robustness() > 0


def test_a_loaded_policy_refuses_another_criterion():
    with pytest.raises(StylebenchError, match="obeys position, and would misread the labels of speed"):
        scored(stylebench.load_policy(PRETRAINED))
    stylebench.load_policy(PRETRAINED, criterion="speed").save("speed.safetensors")
    policy = stylebench.load_policy("speed.safetensors")
    assert scored(policy)["alignment"].min() > 95
    other = Criterion(name="pace", labels=policy.prompts, signal="actions[0]", edges=[-0.1, 0.1])
    with pytest.raises(StylebenchError, match="would misread the labels of pace"):
        stylebench.evaluate_policy(policy, CIRCLES, other, name="mine")
    assert "obeys speed" in refused("render speed.safetensors --criterion radius")


def test_a_loaded_policy_refuses_another_body_of_its_width():
    policy = stylebench.load_policy("scmb/walker2d-vary-v0", criterion="speed")
    with pytest.raises(StylebenchError, match=r"in Walker2d-v5, and would misread HalfCheetah-v5"):
        stylebench.evaluate_policy(policy, CHEETAHS, "speed", name="mine")
    assert not Path("results").exists()
    cheetah = gym.spec("HalfCheetah-v5")
    assert behave_alike(cheetah, gym.make(cheetah, ctrl_cost_weight=0).spec)
    assert not behave_alike(cheetah, gym.make(cheetah, frame_skip=2).spec)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("HalfCheetah-v5", exclude_current_positions_from_observation=False),
        lambda: gym.make("Walker2d-v5"),
        lambda: gym.wrappers.TransformObservation(gym.make("HalfCheetah-v5"), lambda seen: 2 * seen, None),
    ],
)
def test_the_wrapper_refuses_an_environment_that_its_criterion_would_misread(make):
    with pytest.raises(StylebenchError, match="expects the layout of HalfCheetah-v5"):
        stylebench.StyleWrapper(make(), "halfcheetah/angle+halfcheetah/torso_height")


def test_the_wrapper_refuses_positions_on_another_scale():
    env = gym.wrappers.TransformObservation(gym.make("stylebench/Circle2d-v0"), lambda seen: seen / 2, None)
    with pytest.raises(StylebenchError, match="position expects the layout"):
        stylebench.StyleWrapper(env, "circle2d/position")


@pytest.mark.parametrize("name", ["radius", "curvature_noise", "turn_direction", "position"])
def test_the_wrappers_label_is_that_of_the_whole_episode_so_far(name):
    episode = next(stylebench.load_dataset(CIRCLES).episodes()).cut(0, 150)
    env = stylebench.StyleWrapper(gym.make("stylebench/Circle2d-v0"), f"circle2d/{name}")
    states, labels = [env.reset(seed=0)[0]["observation"]], []
    for action in episode.actions:
        seen, *_, info = env.step(action)
        states.append(seen["observation"])
        labels.append(info["label"])
    played = type(episode)(np.array(states), episode.actions, episode.rewards)
    criterion = stylebench.load_dataset(CIRCLES).criteria[name]
    assert labels == [criterion(played.cut(0, steps))[-1] for steps in range(1, 151)]
