"""Writes the manual's tables and pretrained.csv from leaderboard/records: `make tables`.

With --check, it writes nothing, and fails if they are stale.
"""

import re
import sys
from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import groupby, product
from pathlib import Path
from statistics import fmean

import numpy as np

from stylebench.data.cards import shipped_cards
from stylebench.data.suites import find_suite
from stylebench.files import write_text
from stylebench.methods.pretrained import pretrained_files
from stylebench.report.agreement import Located, merge
from stylebench.report.board import Board
from stylebench.report.choice import Choice
from stylebench.report.imitation import share_of_return
from stylebench.report.leaderboard import SHIPPED_PRESET
from stylebench.report.scores import ALL, METRICS
from stylebench.report.selection import Query, select
from stylebench.report.styling import Styling
from stylebench.report.table import Figure, Row, Table, to_markdown
from stylebench.report.tables import build

ROOT = Path(__file__).parents[1]
# In a page, `<!-- table: NAME by LEVEL[ of SUITE][ for ALGORITHM...] -->` and `<!-- end -->` enclose a table.
SLOT = re.compile(
    r"(<!-- table: (\S+) by (\w+)(?: of ([\w-]+))?(?: for ([\w -]+?))? -->\n).*?(<!-- end -->)", re.DOTALL
)
MAIN = find_suite("main")
CIRCLES, CHEETAHS = (list(own) for _, own in groupby(MAIN.datasets, lambda name: shipped_cards()[name].environment))
PARTS = {"Circle2d": CIRCLES, "HalfCheetah": CHEETAHS, "all five": MAIN.datasets}
HEADLINE = {
    "scmb": "ours, with a learned model",
    "scmb-style-first": "the same, also seeking reward",
    "sciql-plus": "our improvement of SCIQL",
    "sciql": "the paper's method",
    "cbc": "cloning, told the style",
    "bc": "cloning, never told the style",
}


@cache
def read() -> list[Located]:
    return merge([ROOT / "leaderboard/records"])


@cache
def board(preset: str, with_paper: bool = False, suite: str = "", algorithms: str = "") -> Board:
    choice = Choice.of((), (), algorithms.split(), suite or None)
    return Board(select(read(), Query(choice=choice, preset=preset)), with_paper=with_paper)


def means(runs: Board, algorithm: str, metric: str, paper: bool = False) -> list[float]:
    """Over the datasets of each of PARTS."""
    return [
        fmean(runs.figure((name, ALL, ""), algorithm, metric, paper).mean for name in part) for part in PARTS.values()
    ]


def headline(_: Board) -> Table:
    short, long = board(SHIPPED_PRESET), board("paper", with_paper=True)

    def row(title: str, runs: Board, algorithm: str, paper: bool = False) -> Row:
        scores = *means(runs, algorithm, "alignment", paper), means(runs, algorithm, "normalized_return", paper)[-1]
        return [title, *map(Figure, scores)]

    rows = [row(f"{name}: {about}", short, name) for name, about in HEADLINE.items()]
    rows.append(row("sciql at the paper's budget, one seed", long, "sciql"))
    rows.append(row("SCIQL, the paper's own figures", long, "sciql", paper=True))
    note = (
        "Means over datasets. Unless a row says otherwise, these are our runs at the default budget, with three seeds."
    )
    return Table("Headline", note, ["method", *(f"alignment, {part}" for part in PARTS), "normalized return"], rows)


def distance(_: Board) -> Table:
    rows: list[Row] = []
    for preset, metric in product(["paper", SHIPPED_PRESET], METRICS):
        runs, figures = board(preset, with_paper=True), []
        for part in PARTS.values():
            cells = [((dataset, ALL, ""), name, metric) for dataset, name in product(part, MAIN.core)]
            gaps = [runs.figure(*cell).mean - runs.figure(*cell, paper=True).mean for cell in cells]
            figures.append(Figure(np.nanmean(np.abs(gaps))))
        rows.append([preset, metric.replace("_", " "), *figures])
    note = (
        "The mean absolute difference from the SCIQL paper, over every dataset and algorithm for which it has a figure."
    )
    return Table("Distance from the paper", note, ["preset", "metric", *PARTS], rows)


def scmb(runs: Board) -> Table:
    parts = {"Circle2d": CIRCLES, "HalfCheetah": CHEETAHS, "Walker2d": find_suite("walker2d").datasets}
    rows: list[Row] = []
    for name in MAIN.families["SCMB"]:
        scores = [
            Figure(fmean(runs.figure((dataset, ALL, ""), name, metric).mean for dataset in datasets))
            for datasets, metric in product(parts.values(), METRICS)
        ]
        walks = runs.records_of([name], [task for task in runs.tasks if task[0] in parts["Walker2d"]])
        rows.append([name, *scores, Figure(fmean(label.percent_fallen for each in walks for label in each.labels))])
    header = [f"{part} {score}" for part, score in product(parts, ["alignment", "return"])]
    note = "Means over datasets, with three seeds. Returns are normalized."
    return Table("scmb", note, ["algorithm", *header, "Walker2d falls (%)"], rows)


def imitation_shares(runs: Board) -> Table:
    shares: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for record in runs.selection.imitations:
        if not record.overrides and (share := share_of_return(record)) is not None:
            shares[record.dataset][record.algorithm].append(share)
    names = "bco", "gaifo", "dpo"
    rows: list[Row] = [
        [task, *(Figure(fmean(own[name]), style=".0f") for name in names)] for task, own in shares.items()
    ]
    return Table("Imitation", "The percentage of the demonstrations' return, over three seeds.", ["task", *names], rows)


OWN_TABLES = {"headline": headline, "distance": distance, "scmb": scmb, "imitation-shares": imitation_shares}


def fill(slot: re.Match[str]) -> str:
    opening, name, level, suite, algorithms, closing = slot.groups("")
    chosen = board(SHIPPED_PRESET, False, suite, algorithms)
    tables = [OWN_TABLES[name](chosen)] if name in OWN_TABLES else build(chosen, [name], [level])
    text = "\n".join(to_markdown(replace(table, scope="")) for table in Styling().apply(tables, printed=True))
    return opening + text.partition("\n\n")[2] + closing  # the page around it gives its title and its scope


def pretrained_scores() -> str:
    """What `stylebench list` shows. Each policy is seed 0 of its algorithm."""
    rows = ["PRETRAINED POLICY,ALIGNMENT,NORMALIZED RETURN\n"]
    first = [record for record in board(SHIPPED_PRESET).selection.records if record.seed == 0]
    for name in pretrained_files():
        own = [r for r in first if f"{r.algorithm}/{r.dataset}" == name and r.criterion in r.card_criteria]
        rows.append(f"{name},{fmean(r.mean_alignment() for r in own):.1f},{fmean(r.mean_return() for r in own):.1f}\n")
    return "".join(rows)


files = {page: SLOT.sub(fill, page.read_text("utf-8")) for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
files[ROOT / "leaderboard" / "pretrained.csv"] = pretrained_scores()
stale = [path for path, text in files.items() if path.read_text("utf-8") != text]
if "--check" in sys.argv:
    names = ", ".join(path.name for path in stale)
    sys.exit(f"These differ from what the records give; run `make tables`: {names}" if stale else 0)
for path in stale:
    write_text(path, files[path])
