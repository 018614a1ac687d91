"""Records from an earlier revision of a preset."""

import re
from pathlib import Path

from made_up import FIRST_FAST, record, save
from user import ROOT, records, run, table

import stylebench
from stylebench.data.cards import shipped_cards
from stylebench.methods.settings import preset_hash
from stylebench.report.board import Board
from stylebench.report.leaderboard import export, gather


def alignments(*folders, **options):
    rows = stylebench.leaderboard(*folders, **options).query("metric == 'alignment' and criterion != 'all'")
    return {row.algorithm: (row.mean, row.seeds, row.preset) for row in rows.itertuples()}


def earlier(alignment, **fields):
    return record([alignment], preset_hash=FIRST_FAST, settings={"beta": 1}, **fields)


def test_alone_they_are_marked_and_keep_the_name_that_programs_look_up():
    save([earlier(10), earlier(20, seed=1)])
    assert alignments("results") == {"sciql": (15, 2, "fast earlier")}
    assert "sciql (earlier)" in run("leaderboard results")
    assert "sciql <small>earlier</small>" in export(Board(gather([Path("results")])), "html")


def test_beside_todays_they_are_a_column_of_their_own_whatever_the_seed():
    folders = save([earlier(10), earlier(20, seed=1)], "then"), save([record([80]), record([90], seed=2)], "now")
    both = {"sciql": (85, 2, "fast"), "sciql (earlier)": (15, 2, "fast earlier")}
    assert alignments(*folders) == alignments(*folders, algorithms="sciql") == both
    assert alignments(*folders, algorithms="sciql (earlier)").keys() == {"sciql (earlier)"}
    assert "| sciql (earlier) |" in run("leaderboard then now --table alignment")


def test_no_hypervolume_or_ranking_mixes_revisions():
    elsewhere = earlier(10, dataset="other-v0", returns=(10,))
    save([record([80], (50,)), elsewhere, earlier(30, algorithm="sciql-task-first", returns=(100,))])
    ranking = table("ranking").set_index("algorithm")
    assert ranking["alignment"].to_dict() == {"sciql": 80, "sciql (earlier)": 10, "sciql-task-first (earlier)": 30}
    assert 80 * 50 + 30 * 50 not in ranking["hypervolume"].tolist()


def test_each_revisions_ablation_is_compared_with_its_own_usual_run():
    plus, without = {"algorithm": "sciql-plus"}, {"algorithm": "sciql-plus", "overrides": {"features": False}}
    save([earlier(20, **plus), earlier(10, **without)], "then")
    save([record([80], **plus), record([70], **without)], "now")
    _, now, then = run("leaderboard then now --preset fast --table parts").split("Alignment without each part of ")
    assert now.startswith("sciql-plus\n") and re.findall(r"\d+\.0", now) == ["80.0", "70.0"]
    assert then.startswith("sciql-plus (earlier)\n") and re.findall(r"\d+\.0", then) == ["20.0", "10.0"]


def test_a_run_at_another_revision_is_no_repeat_of_the_shipped_one():
    place = {"datasets": "circle2d-navigate-v0", "criteria": "radius", "algorithms": "cbc"}
    shipped = records(ROOT / "leaderboard/records/circle2d-navigate-v0.jsonl")
    run = next(r for r in shipped if r.identity[1:3] == ("radius", "cbc") and r.protocol == "hold")
    today = preset_hash("fast", shipped_cards()[run.dataset].scopes)
    save([run.model_copy(update={"preset_hash": today if run.preset_hash == FIRST_FAST else FIRST_FAST})])
    assert sorted(seeds for _, seeds, _ in alignments("results", shipped=True, **place).values()) == [1, 3]


def test_the_shipped_ablations_are_at_todays_revision():
    printed = run("leaderboard --dataset circle2d-navigate-v0 --algo sciql-plus --table parts --table combinations")
    assert "no q_gradient" in printed and "position+speed" in printed and "earlier" not in printed


def test_a_change_to_a_preset_is_noticed_here():
    """When this fails, add the old hashes to baselines/earlier_presets.toml."""
    scopes = [("Other-v0", "other-v0"), *(card.scopes for card in shipped_cards().values())]
    assert {preset_hash("fast", each) for each in scopes} == {
        "542aeee539183358",
        "75bd86584111d45e",
        "a52342788f9d5893",
        "c6a295a8898e7ed4",
    }
