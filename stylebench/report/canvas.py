"""What all plots share. They use no pyplot, so they need no display and change no global state."""

import math
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure

MOST_PANELS = 48


def grid(count: int, columns: int, size: tuple[float, float], shared: bool = False) -> tuple[Figure, list[Any]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((size[0] * columns, size[1] * rows + 0.4), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, sharex=shared, sharey=shared).flat)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    for unused in panels[count:]:
        unused.remove()
    return figure, panels[:count]


def colour(index: int) -> Any:
    return colormaps["tab10"](index % 10)


def text(text: str) -> str:
    return text.replace("$", r"\$")  # or matplotlib reads it as mathematics
