"""The plots of records."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import textalloc
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from stylebench.errors import StylebenchError
from stylebench.report.board import Board, marked, place_title
from stylebench.report.canvas import colour, first_panels, grid, legend_below, name_the_left_out, text
from stylebench.report.imitation import SCORES, Runs, by_task
from stylebench.report.scores import METRICS
from stylebench.report.table import shown

_MARKERS = "osD^vP*X"
_DASHES = "-", "--", ":"  # once the colours have run out

Point = tuple[str, float, float]  # a name, its alignment and its return


def tradeoff(board: Board) -> Figure:
    """Style against return. A shaded area is a family's hypervolume, and bars are 95% intervals."""
    places = first_panels(board.summary_places())
    figure, panels = grid(len(places), columns=3, size=(6, 5.6))
    alone = [name for name in board.algorithms if not any(name in members for members in board.families.values())]
    groups = [*board.families.items(), *((shown(board.heading(name)), (name,)) for name in alone)]
    for panel, place in zip(panels, places, strict=True):
        points: list[Point] = []
        for (index, (title, members)), paper in product(enumerate(groups), board.sources(place)):
            style = {"color": colour(index), "marker": _MARKERS[index % len(_MARKERS)]}
            style |= {"label": text(marked(title, paper)), "fillstyle": "none" if paper else "full"}
            for name in members:
                alignment, earned = (board.figure(place, name, metric, paper) for metric in METRICS)
                if np.isfinite([alignment.mean, earned.mean]).all():
                    _draw_point(panel, alignment, earned, style)
                    points.append((marked(name, paper), alignment.mean, earned.mean))
            front = np.array([board.whole.point(place, name, paper) for name in members])
            if len(front) > 1 and np.isfinite(front).all():
                _draw_front(panel, front, colour(index), paper)
        panel.set(title=text(place_title(place)), xlabel="alignment", ylabel="normalized return", xlim=(0, 100))
        panel.set_ylim(min(0, panel.get_ylim()[0]), max(100, panel.get_ylim()[1]))
        _label_points(panel, points)
    legend_below(figure, panels)
    drawn = [name for name in board.algorithms if any(board.seeds(place, name) for place in places)]
    name_the_left_out(board.algorithms, drawn, "no score on all of a dataset's criteria. Choose one with --criterion")
    return figure


def _draw_point(panel: Any, alignment: Any, earned: Any, style: dict[str, Any]) -> None:
    panel.plot(alignment.mean, earned.mean, linestyle="", clip_on=False, **style)
    if alignment.interval and earned.interval:
        panel.plot(alignment.interval, [earned.mean] * 2, color=style["color"], linewidth=0.8)
        panel.plot([alignment.mean] * 2, earned.interval, color=style["color"], linewidth=0.8)


def _label_points(panel: Any, points: list[Point]) -> None:
    """Each where it covers no point and no other label."""
    names, xs, ys = map(list, zip(*points, strict=True))
    options: dict[str, Any] = {"x_scatter": xs, "y_scatter": ys, "margin": 0.004, "min_distance": 0.014}
    options |= {"linecolor": "0.6", "linewidth": 0.4, "max_distance": 0.2, "nbr_candidates": 600}
    textalloc.allocate(panel, xs, ys, list(map(text, names)), textsize=7, **options)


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
    tasks = first_panels(list(curves.items()))
    figure, panels = grid(len(tasks), columns=3, size=(4.8, 3.4))
    for panel, (task, by_algorithm) in zip(panels, tasks, strict=True):
        for index, algorithm in enumerate(board.algorithms):
            if algorithm in by_algorithm:
                mean = pd.DataFrame(by_algorithm[algorithm]).mean().to_numpy()
                style = {"color": colour(index), "linestyle": _DASHES[index // 10 % len(_DASHES)], "clip_on": False}
                panel.plot(mean, label=text(shown(board.heading(algorithm))), **style)
        panel.set(title=text(task), xlabel="steps since the prompt changed", ylabel="alignment", ylim=(0, 100))
    legend_below(figure, panels)
    name_the_left_out(board.algorithms, [name for _, own in tasks for name in own], "no prompt changes in its records")
    return figure


def learning_curves(records: Runs) -> Figure:
    """A row for each task: its return and its alignment as it learns, and DPO's gap against its return."""
    if not (tasks := list(by_task(records))):
        raise StylebenchError("these results hold no record of `stylebench imitate`.")
    figure, panels = grid(3 * len(tasks), columns=3, size=(4.6, 3.4), layout=None)  # fitting them would take seconds
    margin = 0.9 / figure.get_figheight()
    figure.subplots_adjust(left=0.06, right=0.99, bottom=margin, top=1 - margin / 2, wspace=0.25, hspace=0.55)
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
        returns.legend(frameon=False, fontsize=7, loc="upper left", bbox_to_anchor=(0, -0.18), ncols=3)
        alignments.set(xlabel="environment steps", ylabel="alignment", ylim=(0, 100), visible=bool(runs[0].criterion))
        with_gap = any(runs[0].prediction_gap for runs in variants.values())
        gaps.set(xlabel="prediction gap", ylabel="return", xlim=0, visible=with_gap)
        for panel in (returns, alignments):
            panel.xaxis.set_major_formatter(EngFormatter(sep=""))
            panel.locator_params(nbins=5)
    return figure
