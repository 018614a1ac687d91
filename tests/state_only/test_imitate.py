"""The command, as a user runs it."""

import io
from pathlib import Path

import carts
import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from recordings import record, wobbles
from user import CIRCLES, kill_at_a_checkpoint, records, refused, run

import stylebench
from stylebench.envs.rollout import reset_seeds
from stylebench.methods.state_only.demonstrations import best_of_label
from stylebench.tensors import load_tensors

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")
STYLE = f"--dataset {CIRCLES} --criterion speed --label fast --preset smoke --device cpu"


def test_scrambled_actions_and_rewards_change_nothing_that_is_learned(empty_store):
    options = {"preset": "smoke", "settings": {"lambda_cycle": 1, "multi_step": 2}, "jobs": 1, "device": "cpu"}
    returns = [
        stylebench.imitate("all", demos_from=record(f"{out}-v0", wobbles(), out == "scrambled"), out=out, **options)
        for out in ("plain", "scrambled")
    ]
    assert (returns[0]["return"] != returns[1]["return"]).all()
    plain, scrambled = (sorted(Path(out).glob("imitators/*/*.safetensors")) for out in ("plain", "scrambled"))
    assert len(plain) == 3
    for ours, theirs in zip(plain, scrambled, strict=True):
        np.testing.assert_equal(load_tensors(ours)[0], load_tensors(theirs)[0])


def test_a_style_is_learned_saved_and_kept_out_of_the_offline_tables():
    budget = "--set features=true --set rounds=6 --set round_updates=250 --set round_episodes=10 --set buffer_size=3000"
    assert "speed fast" in run(f"imitate --algo bco {STYLE} {budget} --set hidden=32,32")
    [learned] = records("results")
    assert min(learned.alignments) > 80  # at random, a third
    [path] = Path("results").glob("imitators/*/bco-*.safetensors")
    imitator, env, earned = stylebench.load_imitator(path), gym.make("stylebench/Circle2d-v0"), 0
    observation, _ = env.reset(seed=reset_seeds(0, 2)[0])
    for _ in range(1000):
        observation, reward, *_ = env.step(imitator(observation))
        earned += reward
    assert earned == pytest.approx(learned.returns[0], rel=0.05, abs=1)

    for ending in ("md", "csv", "json", "tex", "html"):
        run(f"leaderboard results --out board.{ending}")
        assert "bco" in Path(f"board.{ending}").read_text()
    run("plot imitation results")
    run(f"evaluate --algo random --dataset {CIRCLES} --criterion speed --preset smoke")
    offline, _, online = run("leaderboard results").partition("## State-only imitation")
    assert ("random" in offline, "bco" in offline, "random" in online, "bco" in online) == (True, False, False, True)
    assert set(pd.read_csv(io.StringIO(run("leaderboard results --format csv")))["algorithm"]) == {"random"}
    assert "only offline results" in refused("validate results")
    run(f"evaluate --algo random --dataset {CIRCLES} --criterion speed --preset smoke --set episodes=1")
    assert "mix presets or settings" in refused("leaderboard results")
    assert "bco" in run("leaderboard results --table imitation")


def test_after_kill_9_it_carries_on_to_the_same_numbers(empty_cache):
    command = f"imitate --algo dpo {STYLE} --set rounds=8 --set pretraining_updates=50"
    kill_at_a_checkpoint(command, empty_cache)
    run(command)
    run("cache clear stages")
    run(f"{command} --out whole")
    [resumed], [whole] = records("results"), records("whole")
    assert resumed.seconds > 1e6
    assert (resumed.curve, resumed.returns) == (whole.curve, whole.returns)
    assert whole.prediction_gap > 0


def test_the_demonstrations_are_the_episodes_that_best_show_the_label():
    episodes = list(stylebench.load_dataset(CIRCLES).episodes())
    best = sorted(episodes, key=lambda episode: -np.mean(episode.labels["position"] == 3))[:3]
    chosen = best_of_label(CIRCLES, stylebench.load_dataset(CIRCLES).criteria["position"], "3", 3).episodes
    assert {states.tobytes() for states in chosen} == {episode.observations.tobytes() for episode in best}


@pytest.mark.parametrize(
    ("episodes", "cause"),
    [
        ([], "has no episodes"),
        (wobbles(count=3), "only 3 episodes"),
        (wobbles(steps=2), "too short"),
        ([*wobbles(count=3), np.full((9, 4), np.nan)], "bad-v0, episode 3: observations hold nan in row 0"),
        (wobbles(width=5), "shape (31, 5), but each row must be 4 numbers"),
    ],
    ids=["empty", "few", "short", "not finite", "wide"],
)
def test_bad_demonstrations_are_refused(empty_store, episodes, cause):
    name = record("bad-v0", episodes)
    assert cause in refused(f"imitate --algo dpo --demos-from {name} --preset smoke --set multi_step=3")
    assert not Path("results").exists()


def test_a_label_that_no_episode_shows_is_refused():
    Path("far.toml").write_text('labels = ["near", "far"]\nsignal = "observations[0]"\nedges = [99]')
    assert "no episode" in refused(f"imitate --algo bco --dataset {CIRCLES} --criterion far.toml --label far")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (f"--algo dop {STYLE}", "Did you mean dpo"),
        (f"--algo dpo {STYLE} --demos-from x-v0", "or else --demos-from alone"),
        (f"--algo dpo --dataset {CIRCLES}", "--criterion and --label"),
        (f"--algo dpo {STYLE} --label quick", "Choose from: slow, medium, fast"),
        (f"--algo dpo {STYLE} --demos 0", "--demos must be"),
        (f"--algo dpo {STYLE} --set lambda=1", "Did you mean lambda_"),
        ("--algo dpo --demos-from nowhere-v0", "unknown local Minari dataset"),
    ],
)
def test_mistakes(options, cause):
    assert cause in refused(f"imitate {options}")


@pytest.mark.filterwarnings("ignore::UserWarning:minari")
def test_a_demonstration_that_falls_does_not_outrank_one_that_stays_up(empty_store):
    def pushed_right(episode):
        """All but one step; or, in the episodes that begin to the left, three steps and a fall."""
        actions = np.where(np.arange(12)[:, None] == 5, -1, 1).astype(np.float32)
        if episode["actions"][0] > 0:
            return {"actions": actions}
        cut = {name: episode[name][:3] for name in ("rewards", "truncations")} | {"actions": actions[:3]}
        return cut | {"observations": episode["observations"][:4], "terminations": np.arange(3) == 2}

    assert 0 < sum(episode["actions"][0, 0] > 0 for episode in carts.store(change=pushed_right)) < 4
    Path("way.toml").write_text(carts.WAY)
    stylebench.annotate(carts.SOURCE, "way.toml", name="falls-v0", terminations="failure")
    [states] = best_of_label("falls-v0", stylebench.load_dataset("falls-v0").criteria["way"], "right", 1).episodes
    assert len(states) == 13


def test_the_number_of_demonstrations_is_given_once():
    command = f"imitate --algo bco --dataset {CIRCLES} --criterion speed --label slow --demos 2 --set demos=3"
    assert "Choose one" in refused(command)
