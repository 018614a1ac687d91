"""The plots of datasets and of demonstrations."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from stylebench.criteria.criterion import Criterion
from stylebench.data.dataset import Dataset, labels_of
from stylebench.errors import StylebenchError
from stylebench.protocols.divergence import Densities
from stylebench.report.canvas import colour, grid, text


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


def densities(both: Densities) -> Figure:
    figure, panels = grid(2, columns=2, size=(4, 4))
    for panel, title, density in zip(panels, ("demonstrations", "policy"), both, strict=True):
        panel.imshow(density, origin="lower", cmap="Blues", vmin=0)
        panel.set(title=title, xticks=[], yticks=[])
    figure.suptitle(f"(s, s') on a UMAP of the demonstrations: KL {both.kl:.2f}")
    return figure
