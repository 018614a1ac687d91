import json
import resource
import shutil
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import h5py
import minari
import numpy as np
import pytest
from packaging.requirements import Requirement
from user import CHEETAHS, CIRCLES, ROOT, finish, records, refused, run, start, told, wait_until

import stylebench
from stylebench.data import registry, store
from stylebench.data.cards import shipped_cards

SMALL = "circle2d-inplace-e3-v0"


def test_the_full_dataset_has_the_shares_and_returns_that_the_benchmark_defines():
    dataset = stylebench.load_dataset("circle2d-inplace-v0")
    expected = {
        "position": [12.5] * 8,
        "movement_direction": [12.5] * 8,
        "turn_direction": [45, 47, 8],
        "radius": [24, 43, 25, 8],
        "speed": [33] * 3,
        "curvature_noise": [33, 36, 31],
    }
    for name, shares in expected.items():
        assert np.bincount(dataset.labels[name])[: len(shares)] / 10_000 == pytest.approx(shares, abs=3), name
    returns = dataset.rewards.reshape(1000, 1000).sum(axis=1)
    assert 90 < returns.mean() < 130
    assert returns.max() > 900


def test_the_flat_arrays_are_minaris_episodes():
    dataset = stylebench.load_dataset(CIRCLES)
    episode = minari.load_dataset(f"stylebench/{CIRCLES}")[7]
    rows = slice(*dataset.episode_bounds[7:9])
    assert (dataset.observations[rows] == episode.observations[:-1]).all()
    assert (dataset.next_observations[rows] == episode.observations[1:]).all()
    for name in ("actions", "rewards", "terminations", "truncations"):
        assert (getattr(dataset, name)[rows] == getattr(episode, name)).all()
    for name, labels in episode.infos["labels"].items():
        assert labels.dtype == np.int8
        assert labels.tolist() == [*dataset.labels[name][rows], labels[-2]]


def test_minaris_commands_list_it_and_show_the_legend(empty_store, monkeypatch):
    stylebench.generate(SMALL)
    monkeypatch.setenv("COLUMNS", "200")
    command = Path(sys.executable).with_name("minari")
    assert SMALL in subprocess.check_output([command, "list", "local"], text=True)
    assert "0 slow, 1 medium, 2 fast" in subprocess.check_output([command, "show", f"stylebench/{SMALL}"], text=True)


@pytest.mark.parametrize(("name", "package"), [(SMALL, "stylebench"), (CHEETAHS, "mujoco")])
def test_minari_is_told_what_recovering_the_environment_needs(name, package):
    dataset = minari.load_dataset(f"stylebench/{stylebench.generate(name)}")
    needs = {each.name: each for each in map(Requirement, dataset.storage.metadata["requirements"])}
    assert needs.keys() & {"stylebench", "mujoco"} == {package}
    assert all(version(each.name) in each.specifier for each in needs.values())


def test_the_seed_decides_the_hash_and_only_force_overwrites(empty_store):
    assert run("generate circle2d-inplace-v0 --episodes 3") == f"stylebench/{SMALL}\n"
    first, stamp = stylebench.load_dataset(SMALL).content_hash, store.file_stamp(SMALL)
    run(f"generate {SMALL}")
    assert store.file_stamp(SMALL) == stamp
    run(f"generate {SMALL} --force")
    assert store.file_stamp(SMALL) != stamp
    assert first in run(f"verify {SMALL}")
    assert stylebench.load_dataset(stylebench.generate(SMALL, seed=1)).content_hash != first
    assert "circle2d-inplace-e3-s1-v0" in run("list")
    assert "3,000 steps in 3 episodes" in run(f"info {SMALL}")


def test_the_pinned_hashes_are_those_that_the_leaderboard_ran_on():
    pinned = registry.pinned_hashes()
    ran = {(r.dataset, r.dataset_hash) for r in records(ROOT / "leaderboard/records") if hasattr(r, "dataset_hash")}
    assert (pinned.keys(), ran - set(pinned.items())) == (shipped_cards().keys(), set())
    assert stylebench.load_dataset("circle2d-inplace-v0").content_hash == pinned["circle2d-inplace-v0"]


def test_data_that_misses_its_pinned_hash_gets_a_warning(empty_store, monkeypatch):
    assert "warning" not in told(f"generate {SMALL}")
    for pinned, warned in [(stylebench.load_dataset(SMALL).content_hash, False), ("0" * 64, True)]:
        monkeypatch.setattr(registry, "pinned_hashes", {SMALL: pinned}.copy)
        for command in (f"generate {SMALL} --force", f"verify {SMALL}"):
            assert ("cannot stand beside the leaderboard's" in told(command)) == warned


def truncate(data):
    with (data / "main_data.hdf5").open("rb+") as file:
        file.truncate(50_000)


def alter_a_label(data):
    with h5py.File(data / "main_data.hdf5", "r+") as file:
        file["episode_1/infos/labels/speed"][5] += 1


def alter_the_metadata(data):
    path = data / "metadata.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"ref_max_score": 5}))


@pytest.mark.parametrize("damage", [truncate, alter_a_label, alter_the_metadata, shutil.rmtree])
def test_damage_is_reported_with_the_command_that_repairs_it(empty_store, damage):
    damage(store.folder(stylebench.generate(SMALL)) / "data")
    assert "is damaged" in refused(f"evaluate --algo bc --dataset {SMALL} --criterion speed")
    run(refused(f"verify {SMALL}").partition("Repair it with: stylebench")[2])
    assert ": ok" in run(f"verify {SMALL}")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_write_leaves_the_old_dataset(empty_store, how):
    name = stylebench.generate("circle2d-inplace-v0", episodes=150)
    stamp = store.file_stamp(name)
    process = start(f"generate {name} --force", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until((empty_store / ".stylebench/stylebench" / name / "draft/data/main_data.hdf5").exists, process)
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode in (130, -9)
    assert store.file_stamp(name) == stamp
    assert list(minari.list_local_datasets()) == [f"stylebench/{name}"]
    run(f"generate {name}")
    assert not list(empty_store.rglob("draft"))


def test_a_dataset_that_was_moved_aside_but_never_replaced_comes_back(empty_store):
    stamp = store.file_stamp(stylebench.generate(SMALL))
    store.folder(SMALL).rename(empty_store / ".stylebench/stylebench" / SMALL / "previous")
    run(f"generate {SMALL}")
    assert store.file_stamp(SMALL) == stamp


def test_a_full_disk_is_seen_in_advance(empty_store, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path, real=shutil.disk_usage: real(path)._replace(free=1000))
    assert "Free some disk space" in refused(f"generate {SMALL}")
    assert not minari.list_local_datasets()


def test_a_write_that_fails_halfway_publishes_nothing(empty_store):
    process = start(f"generate {CIRCLES}", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, [10**6] * 2))
    process.communicate()
    assert process.returncode != 0
    assert not minari.list_local_datasets()


def test_two_commands_at_once_give_one_good_dataset(empty_store):
    assert {finish(process) for process in [start(f"generate {CIRCLES}") for _ in "ab"]} == {f"stylebench/{CIRCLES}\n"}
    assert list(minari.list_local_datasets()) == [f"stylebench/{CIRCLES}"]
    assert ": ok" in run(f"verify {CIRCLES}")


RECIPE = """card = "circle2d-inplace-v0"
episodes = 20
segment_steps = 300
label_noise = 0.25
[circles]
start = "on-circle"
centre = [-5, 5]
radius = [4, 4]
speed = [3, 3]
noise = [0, 0]
"""


def test_a_recipe_of_ones_own_with_segments_and_label_noise(empty_store):
    Path("tight-v0.toml").write_text(RECIPE)
    run("generate tight-v0.toml")
    dataset = stylebench.load_dataset("tight-v0")
    assert np.diff(dataset.episode_bounds).tolist() == [300, 300, 300, 100] * 20
    assert np.bincount(dataset.labels["speed"]) / len(dataset) == pytest.approx([0.125, 0.125, 0.75], abs=0.01)
    Path("tight-v0.toml").write_text(RECIPE.replace("20", "10"))
    assert "another recipe" in refused("generate tight-v0.toml")
    Path("tight-v0.toml").write_text(RECIPE.replace("radius", "raduis"))
    assert "Did you mean radius" in refused("generate tight-v0.toml --force")
