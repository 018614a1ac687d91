"""Filling the page's template."""

import base64
from pathlib import Path

import jinja2

from stylebench.files import shipped
from stylebench.report import canvas, plots, tables
from stylebench.report.board import Board
from stylebench.report.page import views
from stylebench.report.table import shown

MORE_TABLES = [name for name in tables.TABLES if name not in ("alignment", "ranking", "versus", "sweep", "robustness")]


def render_page(board: Board) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters |= {"shown": shown, "base64": lambda content: base64.b64encode(content).decode()}
    robustness = tables.build(board, ["robustness"], ["dataset", "criterion"])
    more = tables.build(board, [*MORE_TABLES, "versus"] if board.against else MORE_TABLES, ["dataset"])
    imitations = board.selection.imitations
    return pages.get_template("page.html").render(
        board=board,
        views=list(views.views(board)),
        panels=list(views.robustness_panels(robustness)),
        colours=views.colours(board),
        film=(shipped("leaderboard") / "styles.gif").read_bytes(),
        curves=imitations and canvas.encode(plots.learning_curves(imitations), "webp"),  # a third of a PNG
        tables=robustness + more,
    )
