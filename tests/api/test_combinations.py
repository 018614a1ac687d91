"""Several criteria at once, and the reference columns."""

from pathlib import Path

import numpy as np
import pytest
from user import CIRCLES, refused, run, table

import stylebench


@pytest.fixture
def throttle():
    """No step can be both slow and open, or both fast and closed."""
    Path("throttle.toml").write_text('labels = ["closed", "open"]\nsignal = "actions[1]"\nedges = [0]')
    return "speed+throttle.toml"


def test_a_combined_label_names_both_of_its_parts():
    dataset = stylebench.load_dataset(CIRCLES, "position + speed")
    names = {name: np.array(criterion.labels)[dataset.labels[name]] for name, criterion in dataset.criteria.items()}
    assert (names["position+speed"] == names["position"] + "+" + names["speed"]).all()


def test_joint_and_single_alignments_by_hand(throttle):
    stylebench.evaluate_policy(lambda o, z: np.tile([0.2, 0.1], (len(o), 1)), CIRCLES, throttle, name="medium-open")
    figures = table("combinations").set_index(["prompts", "alignment"])["medium-open (external)"]
    assert figures["seen"].to_dict() == {"joint": 25, "speed": 50, "throttle": 50}
    assert figures["unseen: slow+open"].to_dict() == {"joint": 0, "speed": 0, "throttle": 100}
    assert figures["unseen: fast+closed"].to_dict() == {"joint": 0, "speed": 0, "throttle": 0}


def test_every_algorithm_learns_a_pair():
    command = f"evaluate --algo all --dataset {CIRCLES} --criterion turn_direction+speed --preset smoke"
    command += " --set relabel=current"  # with random relabelling, sciql does not learn a pair at this size
    assert "Combinations" in run(command)
    joint = table("combinations").set_index("alignment").loc["joint"]
    assert joint["bc"] <= 100 / 6 + 1e-3
    assert joint[["cbc", "bcpmi", "scbc", "sorl", "sciql"]].min() > 50
    [path] = Path("results").glob("policies/*/*/cbc-*.safetensors")
    turn, pace = stylebench.load_policy(path)(stylebench.load_dataset(CIRCLES).observations[:1000], "left+fast").mean(0)
    assert turn > 0
    assert pace > 1 / 3
    assert "To run: nothing" in run(f"{command} --dry-run")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--algo cbc --criterion speed+speed", "twice"),
        ("--algo cbc --criterion speed+postion", "Did you mean position"),
        ("--algo cbc --criterion position+angle", "no dataset has all"),
        ("--algo cbc --criterion position+movement_direction+speed", "216 combinations"),
        ("--algo scripted --criterion angle", "covers none"),
    ],
)
def test_what_cannot_be_run_is_refused(options, cause):
    assert cause in refused(f"evaluate {options}")


def test_the_references_mark_the_floor_and_the_ceiling():
    scores = stylebench.evaluate(["random", "scripted"], CIRCLES, preset="smoke")
    means = scores.groupby(["algorithm", "criterion"])["alignment"].mean()
    assert means["random", "speed"] == pytest.approx(100 / 3, abs=2)
    assert means["scripted", "movement_direction"] == pytest.approx(100 * 6 / 7, abs=2.5)
    assert means["scripted"].drop("movement_direction").min() > 99
    assert "**" not in run("leaderboard results --table alignment")
