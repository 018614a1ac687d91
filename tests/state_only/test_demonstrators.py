"""The shipped demonstrators, in plain Gymnasium and through `imitate`."""

import json
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from recordings import record, wobbles
from user import ROOT, records, refused, run, table

from stylebench.api.imitate import Imitating
from stylebench.generation.demonstrators import shipped_demonstrators
from stylebench.results.files import save_record

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")
PENDULUM = "invertedpendulum-expert-v0"


def demonstrated(name, count):
    [trial] = Imitating("bco", None, None, None, name, count, preset="smoke").trials("cpu")
    return trial.demonstrations.episodes


@pytest.mark.parametrize("name", shipped_demonstrators())
def test_plain_gymnasium_gives_about_the_return_on_its_card(name):
    demonstrator = shipped_demonstrators()[name]
    env, returns = gym.make(demonstrator.environment), []
    for seed, episode in enumerate(demonstrator.episodes(4)):
        env.reset(seed=seed)
        returns.append(sum(env.step(action)[1] for action in episode.actions))
    card = json.loads(demonstrator.actor.with_suffix(".json").read_text())
    assert np.mean(returns) == pytest.approx(card["measured"]["return"], rel=0.1)


def test_more_demonstrations_begin_with_the_same_ones(empty_store):
    one, three = demonstrated(PENDULUM, 1), demonstrated(PENDULUM, 3)
    assert [np.array_equal(one[0], states) for states in three] == [True, False, False]


def test_a_fresh_install_imitates_one_and_lists_them(empty_store):
    assert PENDULUM in run(f"imitate --algo bco --demos-from {PENDULUM} --preset smoke --device cpu")
    [learned], [row] = records(), table("imitation").to_dict("records")
    assert learned.demonstrated_return == 1000
    assert row["share of return (%)"] == pytest.approx(np.mean(learned.returns) / 10, abs=0.01)
    assert PENDULUM in run("list")
    assert PENDULUM in refused("imitate --algo bco --demos-from invertedpendulum-expret-v0")


def test_a_local_dataset_of_the_same_name_comes_first(empty_store, capsys):
    episodes = wobbles()
    [states] = demonstrated(record(PENDULUM, episodes), 1)
    assert states == pytest.approx(episodes[0])
    assert "not the shipped demonstrator" in capsys.readouterr().err


def shipped_bco(**changes):
    ours = records(ROOT / "leaderboard/records/imitation.jsonl")
    return next(record for record in ours if record.algorithm == "bco").model_copy(update=changes)


def test_the_papers_kl_stands_beside_a_shipped_demonstrator_alone():
    plain = {"dataset": "halfcheetah-expert-v0", "criterion": None, "label": None}
    save_record(shipped_bco(**plain, demonstrated_return=9000), Path("results"))
    assert table("imitation")["the paper's KL"].tolist() == [5.76]
    save_record(shipped_bco(**plain, demonstrated_return=None), Path("results"))
    assert "the paper's KL" not in table("imitation")


def test_runs_on_a_local_dataset_stand_beside_those_on_the_demonstrator_of_its_name():
    own = {"dataset": PENDULUM, "criterion": None, "label": None, "demonstrated_return": None, "returns": [10]}
    for seed in (0, 7):
        save_record(shipped_bco(**own, seed=seed), Path("results"))
    assert table("imitation")["demonstrations"].tolist() == [PENDULUM]
    printed = run(f"leaderboard results --shipped --table imitation --dataset {PENDULUM} --algo bco")
    assert re.findall(r"\| (inverted.*?) +\| bco .*?\| +(\d) \| +(\d+)", printed) == [
        (PENDULUM, "3", "1000"),
        (f"{PENDULUM} (Minari)", "2", "10"),
    ]
