"""The scores of one selection, in the order that tables show them, with the paper's at hand."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from stylebench.data.suites import Suite
from stylebench.errors import StylebenchError
from stylebench.report import statistics
from stylebench.report.scores import ALL, KEYS, METRICS, aggregate, learned_judges, paper_scores
from stylebench.report.selection import Selection
from stylebench.report.table import Figure, Name, Row, figures_of, mark_best
from stylebench.results.records import Record
from stylebench.results.run import FIRST_TUNING_SEED, HOLD

LEVELS = ("dataset", "criterion", "label")

Place = tuple[str, str, str]  # dataset, criterion and label
TaskName = tuple[str, str]  # dataset and criterion
Where = TypeVar("Where", Place, TaskName)
SPREAD = "± is each label's std across seeds, averaged over labels; the mean beside it can vary far less."
BRACKETS = "Brackets are 95% bootstrap intervals, which run narrow with few seeds."
PAPER_MARK = " (paper's)"
OTHER_DATASETS = "other datasets"


class Board:
    def __init__(
        self, selection: Selection, intervals: bool = False, with_paper: bool = False, against: str | None = None
    ) -> None:
        self.selection, self.intervals, self.against = selection, intervals, against
        if with_paper and selection.protocol != HOLD:
            raise StylebenchError(f"the paper has figures only under {HOLD}. Leave out --paper or --protocol.")
        self.with_paper = with_paper
        self.external = {record.algorithm for record in selection.records if record.external}
        self.layout: Suite = selection.choice.suites[0]
        self.references = [name for suite in selection.choice.suites for name in suite.references]
        present = {record.algorithm for record in selection.records}
        others = sorted(present, key=lambda name: (name in self.references, name in self.external, name))
        order = dict.fromkeys([*selection.choice.algorithm, *self.layout.algorithms, *others])
        self.algorithms = [name for name in order if name in present]

    @cached_property
    def scores(self) -> pd.DataFrame:
        return aggregate(self.selection.records, self.intervals)

    @cached_property
    def whole(self) -> "Board":
        """With every member of its families, so that a filter changes no figure that needs them."""
        selection = self.selection
        if not selection.relatives:
            return self
        records = [*selection.records, *selection.relatives]
        return Board(replace(selection, records=records, relatives=()), with_paper=self.with_paper)

    @cached_property
    def by_task(self) -> dict[TaskName, list[Record]]:
        """In the order of the datasets' names, and then of their cards."""

        def order(record: Record) -> tuple[str, int, str]:
            return record.dataset, [*record.card_criteria, record.criterion].index(record.criterion), record.criterion

        records: dict[TaskName, list[Record]] = {}
        for record in sorted(self.selection.records, key=order):
            records.setdefault((record.dataset, record.criterion), []).append(record)
        return records

    @cached_property
    def families(self) -> dict[str, tuple[str, ...]]:
        """Each one's members, of which the first is the one that the others are measured against."""
        declared = self.selection.choice.families
        families = {name: members for name, members in declared.items() if set(self.algorithms) & set(members)}
        records = [*self.selection.records, *self.selection.relatives]
        ours = {*declared, *(record.family for record in records if not record.external)}
        for external, family, algorithm in sorted({(r.external, r.family, r.algorithm) for r in records if r.family}):
            name = f"{family} (external)" if external and family in ours else family
            families[name] = tuple(dict.fromkeys([*families.get(name, ()), algorithm]))
        return families

    def columns(self, table: str) -> list[str]:
        """Those that the suite gives this table, and then the algorithms that it does not list."""
        if self.selection.choice.algorithm or table not in self.layout.columns:
            return self.algorithms
        listed = [name for name in self.layout.columns[table] if name in self.algorithms]
        others = [name for name in self.algorithms if name not in self.layout.algorithms]
        columns = listed + [name for name in others if table == "alignment" or name not in self.references]
        return self.algorithms if table == "alignment" and not columns else columns

    def heading(self, algorithm: str, *datasets: str) -> Name:
        """It says what the algorithm sees on those datasets, or without any, on all."""
        name = Name(f"{algorithm} (external)" if algorithm in self.external else algorithm)
        name.algorithm = algorithm
        seen = (word for own, dataset, word in self._sees if own == algorithm and (dataset in datasets or not datasets))
        name.sees = sorted(set(seen))
        return name

    @cached_property
    def _sees(self) -> set[tuple[str, str, str]]:
        return {(record.algorithm, record.dataset, word) for record in self.selection.records for word in record.sees}

    @cached_property
    def tasks(self) -> list[TaskName]:
        """What methods are compared on: those on a dataset's card or a suite's, unless criteria were named."""
        choice = self.selection.choice
        usual = [
            task
            for task, records in self.by_task.items()
            if records[0].criterion in records[0].card_criteria or (not choice.dataset and choice.suites_naming(*task))
        ]
        return list(self.by_task) if choice.names_criteria or not usual else usual

    @cached_property
    def has_goal(self) -> bool:
        return any(record.labels[0].arrived for record in self.selection.records)

    def by_suite(self, places: list[Where]) -> dict[str, list[Where]]:
        """What one mean may span, by the name of its suite. Datasets that a user names stay together."""
        choice = self.selection.choice
        if choice.suite or choice.dataset:
            return {choice.suite.name if choice.suite else "": places}
        suites, left = {}, set(places)
        for suite in choice.suites:
            own = [place for place in places if suite.holds(*place[:2])]
            own = [place for place in own if suite in (choice.suites_naming(*place[:2]) or [suite])]
            if left.intersection(own):
                suites[suite.name] = own
                left.difference_update(own)
        if left:
            suites[OTHER_DATASETS if suites else ""] = [place for place in places if place in left]
        return suites

    def endings(self, places: list[Where]) -> dict[str, list[Where]]:
        """The same, by the words that end a title. The first needs none."""
        suites = enumerate(self.by_suite(places).items())
        return {f" on {name}" if index else "": own for index, (name, own) in suites}

    def scored(self, level: str) -> list[Place]:
        """The places of a level where any algorithm has a score."""
        return [place for place in self.places(level) if any(self.seeds(place, name) for name in self.algorithms)]

    def summary_places(self) -> list[Place]:
        """Each dataset that has a score; for the others, their criteria."""
        whole = self.scored("dataset")
        return whole + [place for place in self.places("criterion") if (place[0], ALL, "") not in whole]

    def hypervolume(self, family: str, points: Callable[[str], tuple[float, float]]) -> float:
        """`points` gives each member's. One point alone makes no front."""
        members = self.families[family]
        return statistics.hypervolume(map(points, members)) if len(members) > 1 else math.nan

    def places(self, level: str) -> list[Place]:
        """The rows of a table: in the order of the cards, and then of the labels."""
        if level == "dataset":
            return [(dataset, ALL, "") for dataset in dict.fromkeys(task[0] for task in self.by_task)]
        if level == "criterion":
            return [(*task, "") for task in self.by_task]
        return [(*task, result.name) for task, records in self.by_task.items() for result in records[0].labels]

    def sources(self, place: Place) -> list[bool]:
        """Ours (False), and then the paper's (True) if it was asked for and has this row."""
        return [False, True] if self.with_paper and (*place, "bc", METRICS[0]) in self._rows[True] else [False]

    def figure(self, place: Place, algorithm: str, metric: str, paper: bool = False) -> Figure:
        row = self._rows[paper].get((*place, algorithm, metric))
        if row is None:
            return Figure()
        if self.intervals and not paper and not math.isnan(row.low):
            return Figure(row.mean, interval=(row.low, row.high))
        return Figure(row.mean, row.std if row.seeds > 1 else None)

    def seeds(self, place: Place, algorithm: str) -> int:
        row = self._rows[False].get((*place, algorithm, METRICS[0]))
        return row.seeds if row else 0

    def ranked(self, place: Place, algorithms: Sequence[str], metric: str, paper: bool = False) -> list[Figure]:
        """With the best marked. References don't compete."""
        figures = {name: self.figure(place, name, metric, paper) for name in algorithms}
        methods = [name for name in algorithms if name not in self.references]
        figures.update(zip(methods, mark_best([figures[name] for name in methods]), strict=True))
        return list(figures.values())

    def point(self, place: Place, algorithm: str, paper: bool = False) -> tuple[float, float]:
        alignment, normalized_return = (self.figure(place, algorithm, metric, paper).mean for metric in METRICS)
        return alignment, normalized_return

    def records_of(self, algorithms: Sequence[str], tasks: Iterable[TaskName] | None = None) -> list[Record]:
        chosen = self.by_task if tasks is None else tasks
        return [record for task in chosen for record in self.by_task[task] if record.algorithm in algorithms]

    def describe(self, rows: Sequence[Row], records: Sequence[Record] | None = None) -> str:
        """The notes that apply to these rows, and to the records behind them."""
        selection, figures = self.selection, figures_of(rows)
        records = selection.records if records is None else records
        seeds = Counter((r.dataset, r.criterion, r.algorithm, r.protocol, str(r.overrides)) for r in records).values()
        episodes = _span(len(record.labels[0].steps) for record in records)
        parts = [f"Preset: {selection.setup}. Seeds: {_span(seeds)}. Episodes for each label: {episodes}."]
        if selection.protocol != HOLD:
            parts.append(f"Protocol: {selection.protocol}.")
        tuned = {record.algorithm for record in records if record.seed >= FIRST_TUNING_SEED}
        if tuned:
            everyone = tuned == {record.algorithm for record in records}
            parts.append(f"{'These' if everyone else 'Those of ' + ', '.join(sorted(tuned))} are tuning seeds.")
        if any(figure.interval for figure in figures):
            parts.append(BRACKETS)
        if any(figure.std is not None for figure in figures):
            parts.append(SPREAD)
        if max(seeds) > min(seeds) == 1:
            parts.append("A score that stands alone has one seed.")
        if any(str(cell).endswith(PAPER_MARK) for row in rows for cell in row[:3] if isinstance(cell, str)):
            parts.append("Rows marked so are the SCIQL paper's figures, on its own data and budget.")
        copies = {(record.dataset, record.dataset_hash) for record in records}
        if len(copies) > len(dict(copies)):
            parts.append("Records come from different copies of a dataset.")
        return " ".join(filter(None, [*parts, learned_judges(records)]))

    @cached_property
    def note(self) -> str:
        """Of its scores as a whole."""
        places = self.places("criterion")
        return self.describe([[self.figure(place, name, METRICS[0]) for name in self.algorithms] for place in places])

    def scope(self, tasks: Sequence[TaskName]) -> str:
        """What a table is about, for its caption."""
        suites = [name for name in self.by_suite(list(tasks)) if tasks and name not in ("", OTHER_DATASETS)]
        if tasks and not suites:  # as where a user names the datasets
            suites = [suite.name for suite in self.selection.choice.suites if all(suite.holds(*task) for task in tasks)]
        named = {"Suite": suites, "Datasets": [task[0] for task in tasks], "Criteria": [task[1] for task in tasks]}
        return " ".join(f"{kind}: {', '.join(dict.fromkeys(names))}." for kind, names in named.items() if names)

    def frame(self, labels: bool = False) -> pd.DataFrame:
        """The columns of the paper's results file, then `seeds` and `preset`."""
        setups = {record.algorithm: self._setup(record) for record in self.selection.records}
        frame = self.scores.assign(preset=self.scores["algorithm"].map(setups))
        if self.with_paper:
            paper = paper_scores().merge(frame[KEYS])
            frame = pd.concat([frame, paper.assign(algorithm=paper["algorithm"] + PAPER_MARK, preset="published")])
        keys = KEYS if labels else [key for key in KEYS if key != "label"]
        columns = [*keys, "mean", "std", "seeds", "preset", *(["low", "high"] if self.intervals else [])]
        frame = frame if labels else frame[frame["label"] == ""]
        return frame.sort_values(keys, ignore_index=True)[columns]

    def _setup(self, record: Record) -> str:
        if not record.preset:
            return "external"
        return f"{self.selection.setup} external" if record.external else self.selection.setup

    @cached_property
    def _rows(self) -> dict[bool, dict[tuple[str, ...], Any]]:
        """Ours, and the paper's."""
        return {False: _by_keys(self.scores), True: _by_keys(paper_scores()) if self.with_paper else {}}


def _by_keys(scores: pd.DataFrame) -> dict[tuple[str, ...], Any]:
    keys = zip(*(scores[key].tolist() for key in KEYS), strict=True)
    return dict(zip(keys, scores.drop(columns=KEYS).itertuples(), strict=True))


def _span(counts: Iterable[int]) -> str:
    ordered = sorted(set(counts))
    return str(ordered[0]) if len(ordered) == 1 else f"{ordered[0]} to {ordered[-1]}"


def marked(name: str, paper: bool) -> str:
    return name + PAPER_MARK if paper else name


def place_title(place: Place) -> str:
    return place[0] if place[1] == ALL else f"{place[0]}, {place[1]}"
