"""The table of the state-only track."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby

import numpy as np
import pandas as pd

from stylebench.assignments import assignments
from stylebench.files import shipped
from stylebench.report.scores import learned_judges
from stylebench.report.table import Figure, Row, Table, figures_of
from stylebench.results.records import ImitationRecord, Scores

Runs = Sequence[ImitationRecord]
TASK = "demonstrations"
SUCCESS, SHARE, PAPER_KL = "success (%)", "share of return (%)", "the paper's KL"
# Columns that only some tasks fill, with their notes.
FURTHER = {
    SUCCESS: "Success is the share of episodes that reached their goal.",
    SHARE: "The share is of the demonstrations' own return.",
    PAPER_KL: "The paper is DPO's (Liu et al., 2022), with its own demonstrators and budget.",
}


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None


SCORES: dict[str, Callable[[Scores], float | None]] = {
    "return": lambda scores: _mean(scores.returns),
    "alignment": lambda scores: _mean(scores.alignments),
    "prediction gap": lambda scores: scores.prediction_gap,
}


def table(records: Runs) -> Table:
    rows: list[Row] = []
    further: list[dict[str, Figure]] = []
    for task, variants in by_task(records):
        for runs in variants.values():
            returns, alignments, gaps = ([score(run) for run in runs] for score in SCORES.values())
            counts = Figure(runs[0].curve[-1].steps, style=",.0f"), Figure(len(runs), style=".0f")
            scores = (
                Figure.over(returns, ".1f"),
                Figure.over(alignments, ".1f"),
                Figure.over([r.transition_kl for r in runs], ".2f"),
            )
            rows.append([task, runs[0].algorithm, _setup(runs[0]), *counts, *scores, Figure.over(gaps, ".3f")])
            success = Figure.over([_mean([100 * arrived for arrived in run.arrived]) for run in runs])
            share = Figure.over(list(map(share_of_return, runs)))
            further.append({SUCCESS: success, SHARE: share, PAPER_KL: _paper_kl(runs[0])})
    held = [name for name in FURTHER if any(not np.isnan(figures[name].mean) for figures in further)]
    rows = [[*row, *map(figures.__getitem__, held)] for row, figures in zip(rows, further, strict=True)]
    note = "These learn online, from states alone, and compare with no offline figure. Returns are raw."
    if any(figure.std is not None for figure in figures_of(rows)):
        note += " ± is the std across seeds."
    if any(record.learned_judge for record in records):
        note += f" {learned_judges(records)}"
    header = [TASK, "algorithm", "preset", "steps", "seeds", "return", "alignment", "transition KL"]
    return Table("State-only imitation", note, [*header, "prediction gap", *held], rows, about=FURTHER)


def share_of_return(record: ImitationRecord) -> float | None:
    return 100 * float(np.mean(record.returns)) / record.demonstrated_return if record.demonstrated_return else None


def _paper_kl(record: ImitationRecord) -> Figure:
    figure = _paper_kls().get((record.dataset, record.algorithm)) if record.demonstrated_return else None
    return Figure.over([figure], ".2f")


@cache
def _paper_kls() -> pd.Series:
    return pd.read_csv(shipped("leaderboard") / "paper_imitation.csv", index_col=[0, 1])["transition_kl"]


def by_task(records: Runs) -> Iterator[tuple[str, dict[str, Runs]]]:
    """Each task's seeds by algorithm and setup, with unchanged presets first."""
    ordered = sorted(records, key=lambda r: (r.task, r.preset, sorted(r.overrides), _setup(r), r.algorithm, r.seed))
    for task, runs in groupby(ordered, lambda record: record.task):
        yield task, {name: list(seeds) for name, seeds in groupby(runs, lambda r: f"{r.algorithm} {_setup(r)}")}


def _setup(record: ImitationRecord) -> str:
    return " ".join([record.preset, *assignments(record.overrides)])
