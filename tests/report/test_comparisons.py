"""Choosing, ranking and comparing, against figures that are worked by hand."""

import io
import json
import re

import pandas as pd
import pytest
from made_up import papers_records, record, save
from user import refused, run, table

import stylebench

CARDS = {"one-v0": ["speed"], "two-v0": ["speed", "angle"]}
TASKS = [(dataset, criterion) for dataset, criteria in CARDS.items() for criterion in criteria]


def runs(algorithm, scores, earned=0, spread=1, **fields):
    """Two seeds on each task that has a score, one either side of it."""
    return [
        record([score + sign * spread], [earned], algorithm=algorithm, seed=seed, **place | fields)
        for (dataset, criterion), score in zip(TASKS, scores, strict=True)
        if score and (place := {"dataset": dataset, "criterion": criterion, "card_criteria": CARDS[dataset]})
        for seed, sign in enumerate([-1, 1])
    ]


@pytest.fixture(autouse=True)
def _results():
    family = {"external": True, "family": "mine", "sees": ["criterion"], "seconds": 30}
    disturbed = {"robustness_protocols": ["switch", "noise"]}
    save(
        [
            *runs("sciql", [80, 60, 40]),
            *runs("sciql", [50, 30, 30], protocol="switch", **disturbed),
            *runs("sciql", [70, 10, 50], protocol="noise", **disturbed),
            *runs("cbc", [90, 59, 10]),
            *runs("cbc", [90, 90, 90], protocol="switch", **disturbed),
            *runs("scripted", [99, 99, 99]),
            *runs("styled", [None, 95, None], 20, **family),
            *runs("earning", [None, 45, None], 80, **family),
            record([5], dataset="two-v0", criterion="speed+angle", card_criteria=CARDS["two-v0"], algorithm="cbc"),
        ]
    )


def test_a_row_says_what_its_method_sees_on_that_rows_datasets():
    seen = {"halfcheetah-fixed-v0": ["criterion", "features"], "walker2d-fixed-v0": ["criterion"]}
    save([record([20], dataset=dataset, sees=words) for dataset, words in seen.items()])
    ranking = run("leaderboard results --table ranking")
    assert re.findall(r"\(sees ([^)]*)", ranking) == ["criterion and features", "criterion"]


def test_methods_are_ranked_among_those_with_their_tasks_and_references_stand_apart():
    ranking = table("ranking").set_index("algorithm")
    assert ranking.index.tolist() == ["sciql", "cbc", "styled (external)", "earning (external)", "scripted"]
    assert ranking["rank"].tolist() == ["1", "2", "1", "2", "–"]
    assert ranking["alignment"].tolist() == [(80 + 50) / 2, (90 + 34.5) / 2, 95, 45, 99]
    assert ranking.loc["sciql", ["alignment low", "alignment high"]].tolist() == [
        64.25,
        65.75,
    ]  # 64 has a chance of 1/64
    assert ranking["robustness"].dropna().to_dict() == {"sciql": (60 + 30) / 2}
    assert ranking["hypervolume"].dropna().tolist() == [95 * 20 + 45 * 60] * 2
    assert ranking.loc["styled (external)", ["training (s)", "tasks"]].tolist() == [30, "1: two-v0 speed"]
    assert "styled (external) (sees criterion)" in run("leaderboard results --table ranking")
    assert "### These datasets, on only 1: two-v0 speed" in run("leaderboard results --table ranking")
    together = table("ranking", "--dataset two-v0 --criterion speed")
    assert together["alignment"].tolist() == [95, 60, 59, 45, 99]


def test_a_win_needs_an_interval_that_excludes_zero():
    versus = table("versus", "--against sciql --algo cbc")
    assert versus["cbc"].tolist() == [10, -1, -30, (10 - 15.5) / 2, 1, 1, 1]
    assert versus.loc[1, ["cbc low", "cbc high"]].tolist() == [-3, 1]
    [document] = json.loads(run("leaderboard results --against sciql --algo cbc --format json"))["tables"]
    assert document["rows"][0] == ["one-v0", "speed", 10, 8, 12]
    partial = table("versus", "--against sciql")["styled (external)"]
    assert partial.dropna().to_dict() == {1: 35, 4: 1, 5: 0, 6: 0}


def test_statistics_are_over_the_pairs_on_the_cards():
    assert table("statistics").set_index("algorithm").loc["sciql", "IQM"] == (41 + 59 + 61 + 79) / 4


def test_chosen_criteria_stand_in_place_of_their_datasets():
    chosen = "--dataset stylebench/two-v0 --criterion speed --algo styled --algo cbc --algo earning"
    assert table("alignment", chosen).to_dict("split", index=False) == {
        "columns": ["dataset", "criterion", "styled (external)", "cbc", "earning (external)"],
        "data": [["two-v0", "speed", 95, 59, 45]],
    }
    assert table("tradeoff", chosen)["mine hypervolume"].tolist() == [4600]
    rows = stylebench.leaderboard("results", datasets="two-v0", criteria=["angle", "speed + angle"], algorithms="cbc")
    assert rows.query("metric == 'alignment'")["mean"].tolist() == [10, 5]
    assert run(f"plot tradeoff results {chosen}") == "tradeoff.png\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--algo sicql", "Did you mean sciql"),
        ("--criterion height", "Choose from: angle, speed"),
        ("--dataset one-v0 --criterion angle", "no record has that dataset and criterion together"),
        ("--table versus", "needs --against"),
        ("--against bc", "Choose from: cbc"),
        ("--against cbc --algo cbc", "no other algorithm"),
    ],
)
def test_a_choice_that_shows_nothing_is_refused(options, cause):
    assert cause in refused(f"leaderboard results {options}")


def test_a_changed_setting_is_measured_against_the_same_seeds():
    changed = record([50], [30], overrides={"beta": 1}, settings={"beta": 1})
    save([record([70], [20]), record([10], [90], seed=1), changed])
    [row] = table("changes", "--preset fast").to_numpy().tolist()
    assert row == ["data-v0", "all", "sciql", "beta=1", 1, 50, -20, 30, 10]


def test_a_changed_setting_is_measured_on_the_criteria_that_it_ran():
    card = {"card_criteria": ["speed", "angle"]}
    changed = record([50], [30], overrides={"beta": 1}, settings={"beta": 1}, **card)
    save([record([70], [20], **card), record([10], [90], criterion="angle", **card), changed])
    [row] = table("changes", "--preset fast").to_numpy().tolist()
    assert row == ["data-v0", "speed", "sciql", "beta=1", 1, 50, -20, 30, 10]


def test_the_distance_from_the_paper():
    """On this pair the paper's sciql has 96.7 with a return of 48.1, and its cbc 63.3 with no return."""
    place = {"dataset": "halfcheetah-vary-v0", "card_criteria": ["speed", "angle"]}
    save([record([90.7], [50.1], **place), record([65.3], [10], algorithm="cbc", **place)])
    assert table("fidelity", "--paper").to_numpy().tolist() == [["alignment", 2, 4, -2], ["normalized return", 1, 2, 2]]
    assert "Distance from the paper" in run("leaderboard results --paper")
    assert "Distance from the paper" not in run("leaderboard results")


def test_walker2d_stays_out_of_the_means_over_the_papers_datasets():
    walker = {"dataset": "walker2d-fixed-v0"}
    papers = papers_records("dataset")
    save(papers)
    options = {"ranking": "", "statistics": "", "versus": "--against cbc"}
    before = {name: table(name, options[name]) for name in options}
    scores = {"sciql": 20, "sciql-style-first": 15, "cbc": 30}
    save([*papers, *(record([score], algorithm=name, **walker) for name, score in scores.items())])

    ranking = table("ranking")
    assert ranking[:10].drop(columns="tasks").equals(before["ranking"].drop(columns="tasks"))
    assert ranking["tasks"].unique().tolist() == ["all 5", "all 1"]
    assert ranking[10:][["rank", "alignment"]].to_numpy().tolist() == [[1, 30], [2, 20], [3, 15]]
    for name in ("statistics", "versus"):
        first, second = run(f"leaderboard results --table {name} {options[name]} --format csv").split("\n\n")
        assert pd.read_csv(io.StringIO(first)).equals(before[name])
        assert "bcpmi" not in second
    assert "mean,,-10.0,-15.0" in second
    changes = (
        table("style-task", "--paper --by dataset").query("metric == 'style'").set_index("dataset")["sciql-style-first"]
    )
    assert changes.filter(like="relative").round(1).to_dict() == {
        "relative change (%)": -5.2,
        "relative change (%) (paper's)": -5.2,
        "relative change on walker2d (%)": -25,
    }
    mixed = table("ranking", "--dataset walker2d-fixed-v0 --dataset halfcheetah-fixed-v0 --algo sciql")
    assert mixed["alignment"].tolist() == [(78 + 20) / 2]
    assert table("ranking", "--dataset all --algo sciql")["tasks"].tolist() == ["all 6"]
