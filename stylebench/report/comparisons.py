"""The tables that compare methods over many tasks. Their figures come with intervals."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from statistics import fmean

import numpy as np

from stylebench.errors import StylebenchError, unknown
from stylebench.report import statistics
from stylebench.report.board import LEVELS, Board, TaskName
from stylebench.report.scores import SUCCESS
from stylebench.report.table import MISSING, Figure, Row, Section, Table
from stylebench.results.records import Record

Runs = dict[str, dict[TaskName, np.ndarray]]  # by algorithm and task, a score for each seed
COST = "training (s)", "device"


def ranking(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    yield Ranker(board).table(board.tasks)


class Ranker:
    """Ranks a board's algorithms on any of its tasks."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._style = runs_of(board.whole.selection.records, Record.ranked_alignment)
        self._earned = runs_of(board.whole.selection.records, Record.mean_return)
        self._success = runs_of((r for r in board.selection.records if r.labels[0].arrived), Record.mean_success)
        self._robust = _robustness(board.selection.every_protocol)

    def table(self, tasks: list[TaskName]) -> Table:
        board = self._board
        sections = [each for suite, own in board.by_suite(tasks).items() for each in self._sections(suite, own)]
        rows = [row for section in sections for row in section.rows]
        records = board.records_of(board.algorithms, tasks)
        notes = ["Methods are ranked by alignment."]
        if len({row[-1] for row in rows if row[0] != MISSING}) > 1:
            notes.append("A rank is among those that cover the same tasks.")
        if any(row[0] == MISSING for row in rows):
            notes.append("Floors and ceilings are not ranked.")
        if len(dict(tasks)) > 1:
            notes.append("Scores are means over datasets.")
        training = "Training is the mean for one task and seed, with shared stages counted in full, and compares only "
        training += "on one device."
        if any(r.preset and r.training_seconds is None and r.algorithm not in board.references for r in records):
            training += " It includes the rollouts, where a record does not time them apart."
        scores = ["alignment", "normalized return", "hypervolume", "robustness"]
        if board.has_goal:
            scores.append(SUCCESS)
        if any(record.labels[0].arrived for record in records):
            notes.append("An episode that never reaches its goal counts as not aligned.")
        return Table(
            "Ranking",
            " ".join([*notes, board.describe(rows, records)]),
            ["rank", "algorithm", *scores, *COST, "tasks"],
            rows,
            sections,
            about={"hypervolume": "Hypervolume is the family's.", COST[0]: training},
            unprinted=COST[1:],
            tasks=tasks,
        )

    def _sections(self, suite: str, tasks: list[TaskName]) -> Iterator[Section]:
        """The widest groups of algorithms that cover the same tasks come first, and references last."""
        groups: dict[tuple[bool, tuple[TaskName, ...]], list[str]] = {}
        for name in self._board.algorithms:
            if covered := tuple(task for task in tasks if task in self._style[name]):
                groups.setdefault((name in self._board.references, covered), []).append(name)
        for index, (is_reference, covered) in enumerate(sorted(groups, key=lambda key: (key[0], -len(key[1])))):
            coverage = _coverage(tasks, list(covered))
            heading = "" if index else suite
            if not is_reference and len(covered) < len(tasks):
                heading = f"{suite or 'These datasets'}, on only {coverage}"
            rows = self._rows(groups[is_reference, covered], list(covered), is_reference)
            yield Section(suite, heading, [[*row, coverage] for row in rows])

    def _rows(self, names: list[str], tasks: list[TaskName], is_reference: bool) -> Iterator[Row]:
        board = self._board
        alignments = {name: mean_over(self._style, tasks, name) for name in names}
        means = {name: round(figure.mean, 9) for name, figure in alignments.items()}
        for name in sorted(names, key=lambda name: -means[name]):
            rank = MISSING if is_reference else str(1 + sum(mean > means[name] for mean in means.values()))
            earned, robustness = mean_over(self._earned, tasks, name), mean_over(self._robust, tasks, name)
            scores = alignments[name], earned, self._hypervolume(name, tasks), robustness
            with_goal = [task for task in tasks if task in self._success.get(name, ())]
            success = [mean_over(self._success, with_goal, name) if with_goal else Figure()] if board.has_goal else []
            yield [rank, board.heading(name, *dict(tasks)), *scores, *success, *_cost(board, name, tasks)]

    def _hypervolume(self, name: str, tasks: list[TaskName]) -> Figure:
        def mean(runs: Runs, dataset: str, member: str) -> float:
            own = runs.get(member, {})
            return fmean(fmean(own[task]) if task in own else np.nan for task in tasks if task[0] == dataset)

        def point(dataset: str, member: str) -> tuple[float, float]:
            return mean(self._style, dataset, member), mean(self._earned, dataset, member)

        for family, members in self._board.families.items():
            if name in members:
                areas = (self._board.hypervolume(family, partial(point, dataset)) for dataset in dict(tasks))
                return Figure(fmean(areas), style=".0f")
        return Figure()


def versus(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    if not (against := board.against):
        raise StylebenchError("--table versus needs --against NAME, the algorithm to compare the others with.")
    if against not in board.algorithms:
        raise unknown("algorithm in these records:", against, board.algorithms)
    runs = runs_of(board.selection.records, Record.ranked_alignment)
    rivals = {task for name, own in runs.items() if name != against for task in own}
    if not (tasks := [task for task in board.tasks if task in runs[against] and task in rivals]):
        raise StylebenchError(f"no other algorithm shares a task with {against}. --shipped adds the baselines.")
    for ending, suite in board.endings(tasks).items():
        yield _versus_on(board, runs, against, suite, f"Versus{ending}")


def _versus_on(board: Board, runs: Runs, against: str, tasks: list[TaskName], title: str) -> Table:
    shared = {name: [task for task in tasks if task in runs[name]] for name in board.algorithms}
    others = [name for name in board.algorithms if name != against and shared[name]]

    def difference(name: str, tasks: list[TaskName]) -> Figure:
        strata = [runs[each][task] for each in (name, against) for task in tasks]
        return _weighted(strata, np.concatenate([_weights(tasks), -_weights(tasks)]), "+.1f")

    gaps = {name: {task: difference(name, [task]) for task in shared[name]} for name in others}
    rows: list[Row] = [[*task, *(gaps[name].get(task, Figure()) for name in others)] for task in tasks]
    rows.append(["mean", "", *(difference(name, tasks) if shared[name] == tasks else Figure() for name in others)])
    for outcome in ("wins", "ties", "losses"):
        counts = (list(map(_outcome, gaps[name].values())).count(outcome) for name in others)
        rows.append([outcome, "", *(Figure(count, style=".0f") for count in counts)])
    note = f"Each column's alignment minus that of {against}. A column wins or loses a task only if the interval "
    note += "excludes 0, so one seed can only tie. The mean is over datasets. "
    note += board.describe(rows, board.records_of([against, *others], tasks))
    return Table(title, note, [*LEVELS[:2], *(board.heading(name, *dict(tasks)) for name in others)], rows)


def over_all_pairs(board: Board, levels: Sequence[str]) -> Iterator[Table]:
    for ending, suite in board.endings(board.tasks).items():
        yield _over_pairs(board, suite, f"Alignment over all pairs{ending}")


def _over_pairs(board: Board, tasks: list[TaskName], title: str) -> Table:
    """An algorithm that lacks a pair gets no figure."""
    records = board.records_of(board.algorithms, tasks)
    runs = runs_of(records, Record.ranked_alignment)
    names = [name for name in board.algorithms if name in runs]
    headings = {name: board.heading(name, *dict(tasks)) for name in names}
    strata = {name: [own[task] for task in tasks] for name, own in runs.items() if own.keys() >= set(tasks)}
    rows: list[Row] = []
    for name in names:
        iqm, chances = Figure(), dict.fromkeys(names, Figure())
        if own := strata.get(name):
            bounds = statistics.interval(own, statistics.interquartile_mean)
            iqm = Figure.within(float(statistics.interquartile_mean(own)), bounds)
            chances |= {
                k: Figure(statistics.probability_of_improvement(own, v), style=".2f") for k, v in strata.items()
            }
        rows.append([headings[name], iqm, *chances.values()])
    note = f"Over {len(tasks)} (dataset, criterion) pairs: the interquartile mean, and the probability that "
    note += f"the row's algorithm improves on the column's. {board.describe(rows, records)}"
    return Table(title, note, ["algorithm", "IQM", *headings.values()], rows, tasks=tasks)


def runs_of(records: Iterable[Record], score: Callable[[Record], float]) -> Runs:
    scores: dict[str, dict[TaskName, list[float]]] = {}
    for record in sorted(records, key=lambda record: record.seed):
        scores.setdefault(record.algorithm, {}).setdefault((record.dataset, record.criterion), []).append(score(record))
    return {name: {task: np.array(seeds) for task, seeds in own.items()} for name, own in scores.items()}


def _robustness(records: Sequence[Record]) -> Runs:
    """Of the seeds that have every protocol of the mean."""
    counted: dict[tuple[str, str, str, int], list[Record]] = {}
    for record in records:
        if record.protocol in record.robustness_protocols:
            counted.setdefault((record.algorithm, record.dataset, record.criterion, record.seed), []).append(record)
    means = {id(own[0]): fmean(map(Record.ranked_alignment, own)) for own in counted.values()}
    whole = (own[0] for own in counted.values() if len(own) == len(own[0].robustness_protocols))
    return runs_of(whole, lambda record: means[id(record)])


def _weights(tasks: list[TaskName]) -> np.ndarray:
    """Each dataset counts once, however many criteria it has."""
    datasets = [dataset for dataset, _ in tasks]
    return np.array([1 / datasets.count(dataset) for dataset in datasets]) / len(set(datasets))


def _weighted(strata: list[np.ndarray], weights: np.ndarray, style: str = ".1f") -> Figure:
    mean = float(weights @ [fmean(stratum) for stratum in strata])
    return Figure.within(round(mean, 9), statistics.interval_of_sum(strata, weights), style)


def mean_over(runs: Runs, tasks: list[TaskName], name: str) -> Figure:
    own = runs.get(name, {})
    return _weighted([own[task] for task in tasks], _weights(tasks)) if own.keys() >= set(tasks) else Figure()


def _cost(board: Board, name: str, tasks: list[TaskName]) -> tuple[Figure, str]:
    """Unknown for a policy that was trained elsewhere."""
    own = board.records_of([name], tasks)
    if name in board.references or not all(record.preset for record in own):
        return Figure(), MISSING
    devices = sorted({record.device for record in own})
    seconds = (record.seconds if record.training_seconds is None else record.training_seconds for record in own)
    return Figure(fmean(seconds), style=",.0f"), ", ".join(devices)


def _coverage(every: list[TaskName], tasks: list[TaskName]) -> str:
    if tasks == every:
        return f"all {len(tasks)}"
    whole = [dataset for dataset in dict(tasks) if all(task in tasks for task in every if task[0] == dataset)]
    names = [*whole, *(" ".join(task) for task in tasks if task[0] not in whole)]
    return f"{len(tasks)}: {', '.join(names[:2])}{f' and {len(names) - 2} more' if names[2:] else ''}"


def _outcome(difference: Figure) -> str:
    low, high = np.round(difference.interval or (0, 0), 9)
    return "wins" if low > 0 else "losses" if high < 0 else "ties"
