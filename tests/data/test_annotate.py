from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from members import collect
from user import records, refused, run

import stylebench

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")
ANNOTATE = "annotate mine/random-v0 --criterion lean.toml"


@pytest.fixture(autouse=True)
def _card(empty_store):
    Path("lean.toml").write_text('labels = ["back", "forward"]\nsignal = "observations[1]"\nedges = [0]')


def test_hopper_episodes_that_terminate_at_different_lengths(empty_store):
    original = collect(gym.make("Hopper-v5"), episodes=30)
    files = {path: path.read_bytes() for path in (empty_store / "mine").rglob("*") if path.is_file()}
    assert run(ANNOTATE) == "stylebench/mine-random-labelled-v0\n"
    assert all(path.read_bytes() == content for path, content in files.items())
    dataset = stylebench.load_dataset("mine-random-labelled-v0")
    assert np.diff(dataset.episode_bounds).tolist() == [len(episode) for episode in original]
    assert np.flatnonzero(dataset.terminations).tolist() == (dataset.episode_bounds[1:] - 1).tolist()
    assert (dataset.labels["lean"] == np.concatenate([e.observations[:-1, 1] >= 0 for e in original])).all()
    assert "by Ada" in run("info mine-random-labelled-v0")
    assert "exists already" in refused(ANNOTATE)

    scores = stylebench.evaluate_policy(lambda o, z: np.ones((len(o), 3)), dataset.name, "lean", name="push")
    up = np.mean(records()[0].labels[0].steps)
    assert scores["alignment"].sum() == pytest.approx(100 * up / 1000)  # each step that it ran has one of the labels
    assert "forward" in run("evaluate --algo sciql --dataset mine-random-labelled-v0 --preset smoke")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: collect(gym.make("FrozenLake-v1")), "observation space Discrete(16)"),
        (lambda: collect(gym.make("CartPole-v1")), "Give --terminations failure"),
        (lambda: minari.create_dataset_from_buffers("mine/random-v0", [], gym.make("Pendulum-v1")), "no episodes"),
        (lambda: None, "unknown local Minari dataset"),
    ],
)
def test_unfit_datasets_are_refused(empty_store, make, cause):
    make()
    assert cause in refused(ANNOTATE)
    assert not list(empty_store.glob("stylebench/*"))


def test_a_dataset_without_an_environment_is_refused():
    space, rows = gym.spaces.Box(-1, 1, (2,)), np.zeros((3, 2), np.float32)
    episode = minari.data_collector.EpisodeBuffer(
        observations=rows, actions=rows[1:], rewards=[0, 0], terminations=[False] * 2, truncations=[False, True]
    )
    minari.create_dataset_from_buffers("mine/random-v0", [episode], action_space=space, observation_space=space)
    assert "names no environment" in refused(ANNOTATE)
