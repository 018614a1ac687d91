"""What earlier releases stored must keep opening. Never regenerate these files: add a folder for a new format."""

import shutil

import gymnasium as gym
import numpy as np
import pytest
from user import ROOT, run

import stylebench
from stylebench.envs.rollout import prompted_episodes
from stylebench.results.files import read_any, read_records

DATASET = "circle2d-inplace-e3-v0"

pytestmark = pytest.mark.parametrize("folder", sorted((ROOT / "tests/stored").iterdir()), ids=lambda path: path.name)


def test_a_stored_policy_earns_its_stored_record_on_its_stored_dataset_and_card(folder, empty_store):
    shutil.copytree(folder / "minari", empty_store)
    [(stored, _)] = read_records(folder / "records.jsonl")
    assert f"ok, 3,000 steps, hash {stored.dataset_hash}" in run(f"verify {DATASET}")
    policy = stylebench.load_policy(folder / "policy.safetensors")
    again = stylebench.evaluate_policy(policy, DATASET, folder / "hurry.toml", name="again", episodes=2)
    then = stylebench.leaderboard(folder / "records.jsonl", labels=True).query("label != ''")
    for metric, rows in then.groupby("metric"):
        np.testing.assert_allclose(again[metric], rows["mean"], atol=0.5)
    assert "again (external)" in run(f"leaderboard results {folder / 'records.jsonl'}")


def test_a_stored_imitator_earns_its_stored_record(folder):
    [(stored, _)] = read_any(folder / "imitation.jsonl")
    imitator, spec = stylebench.load_imitator(folder / "imitator.safetensors"), gym.spec("stylebench/Circle2d-v0")
    [episodes] = prompted_episodes(lambda states, _: imitator(states), spec, [0], stored.seed, 2).values()
    np.testing.assert_allclose([episode.rewards.sum() for episode in episodes], stored.returns, rtol=0.02)
    assert "turn_direction left" in run(f"leaderboard {folder / 'imitation.jsonl'}")
