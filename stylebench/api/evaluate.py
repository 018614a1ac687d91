"""`evaluate`: from methods, datasets, criteria and protocols to the entries of a grid."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.api.pairs import describe_pairs, find_pairs, with_protocols
from stylebench.api.request import Execution, Point, Request
from stylebench.data.cards import CriterionLike
from stylebench.errors import StylebenchError, check_count
from stylebench.methods.catalogue import Algorithms, find_columns, shipped_algorithms
from stylebench.methods.method import Column, OfflineCell
from stylebench.methods.settings import MAX_STEPS
from stylebench.protocols.protocol import ProtocolLike, find_protocols
from stylebench.results.entries import Entry
from stylebench.results.records import label_frame


def evaluate(
    algorithms: Algorithms,
    datasets: str | Iterable[str] = (),
    criteria: CriterionLike | Iterable[CriterionLike] = (),
    *,
    protocols: ProtocolLike | Iterable[ProtocolLike] = (),
    seeds: int | None = None,
    first_seed: int = 0,
    preset: str = "fast",
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    score_every: int | None = None,
    out: str | Path = "results",
    device: str = "auto",
    jobs: int | None = None,
    executor: str = "local",
    slurm: Mapping[str, Any] | None = None,
    log: str | None = None,
    dry_run: bool = False,
) -> pd.DataFrame:
    """Train and score methods, as `stylebench evaluate` does. Returns a row for each seed and label."""
    runs: dict[str, Any] = {"seeds": seeds, "first_seed": first_seed, "preset": preset, "settings": settings}
    request = Evaluation(algorithms, datasets, criteria, protocols, score_every, sweep=sweep, **runs)
    grid = request.run(Execution(out, device, jobs, executor, slurm, log, dry_run))
    if dry_run:
        return grid.listing()
    grid.raise_failures()
    return label_frame(grid.records.values(), bool(protocols), grid.swept)


@dataclass(frozen=True)
class Evaluation(Request):
    algorithms: Algorithms
    datasets: str | Iterable[str] = ()
    criteria: CriterionLike | Iterable[CriterionLike] = ()
    protocols: ProtocolLike | Iterable[ProtocolLike] = ()
    score_every: int | None = None
    presets = "presets"

    def columns(self) -> tuple[list[Column], list[Column]]:
        return find_columns(self.algorithms), find_columns(list(shipped_algorithms()))

    def expand(
        self, columns: list[Column], points: list[Point], seeds: range, generate: bool, **common: Any
    ) -> Iterator[Entry]:
        pairs, protocols = find_pairs(_listed(self.datasets), _listed(self.criteria)), find_protocols(self.protocols)
        if self.score_every is not None:
            common["score_every"] = check_count("--score-every", self.score_every, MAX_STEPS)
        variants = {
            card.name: [
                (column, point, column.method.resolve(self.preset, card.scopes, point))
                for point, column in product(points, columns)
            ]
            for card, _ in pairs
        }
        for column in columns:
            if not any(column.method.covers(card, criterion) for card, criteria in pairs for criterion in criteria):
                raise StylebenchError(f"{column.name} covers none of these criteria. See `stylebench list`.")
        for card, criteria in pairs:
            covered = [each for each in criteria if any(column.method.covers(card, each) for column in columns)]
            for pair in describe_pairs(card, covered, generate) if covered else ():
                cells = [
                    OfflineCell(
                        column=column,
                        seed=seed,
                        overrides={key: value for key, value in settings.items() if key in point},
                        settings=column.method.for_criterion(settings, pair["criterion"]),
                        episodes=settings["episodes"],
                        **pair | common,
                    )
                    for seed, (column, point, settings) in product(seeds, variants[card.name])
                    if column.method.covers(card, pair["criterion"])
                ]
                yield from with_protocols(cells, protocols)


def _listed(one_or_more: Any) -> list[Any]:
    return [one_or_more] if isinstance(one_or_more, CriterionLike) else list(one_or_more)
