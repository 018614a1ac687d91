"""The table and the plots of the state-only track."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby

import matplotlib.figure
import numpy as np
import pandas as pd
from matplotlib.ticker import EngFormatter

from stylebench.errors import StylebenchError
from stylebench.files import shipped
from stylebench.protocols.divergence import Densities
from stylebench.report.canvas import colour, grid, text
from stylebench.report.revisions import MARK, NOTE, is_earlier
from stylebench.report.selection import assignments
from stylebench.report.table import Figure, Row, Table
from stylebench.results.records import ImitationRecord, Scores

Runs = Sequence[ImitationRecord]
SHARE, PAPER_KL = "share of return (%)", "the paper's KL"
# Columns that only a shipped demonstrator fills, with their notes.
FURTHER = {
    SHARE: "The share is of the demonstrations' own return.",
    PAPER_KL: "The last column is the DPO paper's (Liu et al., 2022), with its own demonstrators and budget.",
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
    for task, variants in _by_task(records):
        for runs in variants.values():
            returns, alignments, gaps = ([score(run) for run in runs] for score in SCORES.values())
            counts = Figure(runs[0].curve[-1].steps, style=",.0f"), Figure(len(runs), style=".0f")
            scores = (
                Figure.over(returns, ".1f"),
                Figure.over(alignments, ".1f"),
                Figure.over([r.transition_kl for r in runs], ".2f"),
            )
            rows.append([task, runs[0].algorithm, _setup(runs[0]), *counts, *scores, Figure.over(gaps, ".3f")])
            further.append({SHARE: Figure.over(list(map(_share, runs))), PAPER_KL: _paper_kl(runs[0])})
    held = [name for name in FURTHER if any(not np.isnan(figures[name].mean) for figures in further)]
    rows = [[*row, *map(figures.__getitem__, held)] for row, figures in zip(rows, further, strict=True)]
    note = "These learn online, from states alone, and compare with no offline figure. Returns are raw."
    notes = [
        note,
        "± is the std across seeds.",
        *map(FURTHER.__getitem__, held),
        *[NOTE] * any(map(is_earlier, records)),
    ]
    header = ["demonstrations", "algorithm", "preset", "steps", "seeds", "return", "alignment", "transition KL"]
    return Table("State-only imitation", " ".join(notes), [*header, "prediction gap", *held], rows)


def learning_curves(records: Runs) -> matplotlib.figure.Figure:
    """A row for each task: its return and its alignment as it learns, and DPO's gap against its return."""
    if not (tasks := list(_by_task(records))):
        raise StylebenchError("these results hold no record of `stylebench imitate`.")
    figure, panels = grid(3 * len(tasks), columns=3, size=(4.6, 3.4))
    for row, (task, variants) in enumerate(tasks):
        returns, alignments, gaps = panels[3 * row : 3 * row + 3]
        for index, (name, runs) in enumerate(variants.items()):
            steps = [point.steps for point in runs[0].curve]
            curves = {
                key: np.array([list(map(score, run.curve)) for run in runs], float) for key, score in SCORES.items()
            }
            for panel, curve in ((returns, curves["return"]), (alignments, curves["alignment"])):
                panel.plot(steps, curve.mean(axis=0), color=colour(index), label=text(name))
                panel.fill_between(steps, curve.min(axis=0), curve.max(axis=0), color=colour(index), alpha=0.15, lw=0)
            gaps.plot(curves["prediction gap"].flat, curves["return"].flat, ".", color=colour(index))
        returns.set(title=text(task), xlabel="environment steps", ylabel="return")
        returns.legend(frameon=False, fontsize=7)
        alignments.set(xlabel="environment steps", ylabel="alignment", ylim=(0, 100), visible=bool(runs[0].criterion))
        with_gap = any(runs[0].prediction_gap for runs in variants.values())
        gaps.set(xlabel="prediction gap", ylabel="return", xlim=0, visible=with_gap)
        for panel in (returns, alignments):
            panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


def densities(both: Densities) -> matplotlib.figure.Figure:
    figure, panels = grid(2, columns=2, size=(4, 4))
    for panel, title, density in zip(panels, ("demonstrations", "policy"), both, strict=True):
        panel.imshow(density, origin="lower", cmap="Blues", vmin=0)
        panel.set(title=title, xticks=[], yticks=[])
    figure.suptitle(f"(s, s') on a UMAP of the demonstrations: KL {both.kl:.2f}")
    return figure


def _share(record: ImitationRecord) -> float | None:
    return 100 * float(np.mean(record.returns)) / record.demonstrated_return if record.demonstrated_return else None


def _paper_kl(record: ImitationRecord) -> Figure:
    figure = _paper_kls().get((record.dataset, record.algorithm)) if record.demonstrated_return else None
    return Figure.over([figure], ".2f")


@cache
def _paper_kls() -> pd.Series:
    return pd.read_csv(shipped("leaderboard") / "paper_imitation.csv", index_col=[0, 1])["transition_kl"]


def _by_task(records: Runs) -> Iterator[tuple[str, dict[str, Runs]]]:
    """Each task's seeds by algorithm and setup, with unchanged presets first."""
    ordered = sorted(records, key=lambda r: (r.task, r.preset, sorted(r.overrides), _setup(r), r.algorithm, r.seed))
    for task, runs in groupby(ordered, lambda record: record.task):
        yield task, {name: list(seeds) for name, seeds in groupby(runs, lambda r: f"{r.algorithm} {_setup(r)}")}


def _setup(record: ImitationRecord) -> str:
    return " ".join([record.preset + MARK * is_earlier(record), *assignments(record.overrides)])
