"""A foreign Minari dataset comes through the door in our form, or is refused by name with nothing written."""

import sys
import types
from pathlib import Path

import carts
import gymnasium as gym
import numpy as np
import pytest
from carts import SOURCE, STEPS, cart, joined, store
from PIL import Image
from user import records, refused, run, told

import stylebench

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NAME = "cart-v0"
ANNOTATE = f"annotate {SOURCE} --name {NAME} --criterion way.toml"
MIDWAY = np.arange(STEPS) == 5


@pytest.fixture(autouse=True)
def _card(empty_store, monkeypatch):
    Path("way.toml").write_text(carts.WAY)
    monkeypatch.setattr(sys, "path", list(sys.path))


def pushed(push=0.5):
    """The observations that a constant policy meets, and its record."""
    seen = []
    stylebench.evaluate_policy(lambda rows, _: seen.append(rows[0]) or 0 * rows[:, :1] + push, NAME, "way", name="x")
    return np.array(seen), records()[0]


def wrapper(name, module, **kwargs):
    return {"additional_wrappers": [{"name": name, "entry_point": f"{module}:{name}", "kwargs": kwargs}]}


def cheetah(version=5, **kwargs):
    return gym.make(f"HalfCheetah-v{version}", max_episode_steps=STEPS, **kwargs)


def test_spare_axes_go_and_float_flags_become_booleans():
    def change(episode):
        return {key: episode[key][:, None] * 1.0 for key in episode} | {"actions": episode["actions"][:, 0]}

    episodes = store(change=change)
    run(ANNOTATE)
    data = stylebench.load_dataset(NAME)
    np.testing.assert_array_equal(data.rewards, joined(episodes, "rewards"), strict=True)
    np.testing.assert_array_equal(data.actions, joined(episodes, "actions"), strict=True)
    np.testing.assert_array_equal(data.truncations, joined(episodes, "truncations"), strict=True)
    np.testing.assert_allclose(data.observations[:STEPS], episodes[0]["observations"][:-1], atol=1e-6)
    assert pushed()[0].tolist() == [[t / 2, t] for t in range(STEPS)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"change": lambda e: {"observations": np.tile(e["observations"], 2)}}, "observations have shape (13, 4)"),
        ({"change": lambda e: {"observations": e["observations"][1:]}}, "12 rows, but its 12 steps need 13"),
        ({"change": lambda e: {"rewards": np.ones((STEPS, 2))}}, "rewards have shape (12, 2)"),
        ({"change": lambda e: {"rewards": np.where(MIDWAY, np.nan, 1)}}, "episode 0: rewards hold nan in row 5"),
        ({"change": lambda e: {"observations": e["observations"] + 1e39}}, "observations hold 1e+39 in row 0"),
        ({"change": lambda e: {"terminations": MIDWAY}}, "terminations is set at step 5 of 12"),
        ({"change": lambda e: {"truncations": MIDWAY}}, "truncations is set at step 5 of 12"),
        ({"change": lambda e: {"terminations": MIDWAY / 2}}, "terminations hold 0.5 in row 5"),
        ({"change": lambda e: {"rewards": np.ones(STEPS)}}, "come out as 12 and 12"),
        ({"env": carts.Shifted(cart())}, "Shifted wrapper"),
        ({"env": gym.wrappers.NormalizeObservation(cart())}, "NormalizeObservation shaped its data"),
        ({"spec": {"kwargs": {"whole": True}}}, "a range of real numbers"),
        ({"spec": {"kwargs": {"colour": "red"}}}, "unexpected keyword argument 'colour'"),
        ({"spec": {"entry_point": "__main__:Cart"}}, "part of a script"),
        ({"spec": {"entry_point": "nowhere:Cart"}}, "cannot import 'nowhere'"),
        ({"spec": {"entry_point": "carts:OldApi"}}, "first reset and step failed"),
        ({"metadata": {"ref_min_score": 5, "ref_max_score": 1}}, "come out as 5 and 1"),
        ({"metadata": {"ref_max_score": float("nan")}}, "--reference-returns"),
        ({"metadata": {"ref_max_score": "high"}}, "'high' as its ref_max_score"),
        ({"metadata": {"total_episodes": 5}}, "is damaged"),
        ({"metadata": {"total_steps": 10**8}}, "100,000,000 steps"),
        ({"metadata": {"minari_version": "9.0.0"}}, "from Minari 9.0.0"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_used_is_refused(empty_store, options, cause):
    store(**options)
    error = refused(ANNOTATE)
    assert cause in error and SOURCE in error
    assert not list(empty_store.glob("stylebench/*"))


def test_a_module_that_only_this_process_has_is_refused_and_env_stands_in(monkeypatch):
    monkeypatch.setitem(sys.modules, "ghost", types.SimpleNamespace(Cart=carts.Cart))
    store(spec={"entry_point": "ghost:Cart"})
    assert "in a new process, as a worker is" in refused(ANNOTATE)
    Path("my_cart.py").write_text(
        "import carts, gymnasium\nclass Rich(carts.Cart): ...\n"
        "gymnasium.register('Rich-v0', Rich, max_episode_steps=3, kwargs={'bonus': 10}, disable_env_checker=True)"
    )
    run(f"{ANNOTATE} --env my_cart:Rich-v0")
    run(f"evaluate --algo random --dataset {NAME} --preset smoke")
    assert all(27 <= earned <= 33 for earned in records()[0].labels[0].returns)


def test_policies_are_scored_in_the_evaluation_environment_under_its_wrappers():
    store(eval_env=carts.RecordedShifted(cart(bonus=100)))
    assert "another environment than policies will run in" in told(ANNOTATE)
    seen, record = pushed()
    assert seen[0].tolist() == [100, 100] and record.labels[0].returns[0] == 100.5 * STEPS


def test_an_old_spec_loses_what_served_only_the_recording():
    old = wrapper("RecordEpisodeStatistics", "gymnasium.wrappers.record_episode_statistics", deque_size=100)
    scaled = wrapper("RescaleAction", "gymnasium.wrappers.rescale_action", min_action=-2, max_action=2)
    old["additional_wrappers"] += scaled["additional_wrappers"]
    store(spec=old | {"autoreset": True, "apply_api_compatibility": False, "kwargs": {"render_mode": "human"}})
    run(ANNOTATE)
    assert pushed(1)[1].labels[0].returns[0] == STEPS / 2


def test_a_missing_time_limit_and_missing_bounds_come_from_the_data():
    actions = joined(store(cart(limit=None, force="inf")), "actions")
    assert "no time limit" in told(ANNOTATE)
    seen, _ = pushed(50)
    assert len(seen) == STEPS and seen[1, 0] == actions.max()
    assert "right" in run(f"evaluate --algo random --dataset {NAME} --preset smoke")


def test_actions_that_a_wrapper_clipped_are_stored_as_the_environment_got_them():
    episodes = store(gym.wrappers.ClipAction(cart(force=0.5)))
    run(ANNOTATE)
    assert (stylebench.load_dataset(NAME).actions == joined(episodes, "actions").clip(-0.5, 0.5)).all()


def test_ragged_infos_are_left_out_and_short_ones_are_named():
    widths = iter([1, 2, 1, 2])

    def change(episode):
        ragged = {"contacts": np.ones((STEPS + 1, next(widths))), "bumps": np.ones(3), "note": ["a"] * (STEPS + 1)}
        return {"infos": ragged | {"odometer": episode["observations"][1:, 0], "time": np.arange(STEPS + 1)}}

    store(change=change)
    said = told(ANNOTATE)
    assert "leaving out infos/bumps, infos/contacts, infos/note" in said and "infos/odometer have T rows" in said
    infos = next(stylebench.load_dataset(NAME).episodes()).infos
    assert infos.keys() == {"odometer", "time"} and infos["time"].tolist() == list(range(STEPS + 1))


def test_null_reference_scores_are_missing_ones_and_an_author_may_be_a_string():
    episodes = store(metadata={"ref_min_score": None, "ref_max_score": "99", "author": "Ada"})
    run(ANNOTATE)
    card = stylebench.load_dataset(NAME).metadata.card
    assert card.reference_returns == pytest.approx((min(episode["rewards"].sum() for episode in episodes), 99))
    assert "by Ada." in card.description


def test_the_stores_other_contents_do_no_harm(empty_store):
    store(source="stylebench/raw-v0")
    (empty_store / "old notes/data").mkdir(parents=True)
    assert "Did you mean stylebench/raw-v0?" in refused("annotate stylebench/raw --criterion way.toml")
    assert "has no stylebench labels" in refused("evaluate --algo random --dataset raw-v0")
    assert "raw-v0" in run("list")


@pytest.mark.parametrize(
    ("make", "misread"),
    [
        (lambda: cheetah(4), []),
        (lambda: cheetah(reset_noise_scale=0.01, frame_skip=4), []),
        (lambda: cheetah(ctrl_cost_weight=0.05), ["speed"]),
        (lambda: cheetah(exclude_current_positions_from_observation=False), ["angle", "torso_height"]),
        (lambda: gym.wrappers.RescaleAction(cheetah(), -2.0, 2.0), ["speed"]),
        (lambda: gym.make("Walker2d-v5"), ["speed", "angle", "torso_height"]),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_shipped_criterion_is_refused_exactly_where_it_would_misread(make, misread):
    store(make())
    run(ANNOTATE)
    for name in ("speed", "angle", "torso_height"):
        command = f"annotate {SOURCE} --criterion halfcheetah/{name} --force"
        if name in misread:
            assert f"{name} expects the layout of HalfCheetah-v5" in refused(command)
            assert "would misread" in refused(f"evaluate --algo cbc --dataset {NAME} --criterion halfcheetah/{name}")
        else:
            assert f"Labels of {name}" in told(command)
    assert "would misread" in refused(f"annotate {SOURCE} --criterion circle2d/position --force")


def test_an_environment_that_cannot_draw_itself_is_filmed_as_a_chart():
    store()
    run(ANNOTATE)
    run(f"render stylebench/{NAME} --size 64 --out film.gif")
    assert Image.open("film.gif").n_frames == STEPS
