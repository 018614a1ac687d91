"""What the page shows for each choice of a dataset and a criterion. An empty name means all of them."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from stylebench.report.board import Board, Place, TaskName, place_title
from stylebench.report.comparisons import Ranker
from stylebench.report.table import Table

COLOURS = 8  # in page.css


class Point(NamedTuple):
    algorithm: str
    rank: str
    ours: tuple[float, float]  # alignment and return
    papers: tuple[float, float] | None


class View(NamedTuple):
    dataset: str
    criterion: str
    ranking: Table
    columns: dict[str, Place]  # of its scores: what it divides into, by heading
    points: list[Point]  # of the methods that cover all of its first suite
    unplotted: list[str]  # the datasets of its other suites
    returns: tuple[int, int]  # the ends of that axis


class Panel(NamedTuple):
    dataset: str
    criterion: str
    title: str
    summary: bool  # shown while no criterion is chosen
    protocols: list[str]
    lines: dict[str, list[float]]  # by algorithm, the alignment under each protocol


def views(board: Board) -> Iterator[View]:
    pairs, ranker = list(board.by_task), Ranker(board)
    for dataset in dict.fromkeys(["", *(pair[0] for pair in pairs)]):
        for criterion in dict.fromkeys(["", *(pair[1] for pair in pairs)]):
            among = pairs if criterion else board.tasks
            if tasks := [task for task in among if dataset in ("", task[0]) and criterion in ("", task[1])]:
                yield _view(board, ranker, dataset, criterion, tasks)


def _view(board: Board, ranker: Ranker, dataset: str, criterion: str, tasks: list[TaskName]) -> View:
    ranking = ranker.table(tasks)
    if dataset and criterion:
        columns = {place[2]: place for place in board.places("label") if place[:2] == tasks[0]}
    elif dataset or criterion:
        columns = {task[bool(dataset)]: (*task, "") for task in tasks}
    else:
        columns = {place_title(place): place for place in board.summary_places()}
    suite, plotted = next(iter(board.by_suite(tasks).items()))
    sections = (section for section in ranking.sections if section.suite == suite)
    rows: list[Any] = [row for section in sections for row in section.rows if str(row[-1]).startswith("all ")]
    points = [
        Point(name.algorithm, rank, (alignment.mean, earned.mean), _papers(board, plotted, name.algorithm))
        for rank, name, alignment, earned, *_ in rows
    ]
    heights = [0, 100, *(point.ours[1] for point in points)]
    returns = int(np.floor(min(heights))), int(np.ceil(max(heights)))
    unplotted = list(dict(task for task in tasks if task not in plotted))
    return View(dataset, criterion, ranking, columns, points, unplotted, returns)


def _papers(board: Board, tasks: list[TaskName], algorithm: str) -> tuple[float, float] | None:
    by_dataset = (own for _, own in groupby(tasks, lambda task: task[0]))
    x, y = np.mean(
        [np.mean([board.point((*t, ""), algorithm, True) for t in own], axis=0) for own in by_dataset], axis=0
    )
    return (x, y) if board.with_paper and np.isfinite([x, y]).all() else None


def robustness_panels(tables: list[Table]) -> Iterator[Panel]:
    """From the tables of robustness, by dataset and then by criterion."""
    whole = set()
    for table in tables:
        keys, rows = table.header.index("algorithm"), list[Any](table.rows)
        for (dataset, criterion), own in groupby(rows, lambda row, keys=keys: (*row[:keys], "")[:2]):  # type: ignore[misc]
            lines = {row[keys].algorithm: [figure.mean for figure in row[keys + 1 : -2]] for row in own}
            ran = np.isfinite(list(lines.values())).any(axis=0)
            names = np.array(table.header[keys + 1 : -2])[ran].tolist()
            lines = {name: np.array(line)[ran].tolist() for name, line in lines.items()}
            title = f"{dataset}, {criterion}" if criterion else dataset
            yield Panel(dataset, criterion, title, not criterion or dataset not in whole, names, lines)
            if not criterion:
                whole.add(dataset)


def colours(board: Board) -> dict[str, int]:
    """By algorithm. A family shares one."""
    first = {name: members[0] for members in board.families.values() for name in members}
    order = list(dict.fromkeys(first.get(name, name) for name in board.algorithms))
    return {name: order.index(first.get(name, name)) % COLOURS for name in board.algorithms}
