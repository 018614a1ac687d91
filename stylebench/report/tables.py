"""The leaderboard's tables. Each is a pure function of a board."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from stylebench.errors import unknown
from stylebench.progress import notice
from stylebench.report import ablations, comparisons, imitation, outcomes, statistics
from stylebench.report.board import LEVELS, Board, Place, TaskName, marked, place_title
from stylebench.report.combinations import combinations
from stylebench.report.robustness import robustness
from stylebench.report.scores import METRICS, SUCCESS
from stylebench.report.selection import Selection, all_overrides
from stylebench.report.sweep import sweep
from stylebench.report.table import Figure, Name, Row, Table, figures_of, mark_best
from stylebench.results.records import Record
from stylebench.results.run import HOLD

METRIC_NAMES = {"alignment": "style", "normalized_return": "task"}


def alignment(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    columns = board.columns("alignment")
    if not columns:
        return
    for level in levels:
        rows: list[Row] = [
            [*_names(place, level, paper), *board.ranked(place, columns, "alignment", paper)]
            for place in board.places(level)
            for paper in board.sources(place)
        ]
        header = [*_keys(level), *map(board.heading, columns)]
        yield Table(f"Alignment by {level}", _note(board, level, rows, columns), header, rows)


def style_and_task(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    first_of = {name: members[0] for members in board.families.values() for name in members}
    columns = board.columns("style-task")
    if not columns:
        return

    def change(places: list[Place], algorithm: str, metric: str, paper: bool) -> Figure:
        baseline = first_of.get(algorithm, "")
        ours = [board.figure(place, algorithm, metric, paper).mean for place in places]
        first = [board.whole.figure(place, baseline, metric, paper).mean for place in places]
        return Figure(statistics.relative_change(ours, first), style="+.1f")

    for level in levels:
        rows: list[Row] = [
            [
                *_names(place, level, paper),
                METRIC_NAMES[metric],
                *(board.figure(place, a, metric, paper) for a in columns),
            ]
            for place in board.places(level)
            for paper in board.sources(place)
            for metric in METRICS
        ]
        note = f"Style is alignment, and task is normalized return. {_note(board, level, rows, columns)}"
        if level == "dataset" and first_of.keys() & set(columns):
            note += " Relative change is against the family's first member, averaged over datasets."
            rows += [
                [
                    marked(f"relative change{ending} (%)", paper),
                    METRIC_NAMES[metric],
                    *(change(suite, a, metric, paper) for a in columns),
                ]
                for ending, suite in board.endings(board.places(level)).items()
                for paper in board.sources(suite[0])
                for metric in METRICS
            ]
        yield Table(f"Style and task by {level}", note, [*_keys(level), "metric", *map(board.heading, columns)], rows)


def tradeoff(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    columns = board.columns("style-task")
    rows: list[Row] = []
    for place in board.summary_places():
        for paper in board.sources(place):
            point = partial(board.whole.point, place, paper=paper)
            areas = [Figure(board.hypervolume(family, point), style=".0f") for family in board.families]
            distances = [Figure(statistics.distance_to_ideal(*point(name))) for name in columns]
            rows.append([marked(place_title(place), paper), *mark_best(areas), *distances])
    if not any(np.isfinite(figure.mean) for figure in figures_of(rows)):
        return
    note = "A method's column is its distance to (100, 100); less is better. "
    if board.families:
        note += "Hypervolume is the area that a family's (style, task) points dominate; more is better. "
    note += board.describe(rows, board.records_of(columns))
    header = ["dataset", *(f"{family} hypervolume" for family in board.families), *map(board.heading, columns)]
    yield Table("Trade-off", note, header, rows)


def fidelity(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    rows: list[Row] = []
    for metric in METRICS:
        cells = [(place, name, metric) for place in board.summary_places() for name in board.algorithms]
        gaps = np.array([board.figure(*cell).mean - board.figure(*cell, paper=True).mean for cell in cells])
        if len(gaps := gaps[~np.isnan(gaps)]):
            figures = Figure(len(gaps), style=".0f"), Figure(abs(gaps).mean()), Figure(gaps.mean(), style="+.1f")
            rows.append([metric.replace("_", " "), *figures])
    note = "Our score minus the SCIQL paper's, over every dataset and algorithm for which both have one. "
    note += f"A dataset that lacks a score counts by its criteria. Preset: {board.selection.setup}."
    if rows:
        yield Table("Distance from the paper", note, ["metric", "cells", "mean absolute difference", "mean"], rows)


def state_only(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    if board.selection.imitations:
        yield imitation.table(board.selection.imitations)


def run_scores(board: Board, by_label: bool) -> Table:
    """Both metrics of every algorithm."""
    labels = board.places("label") if by_label else []
    mean = "mean of the labels" if any(label == "mean" for *_, label in labels) else "mean"
    metrics = [*METRICS, SUCCESS] if board.has_goal else METRICS
    rows: list[Row] = [
        [
            *place[:2],
            board.heading(name, place[0]),
            place[2] or mean,
            *(board.figure(place, name, m) for m in metrics),
        ]
        for pair in board.places("criterion")
        for name in board.algorithms
        for place in [*(label for label in labels if label[:2] == pair[:2]), pair]
    ]
    header = [*LEVELS[:2], "algorithm", "label", *(metric.replace("_", " ") for metric in metrics)]
    return Table("Scores", board.describe(rows), header, rows)


TABLES: dict[str, Callable[[Board, Sequence[str]], Iterator[Table]]] = {
    "alignment": alignment,
    "style-task": style_and_task,
    "tradeoff": tradeoff,
    "fidelity": fidelity,
    "robustness": robustness,
    "falls": outcomes.falls,
    "goals": outcomes.goals,
    "sweep": sweep,
    "estimators": ablations.estimators,
    "relabelling": ablations.relabelling,
    "parts": ablations.parts,
    "changes": ablations.changes,
    "combinations": combinations,
    "transition-kl": outcomes.transition_kl,
    "statistics": comparisons.over_all_pairs,
    "ranking": comparisons.ranking,
    "versus": comparisons.versus,
    "imitation": state_only,
}
LEFT_OUT = {
    **dict.fromkeys(["alignment", "style-task", "tradeoff"], "the suite gives it other columns. Name them with --algo"),
    **dict.fromkeys(["ranking", "statistics"], "no score on a dataset's own criteria. Name others with --criterion"),
    "versus": "no task in common",
    "robustness": f"no score under any protocol but {HOLD}",
    "falls": "no score where an episode can fall",
    "goals": "no score on a task with a goal",
    "combinations": "no score on a combination of criteria",
    "transition-kl": "not evaluated with --transition-kl",
    "sweep": "trained elsewhere, so without settings of ours",
}
USUAL_TABLES = tuple(name for name in TABLES if name not in ("statistics", "sweep", "ranking", "versus"))


def build(board: Board, names: Iterable[str], levels: Sequence[str], asked: bool | None = None) -> list[Table]:
    """Those of the named tables that the records have something for.

    It names the methods that they leave out: in all of them if they were `asked` for, and otherwise in the main ones.
    """
    for kind, given, choices in (("table", names, TABLES), ("level", levels, LEVELS)):
        for name in given:
            if name not in choices:
                raise unknown(kind, name, choices)
    names = [name for name in names if board.algorithms or name in ("imitation", "robustness", "sweep")]
    if board.selection.choice.names_criteria and not board.scored("dataset"):
        # The chosen criteria stand in its place.
        levels = list(dict.fromkeys("criterion" if level == "dataset" else level for level in levels))
    built = []
    for name in names:
        tables = list(TABLES[name](board, levels))
        if name in LEFT_OUT and (asked or (asked is False and name in board.layout.columns)):
            _name_the_left_out(board, name, tables)
        built += [replace(table, scope=board.scope(_tasks_of(board, table))) for table in tables]
    return built


def _name_the_left_out(board: Board, name: str, tables: list[Table]) -> None:
    cells = (cell for table in tables for row in (table.header, *table.rows) for cell in row)
    shown = {cell.algorithm for cell in cells if isinstance(cell, Name)}
    left_out = [algorithm for algorithm in board.algorithms if algorithm not in (*shown, board.against)]
    if left_out and (tables or name in board.layout.columns):
        notice(f"The table {name} leaves out {', '.join(left_out)}: {LEFT_OUT[name]}.")


def _tasks_of(board: Board, table: Table) -> Sequence[TaskName]:
    """Those that it declares, or else that its rows name."""
    if table.tasks or table.header[0] == imitation.TASK:
        return table.tasks
    if table.header[1] == "criterion":
        return [task for task in board.by_task if any(tuple(row[:2]) == task for row in table.rows)]
    datasets = {row[0] for row in table.rows}
    return [task for task in board.tasks if task[0] in datasets] or board.tasks


def of_run(records: list[Record], by_label: bool, swept: bool) -> Iterator[Table]:
    """What `evaluate` prints."""
    preset, overrides = records[0].preset, {} if swept else all_overrides(records)
    protocols = list(dict.fromkeys(sorted((record.protocol for record in records), key=HOLD.__ne__)))

    def board(protocol: str) -> Board:
        own = [record for record in records if record.protocol == protocol]
        return Board(Selection(preset, overrides, [] if swept else own, own, protocol=protocol, every_protocol=records))

    if swept:
        for protocol in protocols:
            yield from build(board(protocol), ["sweep"], ["criterion"])
    else:
        first = board(protocols[0])
        yield run_scores(first, by_label)
        for table in build(first, ["falls", "robustness", "combinations", "transition-kl"], ["criterion"]):
            yield replace(table, scope="")  # the first table has named the tasks


def _note(board: Board, level: str, rows: list[Row], columns: list[str]) -> str:
    tasks = board.tasks if level == "dataset" else None
    note = board.describe(rows, board.records_of(columns, tasks) or None)
    if board.has_goal:
        note += " Alignment does not ask whether an episode reached its goal; the table of goals and the ranking do."
    if level == "dataset" and any(np.isnan(figure.mean) for figure in figures_of(rows)):
        note += " A dataset has a score only when all its criteria do."
    return note


def _keys(level: str) -> Sequence[str]:
    return LEVELS[: LEVELS.index(level) + 1]


def _names(place: Place, level: str, paper: bool) -> list[str]:
    *outer, inner = place[: len(_keys(level))]
    return [*outer, marked(inner, paper)]
