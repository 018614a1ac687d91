import csv
import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from made_up import AWKWARD_NAME, papers_records, record, save
from markdown_it import MarkdownIt
from user import ROOT, records, refused, run


@pytest.fixture
def folder():
    place = {"dataset": "halfcheetah-vary-v0", "criterion": "speed"}
    card = next(r.card_criteria for r in papers_records("criterion") if r.dataset == place["dataset"])
    theirs = record([7], algorithm=AWKWARD_NAME, external=True, preset=None, card_criteria=card, **place)
    return save([*papers_records("criterion"), theirs])


def test_names_stay_text_in_markdown_csv_and_json(folder):
    page = MarkdownIt().enable("table").render(run(f"leaderboard {folder}"))
    assert ">=a&lt;b&gt;&amp;c_d%e|f (external)</th>" in page
    rows = list(csv.DictReader(io.StringIO(run(f"leaderboard {folder} --format csv"))))
    assert {row["algorithm"] for row in rows if row["preset"] == "external"} == {f"'{AWKWARD_NAME}"}
    run(f"leaderboard {folder} --out board.json")
    scores = json.loads(Path("board.json").read_text())["scores"]
    assert [row["mean"] for row in scores if row["algorithm"] == AWKWARD_NAME] == [7, 0]


def test_an_export_never_replaces_records(folder):
    assert "is for results" in refused(f"leaderboard {folder} --out {folder}/records.jsonl")


def typeset(command, layout):
    """The text of an article that holds these tables."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs LaTeX and poppler")
    run(f"{command} --out board.tex")
    preamble = rf"\documentclass[{layout}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
    Path("paper.tex").write_text(preamble + r"See Table~\ref{tab:alignment-by-criterion}.\input{board}\end{document}")
    for _ in range(2):
        log = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, text=True, input="")
    assert log.returncode == 0 and not re.search("Overfull|too large|undefined|multiply", log.stdout), log.stdout
    return subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], text=True)


def test_two_criteria_and_four_methods_fit_a_two_column_paper():
    shipped = records(ROOT / "leaderboard/records/circle2d-navigate-v0.jsonl")
    own = save(r.model_copy(update={"algorithm": "mine", "external": True}) for r in shipped if r.algorithm == "scbc")
    chosen = "--criterion position --criterion radius --algo cbc --algo sciql --algo scmb --algo mine"
    text = typeset(
        f"leaderboard {own} --shipped --dataset circle2d-navigate-v0 {chosen} --table alignment", "twocolumn"
    )
    assert "See Table 1" in text and "mine (external)" in text
    assert [line.count("±") for line in text.splitlines() if line.strip().startswith("circle2d")] == [4, 4]


@pytest.mark.parametrize("layout", ["onecolumn", "twocolumn"])
def test_latex_compiles_and_names_stay_text(folder, layout):
    text = typeset(f"leaderboard {folder} --paper", layout)
    assert "=a<b>&c" in text  # this font draws the underscore as a rule
    assert "d%e|f" in text
    assert "99.2" in text


def test_the_shipped_tables_are_what_the_shipped_records_give():
    check = subprocess.run([sys.executable, ROOT / "leaderboard/export.py", "--check"], capture_output=True, text=True)
    assert check.returncode == 0, check.stderr
