"""What all plots share. They use no pyplot, so they need no display and change no global state."""

import io
import math
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure

from stylebench.errors import StylebenchError
from stylebench.files import write_bytes
from stylebench.progress import notice

MOST_PANELS = 48
SUFFIXES = (".png", ".svg", ".pdf")


def grid(count: int, columns: int, size: tuple[float, float], layout: Any = "constrained") -> tuple[Figure, list[Any]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((size[0] * columns, size[1] * rows + 0.4), layout=layout)
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    for unused in panels[count:]:
        unused.remove()
    return figure, panels[:count]


def first_panels(subjects: list[Any]) -> list[Any]:
    if not subjects:
        raise StylebenchError("these records hold nothing to draw.")
    if len(subjects) > MOST_PANELS:
        notice(f"Only {MOST_PANELS} of the {len(subjects)} panels are drawn.")
    return subjects[:MOST_PANELS]


def name_the_left_out(algorithms: Iterable[str], drawn: Collection[str], reason: str) -> None:
    left_out = [name for name in algorithms if name not in drawn]
    if left_out:
        notice(f"The plot leaves out {', '.join(left_out)}: {reason}.")


def legend_below(figure: Figure, panels: list[Any]) -> None:
    """One for all the panels, where it covers none of them."""
    keys = {line.get_label(): line for panel in panels for line in panel.lines}
    keys = {label: line for label, line in keys.items() if not label.startswith("_child")}  # matplotlib's for none
    columns = 2 * min(len(panels), 3)
    figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(keys) / columns))
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=columns, frameon=False, fontsize=8)


def colour(index: int) -> Any:
    return colormaps["tab10"](index % 10)


def text(text: str) -> str:
    return text.replace("$", r"\$")  # or matplotlib reads it as mathematics


def check_suffix(path: Path) -> Path:
    if path.suffix.lower() not in SUFFIXES:
        raise StylebenchError(f"cannot tell the format of {path}. End it with {', '.join(SUFFIXES)}.")
    return path


def save(figure: Figure, path: Path) -> None:
    content = io.BytesIO()
    figure.savefig(content, format=check_suffix(path).suffix[1:].lower(), dpi=110)
    write_bytes(path, content.getvalue())
