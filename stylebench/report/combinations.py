"""The table for policies that obey several criteria at once."""

from collections.abc import Iterator, Sequence

import numpy as np

from stylebench.report.board import Board
from stylebench.report.table import Figure, Row, Table
from stylebench.results.records import LabelResult


def combinations(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    """Joint and per-criterion alignment: over the combinations that the data holds, and then for each that it lacks."""
    rows: list[Row] = []
    for dataset, criterion, _ in board.places("criterion"):
        ran = [r for r in board.selection.records if (r.dataset, r.criterion) == (dataset, criterion)]
        if not (parts := list(ran[0].labels[0].parts)):
            continue
        prompts = {"seen": [result.name for result in ran[0].labels]}
        prompts |= {f"unseen: {result.name}": [result.name] for result in ran[0].unseen}
        for title, names in prompts.items():
            for part in [None, *parts]:
                by_seed = [[[*r.labels, *r.unseen] for r in ran if r.algorithm == name] for name in _columns(board)]
                measure = "joint" if part is None else f"{part} alone" if part == "joint" else part
                rows.append([dataset, criterion, title, measure, *(_figure(seeds, names, part) for seeds in by_seed)])
    if rows:
        note = "A step counts as joint if it has every prompted label. "
        if any(row[2] != "seen" for row in rows):
            note += "Unseen prompts never occur in the data. "
        records = [record for record in board.selection.records if record.labels[0].parts]
        note += board.describe(rows, records)
        header = ["dataset", "criteria", "prompts", "alignment", *map(board.heading, _columns(board))]
        yield Table("Combinations", note, header, rows, tasks=[(r.dataset, r.criterion) for r in records])


def _columns(board: Board) -> list[str]:
    present = {record.algorithm for record in board.selection.records if record.labels[0].parts}
    return [name for name in board.algorithms if name in present]


def _figure(seeds: list[list[LabelResult]], names: list[str], part: str | None) -> Figure:
    if not seeds:
        return Figure()
    means = np.array(
        [[np.mean(r.parts[part] if part else r.alignments) for r in results if r.name in names] for results in seeds]
    )
    return Figure(means.mean(), means.std(axis=0).mean() if len(seeds) > 1 else None)
