"""The plots of datasets, and of offline results and policies."""

import io
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from stylebench.criteria.criterion import Criterion
from stylebench.data.dataset import Dataset, labels_of
from stylebench.envs.rollout import prompted_episodes
from stylebench.errors import StylebenchError
from stylebench.files import write_bytes
from stylebench.methods.policy import Policy
from stylebench.report.board import Board, place_title
from stylebench.report.canvas import MOST_PANELS, colour, grid, text
from stylebench.report.revisions import MARK
from stylebench.report.table import shown

SUFFIXES = (".png", ".svg", ".pdf")
_MARKERS = "osD^vP*X"


def check_suffix(path: Path) -> Path:
    if path.suffix.lower() not in SUFFIXES:
        raise StylebenchError(f"cannot tell the format of {path}. End it with {', '.join(SUFFIXES)}.")
    return path


def encode(figure: Figure, format: str = "png") -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=format, dpi=110)
    return content.getvalue()


def save(figure: Figure, path: Path) -> None:
    write_bytes(path, encode(figure, check_suffix(path).suffix[1:].lower()))


def tradeoff(board: Board, places: Sequence[tuple[str, str, str]] = ()) -> Figure:
    """Style against return. A shaded area is a family's hypervolume."""
    places = places or board.summary_places()[:MOST_PANELS]
    figure, panels = grid(len(places), columns=3, size=(4, 4.3))
    groups: dict[str, Sequence[str]] = {
        name.removesuffix(MARK) + MARK * (not board.earlier.isdisjoint(members)): members
        for name, members in board.families.items()
    }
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


def label_histograms(dataset: Dataset, criteria: Sequence[Criterion]) -> Figure:
    figure, panels = grid(len(criteria), columns=3, size=(4, 3))
    for panel, criterion in zip(panels, criteria, strict=False):
        count = len(criterion.labels)
        shares = 100 * np.bincount(labels_of(dataset, criterion), minlength=count) / len(dataset)
        colours = [colour(label) if label in criterion.prompts else "0.7" for label in range(count)]
        panel.bar_label(panel.barh(list(map(text, criterion.labels)), shares, color=colours), fmt="%.1f", padding=2)
        panel.set(title=text(criterion.name), xlabel="% of steps", xlim=(0, 1.15 * shares.max()))
        panel.invert_yaxis()
    figure.suptitle(dataset.name)
    return figure


def trajectories(dataset: Dataset, criteria: Sequence[Criterion], episodes: int) -> Figure:
    """Episodes on the card's plane, each step in the colour of its label."""
    plane = dataset.metadata.card.plane
    if plane is None:
        raise StylebenchError(f"{dataset.name} has no plane to draw paths on. Try `stylebench render`.")
    figure, panels = grid(len(criteria), columns=3, size=(5.4, 4))
    paths = [episode.observations[:, plane] for episode in islice(dataset.episodes(), episodes)]
    steps = np.concatenate([np.stack([path[:-1], path[1:]], axis=1) for path in paths])
    for panel, criterion in zip(panels, criteria, strict=False):
        colours = [colour(label) for label in range(len(criterion.labels))]
        shades = np.array(colours)[labels_of(dataset, criterion)[: len(steps)]]
        panel.add_collection(LineCollection(list(steps), colors=shades, linewidths=0.5, rasterized=True))
        panel.set(title=text(criterion.name), aspect="equal")
        panel.autoscale()
        keys = [Line2D([], [], color=shade) for shade in colours]
        panel.legend(keys, map(text, criterion.labels), loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.suptitle(dataset.name)
    return figure


def rollouts(policy: Policy, episodes: int = 3) -> Figure:
    """A panel for each prompt: paths where the dataset has a plane, and otherwise the return so far."""
    card = policy.card
    runs = prompted_episodes(policy, EnvSpec.from_json(card.env_spec), card.prompts[:MOST_PANELS], card.seed, episodes)
    figure, panels = grid(len(runs), columns=4, size=(2.8, 2.9), shared=True)
    for panel, (label, run) in zip(panels, runs.items(), strict=False):
        for trajectory in run:
            if card.plane:
                path = trajectory.observations[:, card.plane]
                panel.plot(*path.T, color=colour(label), linewidth=0.6, alpha=0.8)
                panel.plot(*path[0], "ko", markersize=3)
            else:
                panel.plot(trajectory.rewards.cumsum(), color=colour(label))
        axes = {"aspect": "equal"} if card.plane else {"xlabel": "step", "ylabel": "return so far"}
        panel.set(title=text(card.labels[label]), **axes)
    figure.suptitle(text(f"{card.algorithm} on {card.dataset}, prompted by {card.criterion}"))
    return figure
