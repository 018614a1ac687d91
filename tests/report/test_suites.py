"""Suites, shipped and a user's own."""

import re
from pathlib import Path

import pytest
from made_up import papers_records, record, save
from user import refused, run, streams, table

import stylebench

WALKER = "walker2d-fixed-v0"


@pytest.fixture(autouse=True)
def _results():
    walkers = [record([score], algorithm=name, dataset=WALKER) for name, score in (("cbc", 30), ("cfql", 40))]
    save([*papers_records("criterion"), *walkers, record([5], dataset="own-v0")])


def test_each_suite_is_ranked_under_its_own_heading():
    printed = run("leaderboard results --table ranking")
    assert re.findall(r"^### (.*)\n\n.*\n.*\n\| 1 +\| (\S+)", printed, re.M) == [
        ("main", "sciql"),
        ("walker2d", "cfql"),
        ("other datasets", "sciql"),
    ]
    assert printed.count("\n| 1 ") == 3
    assert run("leaderboard results --table ranking --format latex").count(r"\multicolumn") == 3
    assert table("ranking")["suite"].value_counts().to_dict() == {"main": 10, "walker2d": 2, "other datasets": 1}


def test_a_shipped_suite_holds_whatever_ran_on_it():
    assert table("ranking", "--suite Walker2d")["algorithm"].tolist() == ["cfql", "cbc"]
    assert set(stylebench.leaderboard("results", suite="walker2d")["dataset"]) == {WALKER}


def test_a_card_chooses_the_tasks_and_the_algorithms_and_their_order():
    Path("few.toml").write_text(
        'datasets = ["stylebench/halfcheetah-fix-v0", "circle2d-inplace-v0"]\ncriteria = ["speed", "angle"]\n'
        'algorithms = ["sciql", "cbc"]\nreferences = ["bc"]'
    )
    alignment = table("alignment", "--suite few.toml").set_index(["dataset", "criterion"])
    assert list(alignment) == ["sciql", "cbc", "bc"] and len(alignment) == 3
    assert alignment.loc["halfcheetah-fixed-v0", "angle"].tolist() == [99.1, 57.7, 33.3]  # the paper's
    printed, said = streams("leaderboard results --suite few.toml --table ranking", 0)
    assert re.findall(r"^\| (\S) +\| (\S+)", printed, re.M) == [("1", "sciql"), ("2", "cbc"), ("–", "bc")]
    assert "### few" in printed and "leaves out bcpmi, scbc" in said


@pytest.mark.parametrize(
    ("card", "cause"),
    [
        ('dataset = ["own-v0"]', "Did you mean datasets"),
        ("datasets = []", "datasets"),
        ('datasets = ["own-v0"]\nalgorithms = ["cbc"]\ncore = ["cbx"]', "Did you mean cbc"),
        ('datasets = ["unrun-v0"]', "no record is of the suite bad"),
    ],
)
def test_a_bad_card_is_refused(card, cause):
    Path("bad.toml").write_text(card)
    assert cause in refused("leaderboard results --suite bad.toml")


def test_evaluate_plans_a_suite(empty_store):
    def planned(options):
        return int(re.search(r"Records: (\d+)", run(f"evaluate {options} --dry-run"))[1])

    assert planned("--algo bc") == planned("--suite main --algo bc") == 27
    assert planned("--suite walker2d") == 8 * 10
    assert planned("--suite walker2d --algo cfql --criterion speed") == 2
    assert "Did you mean walker2d" in refused("evaluate --suite walker")
    assert "--suite" in refused("evaluate")
    assert "stylebench imitate" in refused("evaluate --algo dpo")


def test_a_suite_that_names_its_criteria_is_ranked_apart_from_their_dataset():
    place = {"dataset": "halfcheetah-vary-v0", "card_criteria": ["speed"]}
    save([record([90], **place), record([10], criterion="fine_speed", **place)])
    assert table("ranking")[["suite", "alignment"]].to_numpy().tolist() == [["main", 90], ["fine", 10]]
    assert table("ranking", "--dataset halfcheetah-vary-v0")["alignment"].tolist() == [90]
