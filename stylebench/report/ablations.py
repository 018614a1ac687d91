"""The tables that compare runs of one algorithm under different settings."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
import pandas as pd

from stylebench.assignments import assignments
from stylebench.files import shipped
from stylebench.report.board import LEVELS, Board, marked
from stylebench.report.scores import aggregate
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
        yield Table("Alignment by estimator", board.note, [*LEVELS[:2], "algorithm", *values], rows + means)


def relabelling(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    values = sorted({r.settings["relabel"] for r in board.selection.variations if r.preset and "relabel" in r.settings})
    if rows := _ablation(board, "relabel", values):
        yield Table("Alignment by relabelling", board.note, [*LEVELS[:2], "algorithm", *values], rows)


def parts(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    for name, settings in board.layout.parts.items():
        changes = [board.selection.overrides | change for change in ({}, *({key: False} for key in settings))]
        runs = [record for record in board.selection.variations if record.algorithm == name]
        columns = [_alignments([record for record in runs if record.overrides == change]) for change in changes]
        tasks = sorted({key for column in columns[1:] for key in column})
        rows: list[Row] = [[*key[:2], *mark_best([column.get(key, Figure()) for column in columns])] for key in tasks]
        if rows:
            header = [*LEVELS[:2], name, *(f"no {key}" for key in settings)]
            yield Table(f"Alignment without each part of {name}", board.note, header, rows)


def changes(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    """Whole datasets that were run with changed settings, against the same seeds without the change."""
    usual, chosen = board.selection.records, set(map(id, board.selection.records))
    rows: list[Row] = []
    changed: dict[tuple[str, str, str], list[Record]] = {}
    for record in board.selection.variations:
        if record.preset and id(record) not in chosen:
            change = " ".join(assignments(record.overrides))
            changed.setdefault((record.algorithm, record.dataset, change), []).append(record)
    for (algorithm, dataset, change), records in sorted(changed.items()):
        seeds = {record.seed for record in records}
        same = [r for r in usual if (r.algorithm, r.dataset) == (algorithm, dataset) and r.seed in seeds]
        after, before = _dataset_means(records), _dataset_means(same)
        if after and before:
            figures = [
                figure
                for a, b in zip(after, before, strict=True)
                for figure in (Figure(a), Figure(a - b, style="+.1f"))
            ]
            rows.append([dataset, algorithm, change, str(len(seeds)), *figures])
    if rows:
        header = ["dataset", "algorithm", "setting", "seeds", "alignment", "gain", "normalized return"]
        header.append("gain in return")
        note = f"A gain is over the same seeds without that change. Preset: {board.selection.setup}."
        yield Table("Scores with changed settings", note, header, rows)


def _dataset_means(records: list[Record]) -> list[float]:
    """Of both metrics; empty unless every criterion on the card has run."""
    by_criterion = [[r for r in records if r.criterion == name] for name in records[0].card_criteria] if records else []
    if not by_criterion or not all(by_criterion):
        return []
    scores = Record.mean_alignment, Record.mean_return
    return [round(fmean(fmean(map(score, seeds)) for seeds in by_criterion), 9) for score in scores]


def _ablation(board: Board, setting: str, values: Sequence[str]) -> list[Row]:
    """A row for each task and algorithm that was run with more than one value of the setting."""
    fixed = {key: value for key, value in board.selection.overrides.items() if key != setting}
    cells: dict[tuple[str, ...], dict[str, Figure]] = {}
    for value in values:
        # Keyed, because a value can be reached both by default and by `--set`.
        records = {
            (record.dataset, record.criterion, record.algorithm, record.seed): record
            for record in board.selection.variations
            if record.preset and record.settings.get(setting) == value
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
