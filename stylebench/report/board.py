"""The scores of one selection, in the order that tables show them, with the paper's at hand."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from stylebench.data.cards import PAPER_DATASETS, shipped_cards
from stylebench.methods.catalogue import PAPER_COLUMNS, REFERENCES
from stylebench.protocols.protocol import HOLD
from stylebench.report import revisions, statistics
from stylebench.report.scores import ALL, KEYS, METRICS, aggregate, paper_scores
from stylebench.report.selection import Selection
from stylebench.report.table import Figure, Name, mark_best
from stylebench.results.records import FORMAT_1_FAMILIES, Record

LEVELS = ("dataset", "criterion", "label")

Place = tuple[str, str, str]  # dataset, criterion and label
Task = tuple[str, str]  # dataset and criterion
Where = TypeVar("Where", Place, Task)
SPREAD = "± is each label's std across seeds, averaged over labels; the mean beside it can vary far less."
BRACKETS = "Brackets are 95% bootstrap intervals, which run narrow with few seeds."


class Board:
    def __init__(
        self, selection: Selection, intervals: bool = False, with_paper: bool = False, against: str | None = None
    ) -> None:
        self.selection, self.intervals, self.against = selection, intervals, against
        self.with_paper = with_paper and selection.protocol == HOLD  # it has no other
        self.scores = aggregate(selection.records, intervals)
        self.external = {record.algorithm for record in selection.records if record.external}
        self.earlier = {record.algorithm for record in selection.records if revisions.is_earlier(record)}
        present = {record.algorithm for record in selection.records}
        others = sorted(present, key=lambda name: (name in REFERENCES, name in self.external, name))
        order = dict.fromkeys([*selection.choice.algorithm, *PAPER_COLUMNS, *others])
        self.algorithms = [name for name in order if name in present]
        self.families = _families(selection.records)

    def heading(self, algorithm: str, *datasets: str) -> Name:
        """It says what the algorithm sees on those datasets, or without any, on all."""
        name = Name(f"{algorithm} (external)" if algorithm in self.external else algorithm)
        name.algorithm, name.earlier = algorithm, algorithm in self.earlier
        seen = (word for own, dataset, word in self._sees if own == algorithm and (dataset in datasets or not datasets))
        name.sees = sorted(set(seen))
        return name

    @cached_property
    def _sees(self) -> set[tuple[str, str, str]]:
        return {(record.algorithm, record.dataset, word) for record in self.selection.records for word in record.seen}

    @cached_property
    def tasks(self) -> list[Task]:
        """What methods are compared on: the pairs that are on a card, unless criteria were named or none is."""
        pairs = [place[:2] for place in self.places("criterion")]
        on_cards = {(r.dataset, r.criterion) for r in self.selection.records if r.criterion in r.card_criteria}
        return pairs if self.selection.choice.criterion or not on_cards else [p for p in pairs if p in on_cards]

    def suites(self, places: list[Where]) -> dict[str, list[Where]]:
        """What one mean may span, by the words that end its title. The first needs none.

        Each environment that we add to the paper's stands apart, so that a method's mean does not depend on whether it
        ran there too. Datasets that a user names stay together.
        """
        added = {name: card.environment for name, card in shipped_cards().items() if name not in PAPER_DATASETS}
        suites: dict[str, list[Where]] = {}
        for place in places:
            suites.setdefault("" if self.selection.choice.dataset else added.get(place[0], ""), []).append(place)
        return {f" on {name}" if index else "": suites[name] for index, name in enumerate(sorted(suites))}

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
        cards = {record.dataset: record.card_criteria for record in self.selection.records}
        if level == "dataset":
            return [(dataset, ALL, "") for dataset in sorted(cards)]
        labels = {(record.dataset, record.criterion): record.labels for record in self.selection.records}
        pairs = sorted(labels, key=lambda pair: (pair[0], [*cards[pair[0]], pair[1]].index(pair[1]), pair[1]))
        if level == "criterion":
            return [(*pair, "") for pair in pairs]
        return [(*pair, result.name) for pair in pairs for result in labels[pair]]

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
        methods = [name for name in algorithms if name not in REFERENCES]
        return list(
            (figures | dict(zip(methods, mark_best([figures[name] for name in methods]), strict=True))).values()
        )

    def point(self, place: Place, algorithm: str, paper: bool = False) -> tuple[float, float]:
        alignment, normalized_return = (self.figure(place, algorithm, metric, paper).mean for metric in METRICS)
        return alignment, normalized_return

    @cached_property
    def note(self) -> str:
        return self.describe(list(self.scores["seeds"]))

    def describe(self, seeds: list[int], intervals: bool = False) -> str:
        selection = self.selection
        episodes = (len(result.steps) for record in selection.records for result in record.labels)
        parts = [f"Preset: {selection.setup}. Seeds: {_span(seeds)}. Episodes for each label: {_span(episodes)}."]
        parts += [f"Protocol: {selection.protocol}."] * (selection.protocol != HOLD)
        if max(seeds) > 1:
            parts.append(BRACKETS if self.intervals or intervals else SPREAD)
            parts += ["A score that stands alone has one seed."] * (min(seeds) == 1)
        if self.with_paper and not intervals:
            parts.append("Rows marked so are the SCIQL paper's figures, on its own data and budget.")
        if self.earlier:
            parts.append(revisions.NOTE)
        if selection.mixed_data:
            parts.append("Records may come from different copies of a dataset.")
        return " ".join(parts)

    def frame(self, labels: bool = False) -> pd.DataFrame:
        """The columns of the paper's results file, then `seeds` and `preset`."""
        setups = {record.algorithm: self._setup(record) for record in self.selection.records}
        frame = self.scores.assign(preset=self.scores["algorithm"].map(setups))
        if self.with_paper:
            paper = paper_scores().merge(frame[KEYS])
            frame = pd.concat([frame, paper.assign(algorithm=paper["algorithm"] + " (paper's)", preset="published")])
        keys = KEYS if labels else [key for key in KEYS if key != "label"]
        columns = [*keys, "mean", "std", "seeds", "preset", *(["low", "high"] if self.intervals else [])]
        frame = frame if labels else frame[frame["label"] == ""]
        return frame.sort_values(keys, ignore_index=True)[columns]

    def _setup(self, record: Record) -> str:
        marks = ["earlier"] * revisions.is_earlier(record) + ["external"] * record.external
        return " ".join([self.selection.setup, *marks]) if record.preset else "external"

    @cached_property
    def _rows(self) -> dict[bool, dict[tuple[str, ...], Any]]:
        frames = {False: self.scores, True: paper_scores()}
        return {
            paper: {tuple(getattr(row, key) for key in KEYS): row for row in frame.itertuples()}
            for paper, frame in frames.items()
        }


def _families(records: Sequence[Record]) -> dict[str, tuple[str, ...]]:
    """Each one's members, of which the first is the one that the others are measured against."""
    present = {record.algorithm for record in records}
    families = {name: members for name, members in FORMAT_1_FAMILIES.items() if present & set(members)}
    ours = {*FORMAT_1_FAMILIES, *(record.family for record in records if not record.external)}
    for external, family, algorithm in sorted({(r.external, r.family, r.algorithm) for r in records if r.family}):
        name = f"{family} (external)" if external and family in ours else family
        families[name] = tuple(dict.fromkeys([*families.get(name, ()), algorithm]))
    return families


def _span(counts: Iterable[int]) -> str:
    ordered = sorted(set(counts))
    return str(ordered[0]) if len(ordered) == 1 else f"{ordered[0]} to {ordered[-1]}"


def marked(name: str, paper: bool) -> str:
    return f"{name} (paper's)" if paper else name


def place_title(place: Place) -> str:
    return place[0] if place[1] == ALL else f"{place[0]}, {place[1]}"
