"""Loss curves of any length, in a bounded number of points."""

from dataclasses import dataclass, field
from typing import Any

MOST_POINTS = 20_000  # of each loss


@dataclass
class Series:
    """Every `stride`th value of one loss, and the last."""

    points: list[Any] = field(default_factory=list)  # (row, step, value)
    stride: int = 1
    count: int = 0  # of the values so far

    def add(self, row: int, step: int, value: float) -> None:
        if self.points and self.points[-1][0] == row:
            self.points[-1] = row, step, value
            return
        if self.points and (self.count - 1) % self.stride:
            self.points.pop()  # which was kept only as the last
        if len(self.points) >= MOST_POINTS:
            del self.points[1::2]
            self.stride *= 2
        self.points.append((row, step, value))
        self.count += 1


class Losses:
    """Calls that follow each other with one step fill one row."""

    def __init__(self, saved: dict[str, Any]) -> None:
        self._series = {name: Series(**fields) for name, fields in saved.items()}
        self._row = max((series.points[-1][0] for series in self._series.values() if series.points), default=0)
        self._step: int | None = None

    def add(self, step: int, numbers: dict[str, float]) -> None:
        if self._step is None:  # a run that starts again repeats what came after its own checkpoint
            for series in self._series.values():
                series.points = [point for point in series.points if point[1] < step]
        if step != self._step:
            self._row, self._step = self._row + 1, step
        for name, value in numbers.items():
            self._series.setdefault(name, Series()).add(self._row, step, value)

    def saved(self) -> dict[str, Any]:
        return {name: vars(series) for name, series in self._series.items()}

    def rows(self) -> list[dict[str, float]]:
        rows: dict[int, dict[str, float]] = {}
        for name, series in self._series.items():
            for row, step, value in series.points:
                rows.setdefault(row, {"step": step})[name] = value
        return [rows[row] for row in sorted(rows)]
