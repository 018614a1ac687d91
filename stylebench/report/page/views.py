"""What the page shows for each choice of a suite, a dataset and a criterion. An empty name means all of them."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from stylebench.report import imitation
from stylebench.report.board import Board, Place, TaskName, place_title
from stylebench.report.comparisons import Ranker, Runs, mean_over, runs_of
from stylebench.report.page.commands import Command, imitation_commands, offline_commands
from stylebench.report.scores import ALL, METRICS
from stylebench.report.table import MISSING, Figure, Row, Section, Table
from stylebench.results.records import Record
from stylebench.results.run import HOLD, ROBUSTNESS

STATE_ONLY = "state-only"


class View(NamedTuple):
    suite: str
    dataset: str
    criterion: str
    tables: dict[str, Table]  # by the id of their place on the page
    commands: list[Command]


def offline_views(board: Board, long: Board | None) -> Iterator[View]:
    """`long` has the shipped runs at the paper's budget."""
    viewer = Viewer(board, long)
    for suite, every in board.by_suite(list(board.by_task)).items():
        usual = [task for task in every if task in board.tasks] or every
        for dataset in dict.fromkeys(["", *(task[0] for task in every)]):
            for criterion in dict.fromkeys(["", *(task[1] for task in every)]):
                among = every if criterion else usual
                if tasks := [task for task in among if dataset in ("", task[0]) and criterion in ("", task[1])]:
                    commands = offline_commands(board, tasks)
                    yield View(suite, dataset, criterion, viewer.tables(tasks), commands)


def imitation_views(board: Board) -> Iterator[View]:
    records = board.selection.imitations
    for dataset in dict.fromkeys(["", *(record.dataset for record in records)]):
        for criterion in dict.fromkeys(["", *(record.criterion or "" for record in records)]):
            if own := [each for each in records if dataset in ("", each.dataset) and criterion in ("", each.criterion)]:
                table = imitation.table(own)
                rows = [[board.heading(str(row[1])), *_scores_first(row)] for row in table.rows]
                table = replace(table, header=["algorithm", *_scores_first(table.header)], rows=rows)
                yield View(STATE_ONLY, dataset, criterion, {"imitation": table}, imitation_commands(own))


def _scores_first(row: Row) -> list[Any]:
    """Of the imitation table, without its algorithm. A phone shows only the first few columns."""
    task, _, preset, steps, seeds, *scores = row
    return [task, *scores, preset, steps, seeds]


class Viewer:
    def __init__(self, board: Board, long: Board | None) -> None:
        self._board, self._long, self._ranker = board, long, Ranker(board)
        records = board.selection.every_protocol
        protocols = dict.fromkeys([HOLD, *ROBUSTNESS, *sorted({record.protocol for record in records})])
        self._by_protocol = {
            name: runs_of((record for record in records if record.protocol == name), Record.ranked_alignment)
            for name in protocols
        }
        falling = [record for record in board.selection.records if record.labels[0].falls is not None]
        self._falls = {
            "episodes that fell (%)": runs_of(falling, _percent_fallen),
            "alignment": runs_of(falling, Record.mean_alignment),
            "alignment while up": runs_of(falling, _alignment_while_up),
        }

    def tables(self, tasks: list[TaskName]) -> dict[str, Table]:
        ranking = self._ranking(tasks)
        names = list(dict.fromkeys(row[0].algorithm for row in ranking.rows))  # type: ignore[union-attr]
        tables = {"ranking": ranking} | {metric: self._details(tasks, names, metric) for metric in METRICS}
        note = "Alignment under each protocol, over the tasks that any method has run it on."
        tables["robustness"] = self._means("Robustness", note, self._by_protocol, tasks, names)
        robust = [row for row in tables["robustness"].rows if _has_figures(row[2:])]
        tables["robustness"] = replace(tables["robustness"], rows=robust)
        note = "Alignment counts the steps that a fall cuts off as not aligned. Alignment while up leaves them out."
        tables["falls"] = self._means("Falls", note, self._falls, tasks, names)
        tables["paper"] = self._beside_the_paper(tasks, names)
        return {place: table for place, table in tables.items() if table.rows}

    def _ranking(self, tasks: list[TaskName]) -> Table:
        """Without the ranks, which the page counts among the methods that it shows."""
        table, sections = self._ranker.table(tasks), []
        for section in table.sections:
            is_whole, heading = str(section.rows[0][-1]).startswith("all "), f"on only {section.rows[0][-1]}"
            if section.rows[0][0] == MISSING:
                heading = "Floors and ceilings" if is_whole else f"Floors and ceilings, {heading}"
            else:
                heading = "" if is_whole else heading.capitalize()[:2] + heading[2:]
            sections.append(Section(section.suite, heading, [row[1:-1] for row in section.rows]))
        rows = [row for section in sections for row in section.rows]
        return replace(table, header=table.header[1:-1], rows=rows, sections=sections, scope=self._board.scope(tasks))

    def _details(self, tasks: list[TaskName], names: list[str], metric: str) -> Table:
        board, columns = self._board, self._parts(tasks)
        rows: list[Row] = [
            [board.heading(name, *dict(tasks)), *(board.figure(place, name, metric) for place in columns.values())]
            for name in names
        ]
        note = board.describe(rows, board.records_of(names, tasks))
        title = metric.replace("_", " ").capitalize()
        return Table(title, note, ["algorithm", *columns], rows, scope=board.scope(tasks))

    def _parts(self, tasks: list[TaskName]) -> dict[str, Place]:
        """What these tasks divide into, by heading."""
        if len(tasks) == 1:
            return {place[2]: place for place in self._board.places("label") if place[:2] == tasks[0]}
        if len(dict(tasks)) == 1:
            return {task[1]: (*task, "") for task in tasks}
        if len({task[1] for task in tasks}) == 1:
            return {task[0]: (*task, "") for task in tasks}
        places = self._board.summary_places()
        return {place_title(p): p for p in places if p[:2] in tasks or (p[1] == ALL and p[0] in dict(tasks))}

    def _means(self, title: str, note: str, columns: dict[str, Runs], tasks: list[TaskName], names: list[str]) -> Table:
        def figure(runs: Runs, name: str) -> Figure:
            held = [task for task in tasks if any(task in own for own in runs.values())]
            return Figure(mean_over(runs, held, name).mean) if held else Figure()

        rows: list[Row] = [
            [self._board.heading(name, *dict(tasks)), *(figure(runs, name) for runs in columns.values())]
            for name in names
        ]
        rows = [row for row in rows if _has_figures(row[1:])]
        return Table(title, note, ["algorithm", *columns], rows, scope=self._board.scope(tasks))

    def _beside_the_paper(self, tasks: list[TaskName], names: list[str]) -> Table:
        board = self._board
        sources = {f"at {board.selection.setup}": (board, False)}
        if self._long:
            sources["shipped, at the paper's budget"] = self._long, False
        sources["the paper's own"] = board, True
        header, rows = ["algorithm"], [[board.heading(name, *dict(tasks))] for name in names]
        for metric in METRICS:
            for title, (source, paper) in sources.items():
                header.append(f"{metric.replace('_', ' ')}, {title}")
                for name, row in zip(names, rows, strict=True):
                    row.append(_mean_of_datasets(source, tasks, name, metric, paper))  # type: ignore[arg-type]
        note = "The paper trains for a million updates, on its own data, with five seeds. "
        if board.selection.preset == "fast":
            note += "The preset fast gives its algorithms about a tenth of those updates. "
        if self._long:
            seeds = len({record.seed for record in self._long.selection.records})
            note += f"The shipped runs at its budget have {seeds} seed{'s' if seeds > 1 else ''}."
        rows = [row for row in rows if _has_figures(row[len(sources) :: len(sources)])]
        return Table("Beside the paper", note.strip(), header, rows, scope=board.scope(tasks))


def _mean_of_datasets(board: Board, tasks: list[TaskName], name: str, metric: str, paper: bool) -> Figure:
    figures = {task: board.figure((*task, ""), name, metric, paper).mean for task in tasks}
    return Figure(fmean(fmean(figures[task] for task in tasks if task[0] == dataset) for dataset in dict(tasks)))


def _has_figures(cells: Row) -> bool:
    return any(isinstance(cell, Figure) and not np.isnan(cell.mean) for cell in cells)


def _percent_fallen(record: Record) -> float:
    return fmean(result.percent_fallen for result in record.labels)


def _alignment_while_up(record: Record) -> float:
    return fmean(fmean(result.alignments_while_up) for result in record.labels)
