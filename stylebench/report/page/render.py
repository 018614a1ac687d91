"""Filling the page's template. The page holds its tables as JSON, and its script shows the chosen ones."""

import base64
import math
from pathlib import Path
from typing import Any

import jinja2

from stylebench.files import shipped
from stylebench.report import tables
from stylebench.report.agreement import merge, unmarked
from stylebench.report.board import Board
from stylebench.report.descriptions import descriptions
from stylebench.report.page.views import STATE_ONLY, View, imitation_views, offline_views
from stylebench.report.selection import Query, select
from stylebench.report.table import LATEX, MISSING, Figure, Name, Section, Table, plain_cell, shown, to_markdown
from stylebench.results.records import Record

PAPER = "https://arxiv.org/abs/2601.22823"
SCRIPTS = "tables.js", "plot.js", "page.js"


def render_page(board: Board, repository: str = "", playground: str = "") -> str:
    """The last two are addresses to link to."""
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    views = [*offline_views(board, _at_the_papers_budget(board)), *imitation_views(board)]
    names = [*tables.USUAL_TABLES, "ranking", *(["versus"] if board.against else [])]
    suites = {suite.name: suite.description for suite in board.selection.choice.suites}
    data = {
        "views": list(map(_view, views)),
        "suites": suites | {STATE_ONLY: "Learning a style online, from demonstrations that have no actions."},
        "methods": _methods(board),
        "latex": LATEX,
        "everything": "\n".join(map(to_markdown, tables.build(board, names, ["dataset", "criterion"]))),
    }
    film = base64.b64encode((shipped("leaderboard") / "styles.gif").read_bytes()).decode()
    links = {"paper": PAPER, "repository": repository.rstrip("/"), "playground": playground}
    script = "\n".join(Path(__file__).with_name(name).read_text("utf-8") for name in SCRIPTS)
    page = pages.get_template("page.html")
    return page.render(data=data, script=script, film=film, with_paper=board.with_paper, **links)


def _at_the_papers_budget(board: Board) -> Board | None:
    if not board.with_paper or board.selection.preset == "paper":
        return None
    located = merge([shipped("leaderboard") / "records"])
    located = [(record, where) for record, where in located if isinstance(record, Record) and record.preset == "paper"]
    return Board(select(located, Query(preset="paper")))


def _methods(board: Board) -> list[dict[str, Any]]:
    families = {name: family for family, members in board.families.items() for name in members}
    imitators = sorted({record.algorithm for record in board.selection.imitations})
    return [
        {
            "name": name,
            "about": descriptions().get(unmarked(name), ""),
            "family": families.get(name),
            "isReference": name in board.references,
        }
        for name in [*board.algorithms, *imitators]
    ]


def _view(view: View) -> dict[str, Any]:
    return view._asdict() | {"tables": {place: _table(table) for place, table in view.tables.items()}}


def _table(table: Table) -> dict[str, Any]:
    """Without the columns that hold nothing. Each row begins with its method."""
    kept = [index for index in range(len(table.header)) if any(str(row[index]) != MISSING for row in table.rows)]
    return {
        "title": table.title,
        "caption": table.caption,
        "header": [shown(table.header[index]) for index in kept],
        "sections": [
            {"heading": section.heading, "rows": [[_cell(row[index]) for index in kept] for row in section.rows]}
            for section in table.sections or [Section("", "", table.rows)]
        ],
    }


def _cell(cell: str | Figure) -> Any:
    """A figure is its text and its value."""
    if isinstance(cell, Name):
        return {"name": cell.algorithm, "text": str(cell), "sees": cell.sees}
    return cell if isinstance(cell, str) else [str(cell), plain_cell(cell) if math.isfinite(cell.mean) else None]
