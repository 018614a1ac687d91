"""The plot of what a policy does for each prompt."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from stylebench.criteria.combination import split
from stylebench.criteria.criterion import Criterion
from stylebench.envs.rollout import prompted_episodes
from stylebench.pictures.subject import Subject
from stylebench.progress import notice
from stylebench.report.canvas import colour, first_panels, grid, text
from stylebench.trajectory import Trajectory


def rollouts(subject: Subject, episodes: int = 3) -> Figure:
    """For each prompt: the paths, where the dataset has a plane, and each signal of the criterion with its bins."""
    card, criterion = subject.card, subject.criterion
    if criterion is None:
        notice(f"The dataset's card has no such criterion. Give {card.criterion} with --criterion to see its signal.")
    parts = (criterion.parts or [criterion]) if criterion else []
    paths = 1 if card.plane else 0
    each = max(1, paths + len(parts))  # panels of a prompt
    prompts = first_panels(card.prompts)
    runs = prompted_episodes(subject.policy, subject.spec, prompts, card.seed, episodes, infos=subject.reads_infos)
    columns = min(len(prompts), 4)
    figure, panels = grid(-(-len(prompts) // columns) * columns * each, columns, size=(3.4, 2.7))
    blocks = np.array(panels, object).reshape(-1, each, columns).transpose(0, 2, 1).reshape(-1, each)
    for unused in blocks[len(prompts) :].flat:
        unused.remove()
    for (label, run), own in zip(runs.items(), blocks, strict=False):
        own[0].set_title(text(card.labels[label]))
        if card.plane:
            _draw_paths(own[0], [episode.observations[:, card.plane] for episode in run], colour(label))
        elif not parts:
            _draw_series(own[0], [episode.rewards.cumsum() for episode in run], "return so far", colour(label))
        asked = split(criterion, label) if criterion else {}
        for panel, part in zip(own[paths:], parts, strict=False):
            _draw_signal(panel, part, int(asked.get(part.name, label)), run, colour(label))
    for alike in blocks[: len(prompts)].T:
        _share_limits(alike)
    for own in blocks[: len(prompts)]:
        for panel, part in zip(own[paths:], parts, strict=False):
            _name_bins(panel, part)
    figure.suptitle(text(f"{card.algorithm} on {card.dataset}, prompted by {card.criterion}"))
    return figure


def _draw_paths(panel: Any, paths: list[np.ndarray], shade: Any) -> None:
    for path in paths:
        panel.plot(*path.T, color=shade, linewidth=0.6, alpha=0.8)
        panel.plot(*path[0], "ko", markersize=3)
    panel.set_aspect("equal")


def _draw_series(panel: Any, series: list[np.ndarray], name: str, shade: Any) -> None:
    for values in series:
        panel.plot(values, color=shade, linewidth=0.6, alpha=0.8)
    panel.set(xlabel="step", ylabel=text(name))


def _draw_signal(panel: Any, criterion: Criterion, asked: int, episodes: list[Trajectory], shade: Any) -> None:
    """The bin that was asked for is shaded."""
    series = [criterion.values(each) if criterion.signal else criterion(each) for each in episodes]
    _draw_series(panel, series, criterion.name, shade)
    edges = _edges(criterion)
    for edge in edges:
        panel.axhline(edge, color="0.6", linewidth=0.5)
    ends = np.concatenate([*series, edges])
    margin = 0.15 * (np.ptp(ends) or 1)
    low, high = ends.min() - margin, ends.max() + margin
    far = 1000 * margin  # the end bins are open
    bounds = [low - far, *edges, high + far]
    panel.axhspan(bounds[asked], bounds[asked + 1], color=shade, alpha=0.12, linewidth=0)
    panel.set_ylim(low, high)
    if not criterion.signal:
        panel.set_yticks([])


def _name_bins(panel: Any, criterion: Criterion) -> None:
    low, high = panel.get_ylim()
    bounds = np.array([low, *_edges(criterion), high])
    axis = panel.secondary_yaxis("right")
    axis.set_yticks((bounds[:-1] + bounds[1:]) / 2, map(text, criterion.labels), fontsize=7)
    axis.tick_params(length=0)


def _edges(criterion: Criterion) -> np.ndarray:
    """A function gives the labels' own numbers."""
    return criterion.bin_edges if criterion.signal else np.arange(1, len(criterion.labels)) - 0.5


def _share_limits(panels: Any) -> None:
    xs, ys = [panel.get_xlim() for panel in panels], [panel.get_ylim() for panel in panels]
    for panel in panels:
        panel.set(xlim=(np.min(xs), np.max(xs)), ylim=(np.min(ys), np.max(ys)))
