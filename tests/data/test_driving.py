"""The driving environment: its physics, how its episodes end, and both tracks on it."""

from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from freeway import FOOT, published, shared, steady
from onnxruntime import InferenceSession
from PIL import Image
from user import records, run, table

import stylebench
from stylebench.api.imitate import Imitating
from stylebench.data.cards import load_criterion
from stylebench.envs.driving import environment, signals
from stylebench.envs.driving.drivers import intelligent_driver
from stylebench.envs.driving.simulator import DrivingBatch
from stylebench.envs.rollout import make_batch, roll_out
from stylebench.methods.loading import ends_of
from stylebench.methods.state_only.online import Trainer
from stylebench.trajectory import Trajectory

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
THIRD = 4  # of lane 1, with a car 45.72 m behind and another as far ahead, all at 15.24 m/s and 4.572 m long


@pytest.fixture
def spec(empty_store):
    return minari.load_dataset(f"stylebench/{published(steady())}").env_spec


def drive(spec, action, steps=1500, **options):
    """Returns the states, and the last info if the episode terminated."""
    env = gym.make(spec, **options)
    states = [env.reset(options={"car": THIRD})[0]]
    for _ in range(steps):
        state, _, terminated, _, info = env.step(np.float32(action))
        states.append(state)
        if terminated:
            return np.array(states), info
    return np.array(states), None


def test_a_car_moves_by_its_old_velocity_and_then_turns_and_accelerates(spec):
    (before, after), _ = drive(spec, [0.5, 1], steps=1)
    speed, heading = 15.24 + 0.5 * 6.17 * 0.1, 0.0649 * (3.85 / 4.572) ** 2 * 1.524
    moved = [before[0] + 1.524, before[1], speed * np.cos(heading), speed * np.sin(heading)]
    assert after[:4] == pytest.approx(moved, abs=1e-3)


def test_keeping_its_speed_arrives_and_speeding_up_collides(spec):
    assert drive(spec, [0, 0])[1]["is_success"]
    # It gains 0.0617 n (n - 1) / 2 m in n steps, and needs 45.72 - 4.572 + 1.
    states, info = drive(spec, [1, 0])
    assert (len(states) - 1, info["is_success"]) == (38, False)


def test_leaving_the_road_fails(spec):
    # In n steps it goes about 1.524² k n (n - 1) / 2 m to the left, with k = 0.0046, and the edge is 1.829 m away.
    states, info = drive(spec, [0, -0.1])
    assert (len(states) - 1, info["is_success"]) == (20, False)


def test_a_car_from_behind_vanishes_for_styles_and_hits_in_imitation(spec):
    states, info = drive(spec, [-1, 0])
    assert (len(states) - 1, info, states[-1, 2]) == (1500, None, 0)
    # It stops after 25 steps and 19.59 m, and the follower has 42.15 m more to go, at 1.524 m a step.
    states, info = drive(environment.for_imitation(spec), [-1, 0])
    assert (len(states) - 1, info["is_success"]) == (41, False)


def test_neighbours_are_those_of_a_slow_obvious_search():
    env = minari.load_dataset(f"stylebench/{shared()}").recover_environment(hit_from_behind=True)
    traffic, rng = env.unwrapped.traffic, np.random.default_rng(0)
    for seed in range(5):
        (state, info), ended = env.reset(seed=seed), False
        row = traffic.cars.first_rows[info["car"]]
        frame = traffic.frames[row]
        while not ended:
            others = traffic.states[(traffic.frames == frame) & (traffic.vehicles != traffic.vehicles[row])]
            wanted = [own := state[:4]]
            for side in (-1, 0, 1):
                lane = [car for car in others if car[1] // (12 * FOOT) == max(own[1], 0) // (12 * FOOT) + side]
                wanted.append(max((car for car in lane if car[0] < own[0]), key=lambda car: car[0], default=own))
                wanted.append(min((car for car in lane if car[0] >= own[0]), key=lambda car: car[0], default=own))
            assert state.tolist() == np.ravel(wanted).tolist()
            state, _, ended, *_ = env.step(rng.uniform(-0.3, 0.3, 2))
            frame += 1


def test_the_batch_steps_as_gymnasium_does_and_the_features_lose_nothing_that_signals_read():
    dataset = stylebench.load_dataset(shared())
    spec, actions = dataset.metadata.spec, np.random.default_rng(0).uniform(-0.2, 0.2, (300, 3, 2)).astype(np.float32)
    env = gym.make(spec)
    for seed, episode in enumerate(roll_out(make_batch(spec, range(3)), lambda _, t: actions[t], len(actions))):
        first, _ = env.reset(seed=seed)
        states, _, ends, _, infos = zip(*map(env.step, episode.actions), strict=True)
        assert np.array([first, *states]) == pytest.approx(episode.observations, abs=1e-4)
        assert (ends[-1], any(ends[:-1]), infos[-1]["is_success"]) == (True, False, episode.succeeded)
        again = Trajectory(
            signals.observations_of(signals.gaps(episode.observations)), episode.actions, episode.rewards
        )
        for criterion in dataset.criteria.values():
            assert criterion.values(again) == pytest.approx(criterion.values(episode), abs=1e-3)


def test_harshness_by_hand():
    states = np.zeros((6, 28))
    states[:, 2] = [10, 10, 10.3, 10.3, 9.9, 9.9]  # 0, 3, 0, -4 and 0 m/s²
    found = signals.harshness(Trajectory(states, np.zeros((5, 2)), np.zeros(5)), steps=3)
    assert found**2 == pytest.approx([9 / 2, 9 / 3, 25 / 3, 16 / 3, 16 / 2])


def test_only_a_failure_loses_steps_and_only_an_arrival_succeeds():
    name = shared()
    for title, acceleration in (("slow", -0.01), ("rash", 1)):
        stylebench.evaluate_policy(
            lambda s, _, a=acceleration: np.tile([a, 0], (len(s), 1)), name, "harshness", name=title
        )
    rash, slow = sorted(records(), key=lambda record: record.algorithm)
    smooth, harsh = slow.labels[0], rash.labels[2]
    assert any(smooth.arrived) and not all(harsh.arrived)
    for result in (smooth, harsh):
        assert result.falls == result.arrived.count(False)
        assert result.alignments == pytest.approx(np.where(result.arrived, 100, np.divide(result.steps, 15)), abs=1e-3)
    assert not ends_of(stylebench.load_dataset(name)).any()  # learners take an arrival for a time limit


def test_the_wrapper_takes_an_arrival_for_no_fall(spec):
    env = stylebench.StyleWrapper(gym.make(spec), "driving/harshness", "smooth")
    env.reset(options={"car": THIRD})
    *_, info = [env.step(np.zeros(2, np.float32)) for _ in range(147)][-1]
    assert info["alignment"] == 100


def test_the_intelligent_driver_by_hand():
    """At 15 m/s and 34.5 m from front to front, closing at √12 m/s, it wants a gap of 2 + 15 (T + 1) m."""
    state = np.tile(np.float32([0, 2, 15, 0]), 7)
    state[16:20] = 34.5, 2, 15 - 12**0.5, 0
    actions = intelligent_driver(load_criterion("driving/headway"))(np.stack([state] * 2), np.array([1, 3]))
    wanted = 1.5 * (1 - 0.5**4 - ((2 + 15 * np.array([1.4, 3.5])) / 30) ** 2)
    assert 6.17 * actions == pytest.approx(np.c_[wanted, [0, 0]], abs=1e-4)


def test_a_policy_is_trained_scored_exported_and_drawn():
    options = "--criterion speed --preset smoke --jobs 1 --set features=true"
    run(f"evaluate --algo cbc --algo idm --dataset {shared()} {options}")
    assert set(table("goals")["algorithm"]) == {"cbc", "idm"}
    [policy] = Path("results").rglob("*.safetensors")
    run(f"export {policy} --out driver.onnx")
    states = stylebench.load_dataset(shared()).observations[::500]
    [actions] = InferenceSession("driver.onnx").run(None, {"observation": states, "label": np.ones(len(states), int)})
    assert actions == pytest.approx(stylebench.load_policy(policy)(states, "medium"), abs=1e-3)
    run(f"render {policy} --steps 5 --size 90 --out road.gif")
    colours = {colour for _, colour in Image.open("road.gif").convert("RGB").getcolors(10**6)}
    assert any(red > 200 and green < 100 for red, green, _ in colours)  # the driven car


def test_imitators_train_on_other_cars_than_they_are_scored_on(monkeypatch):
    [trial] = Imitating("dpo", None, None, None, shared(), None, preset="smoke").trials("cpu")
    assert len(trial.demonstrations.episodes) == stylebench.load_dataset(shared()).metadata.total_episodes
    trainer, driven = Trainer(trial), []
    init = DrivingBatch.__init__
    monkeypatch.setattr(DrivingBatch, "__init__", lambda *given: driven.append(given[1:]) or init(*given))
    trainer.advance()
    [trained, scored] = (traffic.cars.held_out[cars] for traffic, cars, hit_from_behind in driven if hit_from_behind)
    assert scored.all() and not trained.any()
    assert trainer.replay.failed.sum() == 2  # random steering leaves the lane
    assert trainer.state.learned.params["predictor"]["log_std"].shape == (3,)
    assert "success (%)" in run(f"imitate --algo bco --demos-from stylebench/{shared()} --preset smoke --jobs 1")
