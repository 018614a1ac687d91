"""The leaderboard as one self-contained web page."""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from stylebench.report import imitation, plots, tables
from stylebench.report.board import LEVELS, Board
from stylebench.report.scores import METRICS


def render_page(board: Board) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    pictures = {
        f"Style against return on {place[0]}": _inline(plots.tradeoff(board, [place]))
        for place in reversed(plots.scored_places(board))
    }
    return pages.get_template("page.html").render(
        board=board,
        scores={metric: list(_rows(board, metric)) for metric in METRICS},
        pictures=dict(reversed(pictures.items())),
        curves=board.selection.imitations and _inline(imitation.learning_curves(board.selection.imitations)),
        tables=tables.build(board, [name for name in tables.TABLES if name not in ("alignment", "sweep")], ["dataset"]),
    )


def _inline(figure: Figure) -> str:
    return base64.b64encode(plots.encode(figure)).decode()


def _rows(board: Board, metric: str) -> Iterator[dict[str, Any]]:
    """Each dataset, followed by its criteria, each followed by its labels."""

    def descend(parent: tuple[str, ...]) -> Iterator[dict[str, Any]]:
        depth = len(parent)
        for place in board.places(LEVELS[depth]) if depth < len(LEVELS) else ():
            if place[:depth] == parent:
                ours = board.ranked(place, board.algorithms, metric)
                paper = [board.figure(place, name, metric, paper=True) for name in board.algorithms]
                figures = zip(ours, paper if True in board.sources(place) else [None] * len(ours), strict=True)
                yield {"depth": depth, "path": place[: depth + 1], "figures": list(figures)}
                yield from descend(place[: depth + 1])

    return descend(())
