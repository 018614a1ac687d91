"""Writes the site's page and downloads: python leaderboard/publish.py FOLDER [REPOSITORY]. `make site` runs it."""

import sys
from pathlib import Path

from stylebench.files import write_text
from stylebench.report.board import Board
from stylebench.report.leaderboard import FORMATS, export, gather
from stylebench.report.page.render import render_page
from stylebench.report.selection import Query


def publish(folder: Path, repository: str = "") -> None:
    selection = gather([], Query())
    ours, with_paper = Board(selection), Board(selection, with_paper=True)
    write_text(folder / "index.html", render_page(with_paper, repository, playground="playground/index.html"))
    for format in FORMATS.keys() - {"html"}:
        write_text(folder / f"leaderboard{FORMATS[format]}", export(with_paper if format == "md" else ours, format))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    publish(Path(sys.argv[1]), *sys.argv[2:])
