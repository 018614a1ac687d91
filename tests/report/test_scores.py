import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from made_up import papers_records, record, save
from user import ROOT, records, refused, run

import stylebench
from stylebench.report import statistics
from stylebench.report.scores import paper_scores
from stylebench.results.records import Record


def table(folder, name):
    return pd.read_csv(io.StringIO(run(f"leaderboard {folder} --table {name} --by dataset --format csv")))


def test_the_papers_figures_give_its_relative_changes_and_hypervolumes():
    folder = save(papers_records("dataset"))
    changes = table(folder, "style-task").tail(2)
    assert changes["sorl-beta1"].round(1).tolist() == [-12.6, 200.5]
    assert changes["sciql-style-first"].round(1).tolist() == [-5.2, 351.9]
    areas = table(folder, "tradeoff")
    # The paper prints its scores to one decimal, and so they give its areas only to the nearest unit or so.
    assert areas["SCIQL hypervolume"].tolist() == pytest.approx([5914, 6283, 5412, 5416, 5680], abs=1)
    assert areas["SORL hypervolume"].tolist() == pytest.approx([4082, 4252, 3833, 3621, 3383], abs=1)


def test_the_papers_criteria_average_to_its_datasets():
    ours = stylebench.leaderboard(save(papers_records("criterion")))
    both = ours.merge(paper_scores().query("criterion == 'all'"), on=["dataset", "criterion", "algorithm", "metric"])
    assert len(both) == 80
    assert both["mean_x"].tolist() == pytest.approx(both["mean_y"].tolist(), abs=0.11)  # it prints one decimal


def test_the_spread_is_taken_for_each_label_and_then_averaged():
    seeds = [record([10, 90], [150], seed=0), record([30, 50], [250], seed=1)]
    rows = stylebench.leaderboard(save(r.model_copy(update={"reference_returns": (-100, 100)}) for r in seeds))
    assert list(rows) == ["dataset", "criterion", "algorithm", "metric", "mean", "std", "seeds", "preset"]
    assert rows.query("criterion == 'all'")[["mean", "std", "seeds"]].to_numpy().tolist() == [[45, 15, 2], [150, 25, 2]]


def test_a_missing_cell_is_never_averaged_away():
    cells = [("sciql", "speed", 80), ("sciql", "angle", 40), ("cbc", "speed", 99)]
    folder = save(record([score], algorithm=a, criterion=c, card_criteria=["speed", "angle"]) for a, c, score in cells)
    row = run(f"leaderboard {folder} --table alignment --by dataset").splitlines()[-1]
    assert row.replace(" ", "") == "|data-v0|–|60.0|"


def test_the_papers_figures_come_only_on_request_and_marked():
    folder = save([record([1], dataset="circle2d-inplace-v0", criterion="position")])
    assert "98.0" not in run(f"leaderboard {folder}")
    for format in ("md", "csv", "latex"):
        lines = [line for line in run(f"leaderboard {folder} --paper --format {format}").splitlines() if "98.0" in line]
        assert lines
        assert all("paper's" in line for line in lines)


def test_statistics_against_scipy():
    ours, theirs = np.random.default_rng(0).normal([[51], [50]], 3, (2, 41))
    trimmed = scipy.stats.trim_mean(ours[:38], 0.25)
    assert statistics.interquartile_mean([ours[:19], ours[19:38]]) == pytest.approx(trimmed)
    assert statistics.interquartile_mean([np.tile(ours[:19], 3), ours[19:38]]) == pytest.approx(trimmed)
    wins = scipy.stats.mannwhitneyu(ours.round(), theirs.round()).statistic / 41**2
    assert statistics.probability_of_improvement([ours.round()], [theirs.round()]) == pytest.approx(wins)
    expected = scipy.stats.bootstrap([ours], np.mean, method="percentile", rng=0).confidence_interval
    assert statistics.interval([ours], statistics.mean_of_means) == pytest.approx(expected, abs=0.1)
    assert statistics.distance_to_ideal(70, 60) == 50


def test_intervals_on_request():
    folder = save(record([score], seed=seed) for seed, score in enumerate([40, 60]))
    assert "50.0 [40.0, 60.0]" in run(f"leaderboard {folder} --intervals --table alignment --table statistics")


def test_a_record_merges_with_one_that_has_a_newer_setting():
    save([record([40], settings={"beta": 3}), record([60], seed=1, settings={"beta": 3, "newer": 1})])
    assert set(stylebench.leaderboard("results").query("metric == 'alignment'")["mean"]) == {50}


def test_folders_merge_and_a_copy_counts_once():
    first, second = save([record([10])], "a"), save([record([10]), record([30], seed=1)], "b")
    assert stylebench.leaderboard(first, second).iloc[0][["mean", "seeds"]].tolist() == [20, 2]


def test_a_repeat_of_a_shipped_run_gives_way_to_it_and_cannot_be_submitted():
    lines = (ROOT / "leaderboard/records/circle2d-navigate-v0.jsonl").read_text().splitlines()
    cell = {"algorithm": "scmb", "criterion": "radius", "overrides": {}, "protocol": "hold"}
    repeats = [fields for fields in map(json.loads, lines) if fields.items() >= cell.items()]
    repeats[0]["labels"][0]["alignments"] = [0] * 10
    folder = save(Record.model_validate({k: v for k, v in fields.items() if k != "checksum"}) for fields in repeats)
    table = "leaderboard --table alignment --by criterion"
    assert run(f"{table} {folder} --shipped") == run(table)
    assert "conflicting duplicates" in refused(f"validate {folder}")


def test_a_submission_keeps_to_the_reported_seeds_the_budget_and_the_protocols(monkeypatch):
    shipped = ROOT / "leaderboard/records/circle2d-navigate-v0.jsonl"
    cell = [
        r
        for r in records(shipped)
        if (r.criterion, r.algorithm, r.preset) == ("radius", "cbc", "fast") and r.protocol == "hold"
    ]
    ours = [r.model_copy(update={"algorithm": "mine", "external": True}) for r in cell]
    assert "mine: valid" in run(f"validate {save(ours)}")
    monkeypatch.setattr("stylebench.api.submission.shipped_records", lambda: shipped)  # one file is read sooner
    for change, cause in [
        ({"seed": 100}, "seed 100 is a tuning seed"),
        ({"settings": {"policy_steps": 250}}, "policy_steps is 250"),
        ({"preset": "fast-v0"}, "must use the fast or paper preset"),
        ({"protocol": "switch", "protocol_hash": "y"}, "not one of the leaderboard's"),
    ]:
        assert cause in refused(f"validate {save([*ours[1:], ours[0].model_copy(update=change)])}")


def test_a_whole_run_at_the_papers_budget_can_be_submitted(monkeypatch):
    shipped = ROOT / "leaderboard/records/circle2d-navigate-v0.jsonl"
    monkeypatch.setattr("stylebench.api.submission.shipped_records", lambda: shipped)
    first = [r for r in records(shipped) if (r.preset, r.protocol) == ("paper", "hold")]
    elsewhere = [  # another device rounds differently, even on the shipped seed
        r.model_copy(update={"seed": seed, "labels": [x.model_copy(update={"returns": [1] * 10}) for x in r.labels]})
        for r in first
        for seed in range(5)
    ]
    for whole in (first, elsewhere):
        assert run(f"validate {save(whole)}").count("valid, on 6 of 7 tasks at paper") == 10
    assert "lacks seeds [0]" in refused(f"validate {save(elsewhere[1:])}")
    short = first[0].model_copy(update={"settings": first[0].settings | {"policy_steps": 60_000}})
    assert "the preset's is 1000000" in refused(f"validate {save([short])}")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"alignments": [51]}, "conflicting duplicates: a/records.jsonl:1 and b/records.jsonl:1"),
        ({"seed": 1, "dataset_hash": "y"}, "mixed dataset hashes"),
        ({"seed": 1, "settings": {"beta": 1}}, "mixed settings"),
        ({"seed": 1, "code_hash": "y"}, "algorithm's code"),
        ({"seed": 1, "revision": 2}, "mixed revisions"),
        ({"algorithm": "cbc", "preset": "smoke"}, "--preset fast; --preset smoke"),
        ({"algorithm": "cbc", "overrides": {"beta": 1.0}}, "--preset fast --set beta=1.0"),
    ],
)
def test_what_would_mislead_is_refused(other, cause):
    assert cause in refused(f"leaderboard {save([record()], 'a')} {save([record(**other)], 'b')}")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (record().model_dump_json()[:-9], "truncated"),
        ('{"text": "hello"}', "not a stylebench record"),
        (record().model_dump_json().replace('"version":3', '"version":4'), "version 4 is newer"),
        (record().model_dump_json().replace('"seed"', '"sead"'), "Did you mean seed"),
        (record().model_dump_json().replace("[50.0]", "[NaN]"), "alignments"),
    ],
)
def test_a_bad_record_is_named_with_its_file_and_line(line, cause):
    Path("r.jsonl").write_text(f"{record().model_dump_json()}\n\n{line}")
    error = refused("leaderboard r.jsonl")
    assert "r.jsonl:3: " in error
    assert cause in error


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_records_as_editors_save_them(encoding):
    Path("mes résultats").mkdir()
    Path("mes résultats/R.JSONL").write_bytes(f"\r\n  {record([12]).model_dump_json()} \r\n\r\n".encode(encoding))
    assert stylebench.leaderboard("mes résultats")["mean"][0] == 12
