"""The tables that compare runs of one algorithm under different settings."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
import pandas as pd

from stylebench.assignments import assignments
from stylebench.files import shipped
from stylebench.report.board import LEVELS, Board, marked
from stylebench.report.scores import ALL, aggregate
from stylebench.report.table import Figure, Row, Table, mark_best
from stylebench.results.records import Record


def estimators(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    paper = pd.read_csv(shipped("leaderboard") / "paper_ablations.csv")
    values = list(paper["estimator"].unique())
    if rows := _ablation(board, "estimator", values):
        means: list[Row] = []
        for algorithm in dict.fromkeys(row[2] for row in rows):
            figures = np.array([[cell.mean for cell in row[3:]] for row in rows if row[2] == algorithm])  # type: ignore[union-attr]
            means.append(["mean of these", "", algorithm, *mark_best([Figure(mean) for mean in figures.mean(axis=0)])])
        if board.with_paper:
            for name, scores in paper.groupby("algorithm")["alignment"]:
                means.append([marked("all five datasets", True), "", name, *map(Figure, scores)])
        rows += means
        yield Table("Alignment by estimator", _note(board, rows), [*LEVELS[:2], "algorithm", *values], rows)


def relabelling(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    runs = [record for record in board.selection.variations if record.budgeted]
    values = sorted({record.settings["relabel"] for record in runs if "relabel" in record.settings})
    if rows := _ablation(board, "relabel", values):
        yield Table("Alignment by relabelling", _note(board, rows), [*LEVELS[:2], "algorithm", *values], rows)


def parts(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    for name, settings in board.layout.parts.items():
        changes = [board.selection.overrides | change for change in ({}, *({key: False} for key in settings))]
        runs = [record for record in board.selection.variations if record.algorithm == name]
        columns = [_alignments([record for record in runs if record.overrides == change]) for change in changes]
        tasks = sorted({key for column in columns[1:] for key in column})
        rows: list[Row] = [[*key[:2], *mark_best([column.get(key, Figure()) for column in columns])] for key in tasks]
        if rows:
            ran = [r for r in runs if r.overrides in changes and (r.dataset, r.criterion, name) in tasks]
            header = [*LEVELS[:2], name, *(f"no {key}" for key in settings)]
            yield Table(f"Alignment without each part of {name}", board.describe(rows, ran), header, rows)


def changes(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    """Runs with changed settings, against the same criteria and seeds without the change."""
    usual = {(r.algorithm, r.task, r.seed): r for r in board.selection.records}
    chosen = set(map(id, board.selection.records))
    pairs: dict[tuple[str, str, str], list[tuple[Record, Record]]] = {}
    for record in board.selection.variations:
        before = usual.get((record.algorithm, record.task, record.seed))
        if record.preset and id(record) not in chosen and before:
            change = " ".join(assignments(record.overrides))
            pairs.setdefault((record.algorithm, record.dataset, change), []).append((record, before))
    rows: list[Row] = []
    tasks = []
    for (algorithm, dataset, change), own in sorted(pairs.items()):
        card = own[0][0].card_criteria
        criteria = list(dict.fromkeys(after.criterion for after, _ in own))
        is_whole = set(card) <= set(criteria) and not board.selection.choice.names_criteria
        if is_whole:
            criteria = card
        by_criterion = [[pair for pair in own if pair[0].criterion == name] for name in criteria]
        figures = []
        for score in (Record.mean_alignment, Record.mean_return):
            after, earlier = (fmean(fmean(score(pair[i]) for pair in seeds) for seeds in by_criterion) for i in (0, 1))
            figures += [Figure(round(after, 9)), Figure(round(after - earlier, 9), style="+.1f")]
        seeds = str(min(map(len, by_criterion)))
        rows.append([dataset, ALL if is_whole else ", ".join(criteria), algorithm, change, seeds, *figures])
        tasks += [(dataset, name) for name in criteria]
    if rows:
        header = ["dataset", "criteria", "algorithm", "setting", "seeds", "alignment", "gain", "normalized return"]
        note = f"A gain is over the same criteria and seeds without that change. Preset: {board.selection.setup}."
        yield Table("Scores with changed settings", note, [*header, "gain in return"], rows, tasks=tasks)


def _note(board: Board, rows: list[Row]) -> str:
    shown = {tuple(row[:3]) for row in rows}
    runs = board.selection.variations
    return board.describe(rows, [run for run in runs if (run.dataset, run.criterion, run.algorithm) in shown])


def _ablation(board: Board, setting: str, values: Sequence[str]) -> list[Row]:
    """A row for each task and algorithm that was run with more than one value of the setting."""
    fixed = {key: value for key, value in board.selection.overrides.items() if key != setting}
    cells: dict[tuple[str, ...], dict[str, Figure]] = {}
    for value in values:
        # Keyed, because a value can be reached both by default and by `--set`.
        records = {
            (record.dataset, record.criterion, record.algorithm, record.seed): record
            for record in board.selection.variations
            if record.budgeted and record.settings.get(setting) == value
            if {key: changed for key, changed in record.overrides.items() if key != setting}
            == {key: changed for key, changed in fixed.items() if key in record.settings}
        }
        for key, figure in _alignments(list(records.values())).items():
            cells.setdefault(key, {})[value] = figure
    return [
        [*key, *mark_best([cells[key].get(value, Figure()) for value in values])]
        for key in sorted(cells, key=lambda key: (key[2], key))
        if len(cells[key]) > 1
    ]


def _alignments(records: list[Record]) -> dict[tuple[str, ...], Figure]:
    """By dataset, criterion and algorithm."""
    if not records:
        return {}
    scores = aggregate(records).query("metric == 'alignment' and label == '' and criterion != 'all'")
    return {
        (row.dataset, row.criterion, row.algorithm): Figure(row.mean, row.std if row.seeds > 1 else None)
        for row in scores.itertuples()
    }
