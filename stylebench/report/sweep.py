"""The table that compares one method's runs under different settings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from stylebench.assignments import assignments
from stylebench.report.board import Board
from stylebench.report.scores import METRICS, SUCCESS
from stylebench.report.selection import allows
from stylebench.report.table import Figure, Row, Table, mark_best
from stylebench.results.records import Record


def sweep(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    """A row for each point, with the best of each method's points marked."""
    selection, points = board.selection, dict[str, list[Record]]()
    runs = [record for record in selection.variations if record.preset and allows(record, selection.overrides)]
    for record in sorted(runs, key=lambda record: [_order(*change) for change in sorted(record.overrides.items())]):
        points.setdefault(" ".join(assignments(record.overrides)) or "(the usual)", []).append(record)
    if not points:
        return
    boards = {name: Board(replace(selection, records=some), board.intervals) for name, some in points.items()}
    whole = Board(replace(selection, records=runs))
    metrics = [*METRICS, SUCCESS] if whole.has_goal else METRICS
    rows: list[Row] = []
    for place in chain.from_iterable(map(whole.places, levels)):
        for algorithm in whole.algorithms:
            ran = {name: each for name, each in boards.items() if each.seeds(place, algorithm)}
            scores = [mark_best([each.figure(place, algorithm, metric) for each in ran.values()]) for metric in metrics]
            for (name, each), *figures in zip(ran.items(), *scores, strict=True):
                where = place[0], " ".join(filter(None, place[1:])), whole.heading(algorithm, place[0]), name
                rows.append([*where, Figure(each.seeds(place, algorithm), style=".0f"), *figures])
    note = f"Preset: {selection.preset}. Protocol: {selection.protocol}. --set picks one point for the other tables."
    header = ["dataset", "criterion", "algorithm", "settings", "seeds", *(name.replace("_", " ") for name in metrics)]
    if rows:
        yield Table("Sweep", note, header, rows, tasks=list(whole.by_task))


def _order(key: str, value: object) -> tuple[str, float, str]:
    return (key, value, "") if isinstance(value, int | float) else (key, 0, str(value))
