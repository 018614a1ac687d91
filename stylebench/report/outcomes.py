"""The tables of what else happened in the episodes: how they moved, whether they fell, and whether they arrived."""

from collections.abc import Iterator, Sequence
from itertools import product
from statistics import fmean

import numpy as np

from stylebench.report.board import LEVELS, Board
from stylebench.report.scores import METRICS, SUCCESS
from stylebench.report.table import Figure, Row, Table, figures_of


def transition_kl(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    seeds: dict[tuple[str, ...], list[float]] = {}
    for record in board.selection.records:
        for result in record.labels:
            if result.transition_kl is not None:
                place = record.dataset, record.criterion, result.name, record.algorithm
                seeds.setdefault(place, []).append(result.transition_kl)
    columns = [name for name in board.algorithms if any(key[-1] == name for key in seeds)]
    rows: list[Row] = [
        [*place, *(Figure.over(seeds.get((*place, name), []), ".2f") for name in columns)]
        for place in board.places("label")
        if any((*place, name) in seeds for name in columns)
    ]
    if rows:
        note = "KL(the data of a label, the policy prompted with it), over (s, s'); less is closer. "
        note += board.describe(rows, board.records_of(columns))
        yield Table("Transition KL", note, [*LEVELS, *map(board.heading, columns)], rows)


def falls(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    seeds: dict[tuple[str, ...], list[tuple[float, ...]]] = {}
    for record in board.selection.records:
        if record.labels[0].falls is None:
            continue
        scores = [(x.alignment, fmean(x.alignments_while_up), x.percent_fallen) for x in record.labels]
        seeds.setdefault((record.dataset, record.criterion, record.algorithm), []).append(np.mean(scores, 0).tolist())
    rows: list[Row] = [
        [*place[:2], board.heading(name, place[0]), *map(Figure.over, zip(*seeds[*place[:2], name], strict=True))]
        for place, name in product(board.places("criterion"), board.algorithms)
        if (*place[:2], name) in seeds
    ]
    if rows:
        note = "Alignment counts the steps that a fall cuts off as not aligned. Alignment while up leaves them out. "
        if any(figure.std is not None for figure in figures_of(rows)):
            note += "± is the std across seeds. "
        note += f"Preset: {board.selection.setup}. Protocol: {board.selection.protocol}."
        header = [*LEVELS[:2], "algorithm", "alignment", "alignment while up", "episodes that fell (%)"]
        yield Table("Falls", note, header, rows)


def goals(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    rows: list[Row] = [
        [*place[:2], board.heading(name, place[0]), *(board.figure(place, name, m) for m in (SUCCESS, *METRICS))]
        for place, name in product(board.places("criterion") if board.has_goal else [], board.algorithms)
        if not np.isnan(board.figure(place, name, SUCCESS).mean)
    ]
    if rows:
        records = [record for record in board.selection.records if record.labels[0].arrived]
        note = "Success is the percentage of episodes that reached the goal. Alignment is over the steps that ran. "
        header = [*LEVELS[:2], "algorithm", SUCCESS, "alignment", "normalized return"]
        yield Table("Goals", note + board.describe(rows, records), header, rows)
