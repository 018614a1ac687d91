"""What all plots share. They use no pyplot, so they need no display and change no global state."""

import io
import math
from pathlib import Path
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure

from stylebench.errors import StylebenchError
from stylebench.files import write_bytes

MOST_PANELS = 48
SUFFIXES = (".png", ".svg", ".pdf")


def grid(
    count: int, columns: int, size: tuple[float, float], shared: bool = False, layout: Any = "constrained"
) -> tuple[Figure, list[Any]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((size[0] * columns, size[1] * rows + 0.4), layout=layout)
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
