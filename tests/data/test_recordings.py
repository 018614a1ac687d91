"""The rules that every recording must meet, on rows that a plain loop records."""

from pathlib import Path

import carts
import gymnasium as gym
import numpy as np
import pytest
from carts import SOURCE, STEPS, cart, store
from minari.storage.datasets_root_dir import get_dataset_path
from user import records, refused, run, told

import stylebench
from stylebench.methods.source import Scale

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
KEYS = "observations", "actions", "rewards", "next_observations", "terminals", "timeouts"
ANNOTATE = f"annotate {SOURCE} --name rows-v0 --criterion way.toml"


@pytest.fixture(autouse=True)
def _card(empty_store):
    Path("way.toml").write_text(carts.WAY)


def stepped(env, steps, act=None, resets=True):
    env.action_space.seed(0)
    rows, (seen, _) = [], env.reset(seed=0)
    for _ in range(steps):
        action = act(seen) if act else env.action_space.sample()
        following, reward, *ends, _ = env.step(action)
        rows.append((seen, action, reward, following, *ends))
        seen = env.reset()[0] if resets and np.any(ends) else following
    return dict(zip(KEYS, map(np.array, zip(*rows, strict=True)), strict=True))


def importing(rows, env):
    np.savez("rows.npz", **{key: each for key, each in rows.items() if each is not None})
    return f"import rows.npz --name rows-v0 --env {env} --criterion way.toml --force"


def imported(rows, env, options=""):
    run(f"{importing(rows, env)} {options}")
    return stylebench.load_dataset("rows-v0")


def lengths(data):
    return np.diff(data.episode_bounds).tolist()


def obedience():
    scores = stylebench.evaluate_policy(lambda seen, labels: labels[:, None] - 0.5, "rows-v0", "way", name="mine")
    return scores["alignment"].mean()


@pytest.fixture(scope="module")
def pendulum():
    return stepped(gym.make("Pendulum-v1"), 605)


@pytest.fixture(scope="module")
def hopper():
    return stepped(gym.make("Hopper-v5"), 200)


def test_a_buffers_unfilled_end_and_unfinished_episode_set_no_reference(pendulum):
    padded = {
        key: np.concatenate([rows, np.zeros((500, *rows.shape[1:]), rows.dtype)]) for key, rows in pendulum.items()
    }
    data, returns = imported(padded, "Pendulum-v1"), pendulum["rewards"][:600].reshape(3, -1).sum(1)
    assert lengths(data) == [200, 200, 200, 5]
    assert data.metadata.card.reference_returns == pytest.approx((returns.min(), returns.max()))


def test_terminals_that_repeat_the_timeouts_are_no_falls(pendulum):
    assert not imported(pendulum | {"terminals": pendulum["timeouts"]}, "Pendulum-v1").terminations.any()


def test_the_step_in_which_a_vector_environment_resets_is_left_out():
    rows = stepped(gym.make_vec("Pendulum-v1", 3, vectorization_mode="sync"), 250, resets=False)
    data = imported(rows, "Pendulum-v1")
    assert lengths(data) == [200, 49] * 3
    assert (data.actions[249:449] == rows["actions"][:200, 1]).all()
    assert "jumps back to where" in refused(importing(rows | {"next_observations": None}, "Pendulum-v1"))


def test_steps_after_a_fall_are_left_out():
    rows = stepped(gym.make("Hopper-v5"), 40, resets=False)
    assert lengths(imported(rows, "Hopper-v5", "--reference-returns 0 1")) == [rows["terminals"].argmax() + 1]


@pytest.mark.parametrize("env", ["HalfCheetah-v5", "MountainCarContinuous-v0", "Pendulum-v1"])
def test_a_reset_inside_an_episode_is_refused_and_true_steps_are_not(env):
    rows = stepped(gym.make(env, max_episode_steps=100), 600) | {"next_observations": None}
    assert lengths(imported(rows, env)) == [99] * 6
    command = importing(rows | {"timeouts": np.roll(rows["timeouts"], 30)}, env)
    assert "first in step 69 of episode" in refused(command)
    run(f"{command} --keep-jumps")


def test_an_episode_is_no_longer_than_its_environment_allows():
    rows = stepped(gym.make("Pendulum-v1", max_episode_steps=300), 600)
    assert "has 300 steps, but Pendulum-v1 ends after 200" in refused(importing(rows, "Pendulum-v1"))


def test_a_key_that_may_hold_ends_is_used_or_asked_about(hopper):
    falls, without = hopper["terminals"], hopper | {"terminals": None}
    assert (imported(without | {"dones": falls}, "Hopper-v5").terminations == falls).all()
    for key, values in (("masks", ~falls), ("infos/fell", falls), ("episode_ends", np.flatnonzero(falls))):
        assert f"has the key {key}" in refused(importing(without | {key: values}, "Hopper-v5"))
    harmless = {"masks": ~falls, "episode": np.cumsum(falls) - falls, "last_action": np.arange(200) % 3 == 0}
    assert (imported(hopper | harmless, "Hopper-v5").terminations == falls).all()


def test_what_a_termination_means_is_asked_unless_the_environment_says(hopper):
    assert imported(hopper, "Hopper-v5").metadata.card.terminations == "failure"
    swing = stepped(gym.make("MountainCarContinuous-v0"), 300, lambda seen: np.float32([np.sign(seen[1] + 1e-9)]))
    assert "--terminations success if it is a goal" in refused(importing(swing, "MountainCarContinuous-v0"))
    assert imported(swing, "MountainCarContinuous-v0", "--terminations success").terminations.sum() == 2


def test_an_end_that_the_data_never_shows_is_not_taken_for_a_fall():
    imported(stepped(gym.make("MountainCarContinuous-v0"), 1998), "MountainCarContinuous-v0")
    with pytest.raises(stylebench.StylebenchError, match="whether that is a fall or a goal"):
        stylebench.evaluate_policy(lambda seen, _: np.sign(seen[:, 1:] + 1e-9), "rows-v0", "way", name="swing")


def test_padding_is_left_out_and_unflagged_steps_after_a_fall_are_refused(hopper):
    stops = np.flatnonzero(hopper["terminals"]) + 1
    padded = {key: np.insert(rows, np.repeat(stops, 7), 0, axis=0) for key, rows in hopper.items()}
    assert lengths(imported(padded, "Hopper-v5")) == np.diff([0, *stops, 200]).tolist()
    lying = stepped(gym.make("Hopper-v5", terminate_when_unhealthy=False, max_episode_steps=80), 240)
    assert "goes on where Hopper-v5 terminates" in refused(importing(lying, "Hopper-v5"))


def test_an_end_that_always_comes_at_one_step_is_no_fall():
    last = np.arange(STEPS) == STEPS - 1
    store(cart(limit=None, falls_at=STEPS), lambda episode: {"terminations": last, "truncations": last & False})
    assert "counts as a timeout" in told(ANNOTATE)
    assert (obedience(), records()[0].labels[0].falls) == (100, None)


@pytest.mark.parametrize(
    ("make", "steps"),
    [
        (lambda: gym.wrappers.RepeatAction(cart(4 * 16, "PlainCart", falls_at=4 * STEPS), 4), 16),
        (lambda: gym.wrappers.RepeatAction(cart(None, "PlainCart", falls_at=4 * 9), 4), STEPS),
    ],
)
def test_the_horizon_is_in_the_policys_own_steps(make, steps):
    store(make())
    run(f"{ANNOTATE} --terminations failure")
    assert obedience() == 75
    assert records()[0].labels[0].steps[0] == 0.75 * steps
    env = stylebench.StyleWrapper(gym.make(stylebench.load_dataset("rows-v0").metadata.spec), "way.toml", "right")
    env.reset(seed=0)
    assert [env.step(np.ones(1))[-1] for _ in range(int(0.75 * steps))][-1]["alignment"] == 75


def test_an_environment_that_no_seed_repeats_is_refused():
    store(spec={"entry_point": "carts:Unseeded"})
    assert "one seed gave it two different episodes" in refused(ANNOTATE)


def test_a_constant_column_reaches_no_network():
    scale = Scale.of(np.float32([[0, 5], [2, 5]]), standardise=True).without_constants()
    assert scale(np.float32([3, 6])).tolist() == pytest.approx([2, 0], abs=0.003)


def test_a_check_that_could_not_be_made_and_a_format_that_cannot_be_read_are_named(pendulum):
    assert "no step was replayed" in told(importing(pendulum, "Pendulum-v1"))
    store()
    (get_dataset_path(SOURCE) / "data/metadata.json").unlink()
    error = refused(ANNOTATE)
    assert "layout of Minari 0.4" in error and "damaged" not in error
