"""`imitate`: from methods and demonstrations to the entries of a grid."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stylebench.api.pairs import find_pairs
from stylebench.api.request import Request
from stylebench.api.transition_kl import measure_imitators
from stylebench.data.cards import CriterionLike
from stylebench.data.foreign import open_minari
from stylebench.errors import StylebenchError, check_count, unknown
from stylebench.methods.catalogue import spelt_out
from stylebench.methods.method import Column
from stylebench.methods.state_only.demonstrations import Demonstrations, best_of_label, first_of_minari
from stylebench.methods.state_only.method import METHODS
from stylebench.methods.state_only.online import ImitationCell
from stylebench.methods.state_only.settings import MAX_DEMOS
from stylebench.results.entries import Entry, imitation_entry
from stylebench.results.records import ImitationRecord


def imitate(
    algorithms: str | Iterable[str],
    dataset: str | None = None,
    criterion: CriterionLike | None = None,
    label: str | int | None = None,
    *,
    demos_from: str | None = None,
    demos: int | None = None,
    seeds: int | None = None,
    first_seed: int = 0,
    preset: str = "fast",
    settings: Mapping[str, Any] | None = None,
    out: str | Path = "results",
    device: str = "auto",
    jobs: int | None = None,
) -> pd.DataFrame:
    """Learn from demonstrated states, as `stylebench imitate` does. Returns a row for each algorithm and seed."""
    options: dict[str, Any] = {"seeds": seeds, "first_seed": first_seed, "preset": preset, "settings": settings or {}}
    grid = Imitating(algorithms, dataset, criterion, label, demos_from, demos, **options).grid(Path(out), device, jobs)
    grid.run()
    measure_imitators(grid)
    grid.raise_failures()
    return imitation_frame(grid.records.values())


def imitation_frame(records: Iterable[ImitationRecord]) -> pd.DataFrame:
    rows = [
        record.model_dump(include={"algorithm", "seed", "transition_kl", "prediction_gap"})
        | {"task": record.task, "return": np.mean(record.returns), "alignment": np.mean(record.alignments or np.nan)}
        for record in sorted(records, key=lambda record: record.identity)
    ]
    scores = ["return", "alignment", "transition_kl", "prediction_gap"]
    return pd.DataFrame(rows, columns=["task", "algorithm", "seed", *scores]).astype(dict.fromkeys(scores, float))


@dataclass(frozen=True)
class Imitating(Request):
    algorithms: str | Iterable[str]
    dataset: str | None
    criterion: CriterionLike | None
    label: str | int | None
    demos_from: str | None
    demos: int | None
    presets = "imitation"

    def entries(self, device: str, generate: bool = True) -> list[Entry]:
        names, shipped = spelt_out(self.algorithms, METHODS), {name: Column(name, METHODS[name]) for name in METHODS}
        for name in (name for name in names if name not in shipped):
            raise unknown("imitation algorithm", name, ["all", *shipped])
        seeds = self.checked_seeds([shipped[name] for name in names], shipped.values())
        environment, choose = self._demonstrator()
        demos = {} if self.demos is None else {"demos": check_count("--demos", self.demos, MAX_DEMOS)}
        entries = []
        for column, seed in product((shipped[name] for name in names), seeds):
            resolve = partial(column.method.resolve, self.preset, [environment])
            usual, settings = resolve({}), resolve({**self.settings, **demos})
            demonstrations = choose(settings["demos"])
            demonstrations.check(settings["multi_step"])
            cell = ImitationCell(
                column=column,
                seed=seed,
                preset=self.preset,
                # Only real changes count, so that naming a default leads to the same record.
                overrides={key: value for key, value in settings.items() if value != usual[key]},
                settings=settings,
                device=device,
                demonstrations=demonstrations,
            )
            entries.append(imitation_entry(cell))
        return entries

    def _demonstrator(self) -> tuple[str, Callable[[int], Demonstrations]]:
        """Its environment, and a function that takes so many of its episodes. Nothing is generated until then."""
        if self.demos_from is None and self.dataset and self.criterion and self.label is not None:
            [(card, [criterion])] = find_pairs([self.dataset], [self.criterion])
            return card.environment, cache(partial(best_of_label, card.name, criterion, self.label))
        if self.demos_from is None or (self.dataset, self.criterion, self.label) != (None, None, None):
            raise StylebenchError("give --dataset, --criterion and --label, or else --demos-from alone.")
        spec = open_minari(self.demos_from).env_spec
        assert spec
        return spec.id, cache(partial(first_of_minari, self.demos_from))
