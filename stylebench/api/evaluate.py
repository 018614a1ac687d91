"""`evaluate`: from methods, datasets and criteria to the entries of a grid."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.api.pairs import describe_pairs, find_pairs
from stylebench.api.request import Request
from stylebench.data.cards import CriterionLike
from stylebench.errors import StylebenchError
from stylebench.methods.catalogue import Algorithms, find_columns, shipped_algorithms
from stylebench.methods.method import OfflineCell
from stylebench.results.entries import Entry, offline_entry
from stylebench.results.records import label_frame


def evaluate(
    algorithms: Algorithms,
    datasets: str | Iterable[str] = (),
    criteria: CriterionLike | Iterable[CriterionLike] = (),
    *,
    seeds: int | None = None,
    first_seed: int = 0,
    preset: str = "fast",
    settings: Mapping[str, Any] | None = None,
    out: str | Path = "results",
    device: str = "auto",
    jobs: int | None = None,
) -> pd.DataFrame:
    """Train and score algorithms, as `stylebench evaluate` does. Returns a row for each seed and label."""
    options: dict[str, Any] = {"seeds": seeds, "first_seed": first_seed, "preset": preset, "settings": settings or {}}
    grid = Evaluation(algorithms, datasets, criteria, **options).grid(Path(out), device, jobs)
    grid.run()
    grid.raise_failures()
    return label_frame(grid.records.values())


@dataclass(frozen=True)
class Evaluation(Request):
    algorithms: Algorithms
    datasets: str | Iterable[str] = ()
    criteria: CriterionLike | Iterable[CriterionLike] = ()
    presets = "presets"

    def entries(self, device: str, generate: bool = True) -> list[Entry]:
        columns = find_columns(self.algorithms)
        seeds = self.checked_seeds(columns, find_columns(list(shipped_algorithms())))
        pairs = find_pairs(_listed(self.datasets), _listed(self.criteria))
        resolved = {
            (card.name, column.name): column.method.resolve(self.preset, card.scopes, self.settings)
            for (card, _), column in product(pairs, columns)
        }
        for column in columns:
            if not any(column.method.covers(card, criterion) for card, criteria in pairs for criterion in criteria):
                raise StylebenchError(
                    f"{column.name} covers none of these criteria. `stylebench list` says what it is."
                )
        entries = []
        for card, criteria in pairs:
            covered = [each for each in criteria if any(column.method.covers(card, each) for column in columns)]
            for pair, seed, column in product(
                describe_pairs(card, covered, generate) if covered else [], seeds, columns
            ):
                if column.method.covers(card, pair["criterion"]):
                    settings = resolved[card.name, column.name]
                    cell = OfflineCell(
                        column=column,
                        seed=seed,
                        preset=self.preset,
                        overrides={key: value for key, value in settings.items() if key in self.settings},
                        settings=column.method.for_criterion(settings, pair["criterion"]),
                        device=device,
                        **pair,
                    )
                    entries.append(offline_entry(cell, settings["episodes"]))
        return entries


def _listed(one_or_more: Any) -> list[Any]:
    return [one_or_more] if isinstance(one_or_more, CriterionLike) else list(one_or_more)
