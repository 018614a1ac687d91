"""The shipped demonstrators, in plain Gymnasium and through `imitate`."""

import json

import gymnasium as gym
import numpy as np
import pytest
from recordings import record, wobbles
from user import refused, run

from stylebench.api.imitate import Imitating
from stylebench.generation.demonstrators import shipped_demonstrators

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")
PENDULUM = "invertedpendulum-expert-v0"


def demonstrated(name, count):
    [entry] = Imitating("bco", None, None, None, name, count, preset="smoke").entries("cpu")
    return entry.cell.demonstrations.episodes


@pytest.mark.parametrize("name", shipped_demonstrators())
def test_plain_gymnasium_gives_about_the_return_on_its_card(name):
    demonstrator = shipped_demonstrators()[name]
    env, returns = gym.make(demonstrator.environment), []
    for seed, episode in enumerate(demonstrator.episodes(2)):
        env.reset(seed=seed)
        returns.append(sum(env.step(action)[1] for action in episode.actions))
    card = json.loads(demonstrator.actor.with_suffix(".json").read_text())
    assert np.mean(returns) == pytest.approx(card["measured"]["return"], rel=0.1)


def test_more_demonstrations_begin_with_the_same_ones(empty_store):
    one, three = demonstrated(PENDULUM, 1), demonstrated(PENDULUM, 3)
    assert [np.array_equal(one[0], states) for states in three] == [True, False, False]


def test_a_fresh_install_imitates_one_and_lists_them(empty_store):
    assert PENDULUM in run(f"imitate --algo bco --demos-from {PENDULUM} --preset smoke --device cpu")
    assert PENDULUM in run("list")
    assert PENDULUM in refused("imitate --algo bco --demos-from invertedpendulum-expret-v0")


def test_a_local_dataset_of_the_same_name_comes_first(empty_store, capsys):
    episodes = wobbles()
    [states] = demonstrated(record(PENDULUM, episodes), 1)
    assert states == pytest.approx(episodes[0])
    assert "not the shipped demonstrator" in capsys.readouterr().err
