"""What earlier releases stored must keep opening. Never regenerate these files: add a folder for a new format."""

import shutil

import numpy as np
import pytest
from user import ROOT, run

import stylebench
from stylebench.harness.records import read_records

DATASET = "circle2d-inplace-e3-v0"


@pytest.mark.parametrize("folder", sorted((ROOT / "tests" / "stored").iterdir()), ids=lambda folder: folder.name)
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
