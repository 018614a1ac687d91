"""The plots of records."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from stylebench.errors import StylebenchError
from stylebench.report.board import Board, place_title
from stylebench.report.canvas import MOST_PANELS, colour, grid, text
from stylebench.report.imitation import SCORES, Runs, by_task
from stylebench.report.table import shown

_MARKERS = "osD^vP*X"


def tradeoff(board: Board, places: Sequence[tuple[str, str, str]] = ()) -> Figure:
    """Style against return. A shaded area is a family's hypervolume."""
    places = places or board.summary_places()[:MOST_PANELS]
    figure, panels = grid(len(places), columns=3, size=(4, 4.3))
    groups: dict[str, Sequence[str]] = dict(board.families)
    groups |= {
        shown(board.heading(a)): (a,) for a in board.algorithms if not any(a in family for family in groups.values())
    }
    for panel, place in zip(panels, places, strict=False):
        for index, (name, members) in enumerate(groups.items()):
            for paper in board.sources(place):
                points = np.array([board.point(place, member, paper) for member in members])
                points = points[~np.isnan(points).any(axis=1)]
                if len(points):
                    style = {"color": colour(index), "marker": _MARKERS[index % len(_MARKERS)], "linestyle": ""}
                    label = f"{name} (paper's)" if paper else name
                    panel.plot(
                        *points.T, label=text(label), fillstyle="none" if paper else "full", clip_on=False, **style
                    )
                if len(points) > 1:
                    _draw_front(panel, points, colour(index), paper)
        panel.set(title=text(place_title(place)), xlabel="alignment", ylabel="normalized return", xlim=(0, 100))
        panel.set_ylim(min(0, panel.get_ylim()[0]), max(100, panel.get_ylim()[1]))
    lines = {line.get_label(): line for panel in panels for line in panel.lines if line.get_marker() != "None"}
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=2 * min(len(places), 3), frameon=False)
    return figure


def _draw_front(panel: Any, points: np.ndarray, shade: Any, paper: bool) -> None:
    x, y = points[np.argsort(-points[:, 0])].T
    steps = np.repeat([*x, 0], 2)[:-1], np.repeat([0, *np.maximum.accumulate(y)], 2)[1:]
    panel.plot(*steps, color=shade, linewidth=1, linestyle=":" if paper else "-")
    if not paper:
        panel.fill_between(*steps, color=shade, alpha=0.1, linewidth=0)


def after_change(board: Board) -> Figure:
    """A panel for each dataset and criterion, with the mean over labels and seeds."""
    curves: dict[str, dict[str, list[list[float]]]] = {}
    for record in board.selection.records:
        for result in record.labels:
            if result.after_change:
                curves.setdefault(record.task, {}).setdefault(record.algorithm, []).append(result.after_change)
    if not curves:
        raise StylebenchError("no prompt changes in these records. Run `stylebench evaluate --protocol switch`.")
    figure, panels = grid(min(len(curves), MOST_PANELS), columns=3, size=(4.8, 3.4))
    for panel, (task, by_algorithm) in zip(panels, curves.items(), strict=False):
        for index, algorithm in enumerate(board.algorithms):
            if algorithm in by_algorithm:
                mean = pd.DataFrame(by_algorithm[algorithm]).mean().to_numpy()
                panel.plot(mean, color=colour(index), label=text(shown(board.heading(algorithm))), clip_on=False)
        panel.set(title=text(task), xlabel="steps since the prompt changed", ylabel="alignment", ylim=(0, 100))
        panel.legend(frameon=False, fontsize=8)
    return figure


def learning_curves(records: Runs) -> Figure:
    """A row for each task: its return and its alignment as it learns, and DPO's gap against its return."""
    if not (tasks := list(by_task(records))):
        raise StylebenchError("these results hold no record of `stylebench imitate`.")
    figure, panels = grid(3 * len(tasks), columns=3, size=(4.6, 3.4), layout=None)  # fitting them would take seconds
    margin = 0.5 / figure.get_figheight()
    figure.subplots_adjust(left=0.06, right=0.99, bottom=margin, top=1 - margin, wspace=0.25, hspace=0.35)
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
            panel.locator_params(nbins=5)
    return figure
