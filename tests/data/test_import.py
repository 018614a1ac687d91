"""Flat files in each layout, against the dataset that they were written from and against rows worked by hand."""

import io
import shlex
import zipfile
from pathlib import Path

import carts
import gymnasium as gym
import h5py
import numpy as np
import pytest
from user import CHEETAHS, refused, run, told

import stylebench
from stylebench.trajectory import repeat_last

gym.register("Cart-v0", carts.Cart, max_episode_steps=5, disable_env_checker=True)
IMPORT = "import rows.npz --name rows-v0 --env Cart-v0 --criterion way.toml --terminations failure"


def save(path, **arrays):
    if path.endswith(".npz"):
        return np.savez_compressed(path, **arrays)
    with h5py.File(path, "w") as file:
        file.update(arrays)


def with_next(data):
    def rows(episode):
        return episode.observations[:-1], episode.observations[1:], episode.actions, episode.rewards

    columns = map(np.concatenate, zip(*map(rows, data.episodes()), strict=True))
    steps = dict(zip(("observations", "next_observations", "actions", "rewards"), columns, strict=True))
    return steps | {"terminated": data.terminations, "truncated": data.truncations}


def d4rl(data):
    """With its last episode cut short."""
    rows = {key: with_next(data)[key] for key in ("observations", "actions", "rewards")}
    rows |= {"terminals": data.terminations, "timeouts": data.truncations, "infos/qpos": data.observations[:, :8]}
    return {key: each[:-400] for key, each in rows.items()} | {"metadata/algorithm": "SAC"}


def final_row(data):
    def rows(episode):
        observations = np.c_[np.full(len(episode) + 1, 7), episode.observations]
        padded = np.r_[episode.actions, 0 * episode.actions[:1]], np.r_[episode.rewards, 0]
        return observations, *padded, np.r_[np.zeros(len(episode)), 1]

    columns = map(np.concatenate, zip(*map(rows, data.episodes()), strict=True))
    return dict(zip(("observations", "actions", "rewards", "terminals"), columns, strict=True))


@pytest.mark.parametrize("dataset", [CHEETAHS, "circle2d-navigate-e4-v0"])
@pytest.mark.parametrize(
    ("layout", "file", "options", "lengths"),
    [
        (with_next, "rows.npz", "", [1000] * 4),
        (d4rl, "rows.hdf5", "", [999, 999, 999, 599]),
        (final_row, "rows.npz", "--columns 1:", [1000] * 4),
    ],
)
def test_a_shipped_dataset_comes_back_from_each_layout(dataset, layout, file, options, lengths):
    original, name = stylebench.load_dataset(dataset), f"{layout.__name__}-{dataset[:6]}-v0"
    save(file, **layout(original))
    said = told(f"import {file} --name {name} --card {dataset} {options}")
    assert f"4 episodes, of which 0 terminate, and {sum(lengths):,} steps" in said and "Warning" not in said
    imported = stylebench.load_dataset(name)
    assert imported.metadata.card.reference_returns == original.metadata.card.reference_returns
    for new, old, length in zip(imported.episodes(), original.episodes(), lengths, strict=True):
        old = old.cut(0, length)
        for key in ("observations", "actions", "rewards", "terminated"):
            np.testing.assert_array_equal(getattr(new, key), getattr(old, key))
        whole = length if length == 1000 else length - 60  # beyond the reach of a window from the lost steps
        assert old.labels.keys() == new.labels.keys()
        assert all((new.labels[key][:whole] == old.labels[key][:whole]).all() for key in old.labels)
        for key in old.infos.keys() & {"x_position"}:
            np.testing.assert_allclose(new.infos[key], old.infos[key] - old.infos[key][0], atol=1e-3)
    assert run(f"{shlex.join(shlex.split(imported.metadata.command)[1:])} --force") == f"stylebench/{name}\n"
    assert stylebench.load_dataset(name).content_hash == imported.content_hash


def test_the_wrong_columns_or_rewards_of_another_scale_get_a_warning():
    rows, command = final_row(stylebench.load_dataset(CHEETAHS)), f"import rows.npz --name odd-v0 --card {CHEETAHS}"
    save("rows.npz", **rows | {"rewards": rows["rewards"] / 10})
    assert "18 columns, but HalfCheetah-v5 has 17. Choose 17 with --columns" in refused(command)
    assert "the observations of rows.npz are not what HalfCheetah-v5 gives" in told(f"{command} --columns 0:17")
    assert "the rewards of rows.npz are not" in told(f"{command} --columns 1:18 --force")


@pytest.fixture
def seven(empty_store):
    """Row t sees t and earns t. Row 2 is terminal, row 4 times out, and the file ends at row 6."""
    Path("way.toml").write_text(carts.WAY)
    t = np.arange(7)
    rows = {"observations": np.c_[t, t], "actions": t / 10 - 0.25, "rewards": t, "terminals": t == 2}

    def write(**changes):
        changed = rows | {"timeouts": t == 4} | changes
        save("rows.npz", **{key: each for key, each in changed.items() if each is not None})

    return write


def understood(options=""):
    run(f"{IMPORT} --force --reference-returns 0 9 {options}")
    episodes = stylebench.load_dataset("rows-v0").episodes()
    return [(each.observations[:, 0].tolist(), each.rewards.tolist(), each.terminated) for each in episodes]


def test_a_terminal_row_is_a_step_or_a_final_state_and_is_never_guessed(seven):
    rest = [([3, 4], [3], False), ([5, 6], [5], False)]
    as_step, as_state = [([0, 1, 2, 2], [0, 1, 2], True), *rest], [([0, 1, 2], [0, 1], True), *rest]
    seven()
    assert understood() == as_step
    seven(actions=np.array([1, -1, np.nan, 1, np.nan, -1, np.nan]))
    assert understood() == as_state
    seven(terminals=(np.arange(7) == 2) * 1.0)
    assert "--layout d4rl" in refused(IMPORT + " --force")
    assert (understood("--layout d4rl"), understood("--layout final-row")) == (as_step, as_state)


def test_episodes_without_flags_end_where_observations_jump_or_where_the_user_says(seven):
    after = np.array([1, 2, 9, 4, 5, 6, 7])
    seven(next_observations=np.c_[after, after], terminals=None, timeouts=None)
    assert understood() == [([0, 1, 2, 9], [0, 1, 2], False), ([3, 4, 5, 6, 7], [3, 4, 5, 6], False)]
    seven(terminals=np.zeros(7, bool), timeouts=None)
    assert "goes 7 rows without a terminal or a timeout" in refused(IMPORT + " --force")
    assert understood("--episode-rows 4") == [([0, 1, 2, 3], [0, 1, 2], False), ([4, 5, 6], [4, 5], False)]


def test_one_flag_for_both_ends_is_a_timeout_at_the_time_limit(seven):
    seven(terminals=np.isin(np.arange(7), [4, 6]), timeouts=None, **{"infos/time": np.arange(7)})
    assert understood() == [([0, 1, 2, 3, 4], [0, 1, 2, 3], False), ([5, 6, 6], [5, 6], True)]
    assert list(stylebench.load_dataset("rows-v0").episodes())[1].infos["time"].tolist() == repeat_last([5, 6]).tolist()


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"rewards": None}, "", "lacks rewards. It has: observations, actions"),
        ({"rewards": np.ones(6)}, "", "rewards have shape (6,), and actions (7,)"),
        ({"rewards": np.array([Trap()] * 7)}, "", "rewards hold object values"),
        ({"rewards": np.full(7, np.inf)}, "", "rewards hold inf"),
        ({"terminated": np.ones(7)}, "", "terminals and terminated, which differ"),
        ({"terminals": None, "timeouts": None}, "", "--episode-rows"),
        ({"timeouts": np.ones(7), "terminals": None}, "", "every row ends an episode"),
        ({"next_observations": np.zeros((7, 2))}, "", "in the order in which they happened"),
        ({"observations": np.zeros((7, 2, 2))}, "", "observations have shape (7, 2, 2)"),
        ({}, "--columns 0-2", "must be A:B"),
        ({}, "--columns 1:", "of which --columns keeps 1"),
        ({}, "--layout final", "Did you mean final-row?"),
        ({}, "--card circle2d-inplace-v0", "either --card"),
        ({}, "--env Nowhere-v0", "--env Nowhere-v0"),
        ({}, "--reference-returns 1 nan", "two finite numbers"),
        ({}, "--criterion halfcheetah/speed --reference-returns 0 9", "would misread"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_used_is_refused(seven, empty_store, changes, options, cause):
    seven(**changes)
    assert cause in refused(f"{IMPORT} {options}")
    assert not list(empty_store.glob("stylebench/*")) and not Path("unpickled").exists()


def test_a_pickled_info_is_left_out_and_a_broken_file_is_named(seven):
    seven(infos=np.array([Trap()] * 7))
    assert "leaving out infos" in told(f"{IMPORT} --reference-returns 0 9") and not Path("unpickled").exists()
    Path("rows.npz").write_bytes(Path("rows.npz").read_bytes()[:500])
    assert "rows.npz is damaged" in refused(IMPORT + " --force")
    for command in ("annotate rows.npz --criterion way.toml", "evaluate --algo bc --dataset rows.npz"):
        assert "stylebench import rows.npz" in refused(command)


@pytest.mark.parametrize(("shape", "cause"), [((10**9, 2), "1,000,000,000 steps"), ((10**6, 10**4), "values")])
def test_a_file_past_the_limits_is_refused_from_headers_with_no_data_behind_them(seven, shape, cause):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": shape})
    with zipfile.ZipFile("rows.npz", "w", zipfile.ZIP_DEFLATED) as archive, h5py.File("rows.h5", "w") as file:
        for key in ("observations", "actions", "rewards"):
            archive.writestr(f"{key}.npy", header.getvalue())
            file.create_dataset(key, shape, "f4", compression="gzip")
    assert cause in refused(IMPORT) and cause in refused(IMPORT.replace(".npz", ".h5"))
