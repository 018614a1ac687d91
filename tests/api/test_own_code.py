"""Other people's policies, algorithms and criteria."""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from members import install
from user import CIRCLES, finish, refused, run, start

import stylebench
from stylebench import Criterion, StylebenchError
from stylebench.code.imports import is_users_file
from stylebench.data.store import file_stamp
from stylebench.results.files import read_records

SMOKE = f"--dataset {CIRCLES} --preset smoke"
CARD = 'labels = ["west", "east"]\nsignal = "observations[0]"\nedges = [0]\n'


def throttle(observations, labels):
    return np.stack([0 * labels + 0.2, labels - 1], axis=1)


def test_a_plain_function_is_scored_and_marked_as_external():
    scores = stylebench.evaluate_policy(throttle, CIRCLES, "speed", name="mine")
    assert scores["alignment"].tolist() == [100, 100, 100]
    assert "mine (external)" in run("leaderboard results")


def test_a_policy_with_state_is_reset_and_every_label_meets_the_same_starts():
    class Tiring:
        def reset(self):
            self.seen = []

        def __call__(self, observations, labels):
            self.seen.append(observations)
            return throttle(observations, labels * (len(self.seen) <= 250))

    policy = Tiring()
    assert stylebench.evaluate_policy(policy, CIRCLES, "speed", name="x")["alignment"].tolist() == [100, 25, 25]
    slow, medium, fast = policy.seen[0].reshape(3, 10, 12).tolist()
    assert slow == medium == fast
    assert len({tuple(start) for start in slow}) == 10


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (lambda o, z: np.zeros(2), r"shape \(2,\), not \(30, 2\)"),
        (lambda o, z: np.full((30, 2), np.nan), "NaN"),
        (lambda o, z: {"action": 1}, "returned a dict"),
    ],
)
def test_a_bad_policy_writes_no_score(policy, cause):
    with pytest.raises(StylebenchError, match=cause):
        stylebench.evaluate_policy(policy, CIRCLES, "speed", name="bad")
    assert not Path("results").exists()


def test_an_entry_point_runs_again_when_code_that_it_imports_changes():
    install("[stylebench.algorithms]\npicky = plugin:algorithm\n")
    Path("plugin.py").write_text(
        "import stylebench, taste\nalgorithm = stylebench.Algorithm(weight=lambda s: 1.0 * (s.labels == taste.LABEL))"
    )
    for taste, label in (("LABEL = 0", 0), ("LABEL = 1 + 1", 2)):
        Path("taste.py").write_text(taste)
        finish(start(f"evaluate --algo picky {SMOKE} --criterion speed"))
        [(record, _)] = read_records(Path("results"))
        assert record.external
        assert record.labels[label].alignment > 90 > record.labels[2 - label].alignment
    Path("taste.py").write_text("# A comment changes nothing.\nLABEL = 1 + 1")
    assert "To run: nothing" in finish(start(f"evaluate --algo picky {SMOKE} --criterion speed --dry-run"))


@pytest.mark.parametrize("saved", [CARD.encode(), ("\n " + CARD).replace("\n", " \r\n\r\n").encode("utf-8-sig")])
def test_a_card_labels_an_existing_dataset(saved):
    Path("mon côté.TOML").write_bytes(saved)
    stamp = file_stamp(stylebench.generate(CIRCLES))
    dataset = stylebench.load_dataset(CIRCLES, "mon côté.TOML")
    assert (dataset.labels["mon côté"] == (dataset.observations[:, 0] >= 0)).all()
    assert file_stamp(CIRCLES) == stamp


def test_a_function_written_in_a_script_works_in_evaluate():
    hurried = Criterion(name="hurry", labels=["no", "yes"], function=lambda episode: episode.actions[:, 1] > 0)
    assert stylebench.evaluate("cbc", CIRCLES, hurried, preset="smoke")["alignment"].min() > 90


@pytest.mark.parametrize(
    ("card", "cause"),
    [
        (CARD + "windw = 3", "Did you mean window"),
        (CARD.replace("edges", "Edges"), "Did you mean edges"),
        (CARD.replace("[0]\n", "[0, 1]\n"), "2 labels need 1 edges"),
        (CARD.replace("= [0]", "= [99]"), "has the side label 'east'"),
        (CARD.replace("observations[0]", "observations[40]"), "out of bounds"),
        ('labels = ["a", "b"]\nfunction = "rules:long"', "one value per transition"),
        ('labels = ["a", "b"]\nfunction = "rules:seven"', "undeclared label 7"),
        ("#" * 1_000_001, "larger than the limit"),
    ],
    ids=range(8),
)
def test_a_bad_criterion_writes_no_score(card, cause, monkeypatch):
    monkeypatch.delitem(sys.modules, "rules", raising=False)
    Path("rules.py").write_text("long = lambda e: e.observations[:, 0] > 0\nseven = lambda e: [7] * len(e)")
    Path("side.toml").write_text(card)
    assert cause in refused(f"evaluate --algo cbc {SMOKE} --criterion side.toml")
    assert not Path("results").exists()


def test_the_wrapper_follows_a_prompt_that_changes_mid_episode():
    env = stylebench.StyleWrapper(gym.make("stylebench/Circle2d-v0", max_episode_steps=8), "circle2d/speed", "slow")
    env.reset(seed=0)
    for step in range(8):
        env.prompt = "slow" if step < 6 else "fast"
        observation, _, _, truncated, info = env.step(np.float32([0, -1]))
    assert (observation["prompt"], truncated, info["aligned"], info["alignment"]) == (2, True, False, 75)
    with pytest.warns(UserWarning, match="different from the unwrapped"):
        check_env(
            stylebench.StyleWrapper(gym.make("stylebench/Circle2d-v0"), "circle2d/radius"), skip_render_check=True
        )


@pytest.mark.parametrize(
    ("folder", "metadata", "listed", "is_users"),
    [
        ("libraries", "tools-1.dist-info/RECORD", "tools/core.py,,", False),  # pip install --target
        ("site-packages", "other-1.dist-info/RECORD", "other.py,,", True),
        ("project", "tools-1.dist-info/RECORD", "__editable__.tools.pth,,", True),
        ("project", "tools.egg-info/SOURCES.txt", "tools/core.py", True),  # what pip install -e leaves
    ],
)
def test_code_is_a_library_if_a_distribution_owns_it_wherever_it_lies(folder, metadata, listed, is_users, tmp_path):
    (tmp_path / folder / metadata).parent.mkdir(parents=True)
    (tmp_path / folder / metadata).write_text(listed)
    assert is_users_file(str(tmp_path / folder / "tools/core.py")) == is_users
