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
from stylebench.report.table import Figure, Table, to_csv, to_latex, to_markdown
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


def export(board: Board, format: str, names: Iterable[str] = (), levels: Sequence[str] = ()) -> str:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    names = list(names)
    if names or format != "html":
        built = build(board, names or USUAL_TABLES, levels or ("dataset", "criterion"))
    if names and not built:
        raise StylebenchError(f"these records hold nothing for the table {' or '.join(names)}.")
    if format == "html":
        from stylebench.report.page.render import render_page  # matplotlib is slow to import

        return render_page(board)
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
        "note": table.note,
        "header": header,
        "rows": [list(map(_plain, row)) for row in rows],
    }


def _plain(cell: str | float | Figure) -> Any:
    if isinstance(cell, str):
        return cell
    number = cell.mean if isinstance(cell, Figure) else cell
    return None if pd.isna(number) else round(number, 4)
