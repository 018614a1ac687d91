"""From result folders to a board, and from a board to each export."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.errors import StylebenchError, unknown
from stylebench.files import shipped
from stylebench.report.agreement import beside, merge
from stylebench.report.board import Board
from stylebench.report.choice import Choice, Names
from stylebench.report.selection import Query, Selection, select
from stylebench.report.styling import Styling
from stylebench.report.table import Table, plain_cell, to_csv, to_latex, to_markdown
from stylebench.report.tables import USUAL_TABLES, build
from stylebench.results.records import ImitationRecord
from stylebench.results.run import HOLD

FORMATS = {"md": ".md", "csv": ".csv", "latex": ".tex", "json": ".json", "html": ".html"}
SHIPPED_PRESET = "fast"


def leaderboard(
    *results: str | Path,
    suite: str | Path | None = None,
    datasets: Names = (),
    criteria: Names = (),
    algorithms: Names = (),
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    protocol: str = HOLD,
    shipped: bool = False,
    labels: bool = False,
    intervals: bool = False,
    paper: bool = False,
) -> pd.DataFrame:
    """The rows of `stylebench leaderboard --format csv`. Without `results`, those that ship with the package."""
    choice = Choice.of(datasets, criteria, algorithms, suite)
    query = Query(choice=choice, preset=preset, overrides=dict(settings or {}), protocol=protocol, shipped=shipped)
    return Board(gather(list(map(Path, results)), query), intervals, paper).frame(labels)


def shipped_records() -> Path:
    return shipped("leaderboard") / "records"


def gather(paths: Sequence[Path], query: Query) -> Selection:
    located = merge(paths)
    if query.shipped or not paths:
        located = beside(merge(_shipped_files(query.choice)), located)
        query = replace(query, preset=query.preset or SHIPPED_PRESET)
    return select(located, query)


def _shipped_files(choice: Choice) -> list[Path]:
    """Each dataset has a file of its own, so the others need no reading."""
    datasets = choice.dataset or (choice.suite.datasets if choice.suite else ())
    files = [shipped_records() / f"{name}.jsonl" for name in (*datasets, ImitationRecord.file)]
    return files if datasets and all(map(os.path.isfile, files)) else [shipped_records()]


def format_of(format: str | None, out: Path | None) -> str:
    """The one that was named, or that the file's ending stands for."""
    if format is not None and format not in FORMATS:
        raise unknown("format", format, FORMATS)
    ending = out.suffix.lower() if out else ""
    by_ending = {ending: name for name, ending in FORMATS.items()} | {".markdown": "md", ".htm": "html"}
    if out is None or (format and ending in ("", ".txt")):
        return format or "md"
    if ending not in by_ending:
        raise StylebenchError(f"cannot tell the format of {out}. End it with {', '.join(FORMATS.values())}.")
    if format not in (None, by_ending[ending]):
        raise StylebenchError(f"--format {format} contradicts the ending of {out}.")
    return by_ending[ending]


def export(
    board: Board, format: str, names: Iterable[str] = (), levels: Sequence[str] = (), styling: Styling | None = None
) -> str:
    names, styling = list(names), styling or Styling()
    if format == "html":
        from stylebench.report.page.render import render_page  # Jinja is slow to import

        if set(names) - {"versus"} or levels or styling != Styling():
            raise StylebenchError(
                "the page chooses its own tables, so it takes no --table, --by, --column or --rename."
            )
        return render_page(board)
    if format == "csv" and not names and styling != Styling():
        raise StylebenchError("--column and --rename change a table. Choose one with --table.")
    built = build(board, names or USUAL_TABLES, levels or ("dataset", "criterion"), asked=bool(names))
    if names and not built:
        raise StylebenchError(f"these records hold nothing for the table {' or '.join(names)}.")
    built = styling.apply(built, printed=format in ("md", "latex"))
    if format == "csv" and (names or not board.algorithms):
        return "\n".join(to_csv(table.with_bounds()) for table in built)
    if format == "csv":
        frame = board.frame("label" in levels)
        return to_csv([list(frame), *frame.itertuples(index=False)])
    if format == "json":
        document = {
            "format": "stylebench-leaderboard",
            "version": 1,
            "preset": board.selection.preset,
            "protocol": board.selection.protocol,
            "overrides": board.selection.overrides,
            "scores": json.loads(board.frame("label" in levels).to_json(orient="records", double_precision=4)),
            "tables": list(map(_as_json, built)),
        }
        return json.dumps(document, ensure_ascii=False, allow_nan=False) + "\n"
    if format == "latex":
        return "% Needs \\usepackage{booktabs,graphicx}\n" + "\n".join(map(to_latex, built))
    return "\n".join(map(to_markdown, built))


def _as_json(table: Table) -> dict[str, Any]:
    header, *rows = table.with_bounds()
    return {
        "title": table.title,
        "note": table.caption,
        "header": header,
        "rows": [list(map(plain_cell, row)) for row in rows],
    }
