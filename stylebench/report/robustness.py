"""The table of the protocols."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from statistics import fmean, median

from stylebench.report.board import LEVELS, Board, Place
from stylebench.report.scores import ALL
from stylebench.report.table import Figure, Row, Table
from stylebench.results.records import Record
from stylebench.results.run import HOLD, ROBUSTNESS

ABOUT = {
    "robustness": f"Robustness is the mean over those of {', '.join(ROBUSTNESS)} that the environment supports.",
    "steps to follow": "Steps to follow is the median delay after a change of prompt, under switch.",
}


def robustness(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    """A row for each method that has a score under any protocol but `hold`."""
    selection = board.selection
    others = [record for record in selection.every_protocol if record.protocol != HOLD]
    if not others:
        return
    names = list(dict.fromkeys([HOLD, *ROBUSTNESS, *sorted({record.protocol for record in others})]))
    by_name = {name: [record for record in selection.every_protocol if record.protocol == name] for name in names}
    boards = {name: Board(replace(selection, records=some), board.intervals) for name, some in by_name.items()}
    whole = Board(replace(selection, records=others, protocol=HOLD), board.intervals)
    for level in levels:
        rows: list[Row] = []
        keys = LEVELS[: LEVELS.index(level) + 1]
        for place in whole.places(level):
            # A dataset's mean is over the protocols that all its criteria support.
            behind = _behind(others, place)
            supported = [name for name in ROBUSTNESS if all(name in r.robustness_protocols for r in behind)]
            for algorithm in whole.algorithms:
                figures = {name: each.figure(place, algorithm, "alignment") for name, each in boards.items()}
                if any(boards[name].seeds(place, algorithm) for name in names[1:]):
                    mean = Figure(fmean(figures[name].mean for name in supported)) if supported else Figure()
                    switched = [r for r in behind if (r.algorithm, r.protocol) == (algorithm, "switch")]
                    steps = _steps_to_follow(switched if boards["switch"].seeds(place, algorithm) else [], place[2])
                    rows.append(
                        [*place[: len(keys)], whole.heading(algorithm, place[0]), *figures.values(), mean, steps]
                    )
        if not rows:
            continue
        fixed = [*keys, "algorithm", *ABOUT]
        header = [*keys, "algorithm", *(f"{name} (protocol)" if name in fixed else name for name in names), *ABOUT]
        records = [record for record in selection.every_protocol if record.algorithm in whole.algorithms]
        note = f"Alignment under each protocol. {whole.describe(rows, records)}"
        tasks = whole.tasks if level == "dataset" else list(whole.by_task)
        yield Table(f"Robustness by {level}", note, header, rows, about=ABOUT, tasks=tasks)


def _behind(records: Sequence[Record], place: Place) -> list[Record]:
    wanted = [record for record in records if record.dataset == place[0]]
    return [r for r in wanted if (r.criterion in r.card_criteria if place[1] == ALL else r.criterion == place[1])]


def _steps_to_follow(records: list[Record], label: str) -> Figure:
    """The median over a run's changes, then over seeds, and then over criteria. It is infinite for never."""
    medians: dict[str, list[float]] = {}
    for record in records:
        results = [result for result in record.labels if label in ("", result.name)]
        delays = [steps if steps < len(each.after_change) else inf for each in results for steps in each.follow_steps]
        if delays:
            medians.setdefault(record.criterion, []).append(median(delays))
    return Figure(float(median(map(median, medians.values())))) if medians else Figure()
