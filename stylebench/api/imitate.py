"""`imitate`: from methods and demonstrations to the trials of a grid."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from minari.storage.datasets_root_dir import get_dataset_path

from stylebench.api.request import Execution, Point, Request
from stylebench.api.tasks import find_tasks
from stylebench.api.transition_kl import measure_imitators
from stylebench.data import store
from stylebench.data.cards import CriterionLike
from stylebench.data.foreign.minari_dataset import ForeignDataset
from stylebench.data.names import stored_name
from stylebench.data.registry import download_advice, find_card
from stylebench.errors import StylebenchError, check_count, unknown
from stylebench.generation.demonstrators import shipped_demonstrators
from stylebench.methods.catalogue import check_all_presets, shipped_algorithms, spelt_out
from stylebench.methods.jax_mode import current_mode
from stylebench.methods.method import BaseMethod
from stylebench.methods.state_only.demonstrations import (
    Count,
    Demonstrations,
    best_of_label,
    first_of_dataset,
    first_of_minari,
    planned,
    shown_by,
)
from stylebench.methods.state_only.online import ImitationTrial
from stylebench.methods.state_only.settings import MAX_DEMOS
from stylebench.progress import notice
from stylebench.results.records import ImitationRecord
from stylebench.results.run import ImitationRun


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
    sweep: Mapping[str, Iterable[Any]] | None = None,
    out: str | Path = "results",
    device: str = "auto",
    jobs: int | None = None,
    executor: str = "local",
    slurm: Mapping[str, Any] | None = None,
    log: str | None = None,
    dry_run: bool = False,
) -> pd.DataFrame:
    """Learn from demonstrated states, as `stylebench imitate` does. Returns a row for each algorithm and seed."""
    runs: dict[str, Any] = {"seeds": seeds, "first_seed": first_seed, "preset": preset, "settings": settings}
    request = Imitating(algorithms, dataset, criterion, label, demos_from, demos, sweep=sweep, **runs)
    grid = request.run(Execution(out, device, jobs, executor, slurm, log, dry_run))
    if dry_run:
        return grid.listing()
    measure_imitators(grid)
    grid.raise_failures()
    return imitation_frame(grid.records.values(), grid.swept)


def imitation_frame(records: Iterable[ImitationRecord], settings: Iterable[str]) -> pd.DataFrame:
    rows = [
        record.settings
        | record.model_dump(include={"algorithm", "seed", "transition_kl", "prediction_gap"})
        | {"task": record.task, "return": np.mean(record.returns), "alignment": np.mean(record.alignments or np.nan)}
        | ({"success": 100 * np.mean(record.arrived)} if record.arrived else {})
        for record in sorted(records, key=lambda record: record.identity)
    ]
    scores = ["return", "alignment", "transition_kl", "prediction_gap"]
    if any("success" in row for row in rows):
        scores.append("success")
    columns = list(dict.fromkeys(["task", "algorithm", "seed", *settings, *scores]))
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(scores, float))


@dataclass(frozen=True)
class Imitating(Request):
    algorithms: str | Iterable[str]
    dataset: str | None
    criterion: CriterionLike | None
    label: str | int | None
    demos_from: str | None
    demos: int | None
    track = "imitate"

    def methods(self) -> dict[str, BaseMethod]:
        shipped = shipped_algorithms(self.track)
        names = spelt_out(self.algorithms, shipped)
        for name in names:
            if name not in shipped:
                raise unknown("imitation algorithm", name, ["all", *shipped])
        return {name: shipped[name] for name in names}

    def expand(
        self, methods: dict[str, BaseMethod], points: list[Point], seeds: range, generate: bool
    ) -> Iterator[ImitationTrial]:
        environment, choose = self._demonstrator(generate)
        check_all_presets([environment])
        count = {} if self.demos is None else {"demos": check_count("--demos", self.demos, MAX_DEMOS)}
        if count and "demos" in points[0]:
            raise StylebenchError("--demos and the setting `demos` both give the number of episodes. Choose one.")
        variants = [
            (name, methods[name].resolve(name, self.preset, [environment], point | count))
            for point, name in product(points, methods)
        ]
        for (name, settings), seed in product(variants, seeds):
            usual = methods[name].resolve(name, self.preset, [environment], {})
            demos = choose(settings["demos"])
            demos.check(settings["multi_step"])
            run = ImitationRun(
                dataset=demos.source,
                criterion=demos.criterion_name,
                label=demos.label_name,
                algorithm=name,
                preset=self.preset,
                # Only real changes count, so that naming a default leads to the same record.
                overrides={key: value for key, value in settings.items() if value != usual[key]},
                seed=seed,
                settings=settings,
                revision=methods[name].revision,
                criterion_hash=demos.criterion_hash,
                learned_judge=bool(demos.criterion and demos.criterion.is_learned),
                context_hash=demos.context_hash,
                jax_mode=current_mode(),
                demonstrations_hash=demos.content_hash,
                demonstrated_return=demos.mean_return,
            )
            yield ImitationTrial(run=run, method=methods[name], demonstrations=demos)

    def _demonstrator(self, generate: bool) -> tuple[str, Callable[[Count], Demonstrations]]:
        """Its environment, and a function that takes so many of its episodes. Nothing is generated until then."""
        if self.demos_from is None and self.dataset and self.criterion and self.label is not None:
            [(card, [criterion])] = find_tasks([self.dataset], [self.criterion])
            if not generate and not store.exists(card.name):
                return card.environment, partial(planned, card, criterion, self.label)
            return card.environment, cache(partial(best_of_label, card.name, criterion, self.label))
        if self.demos_from is None or (self.dataset, self.criterion, self.label) != (None, None, None):
            raise StylebenchError("give --dataset, --criterion and --label, or else --demos-from alone.")
        demonstrators = shipped_demonstrators()
        if self.demos_from in demonstrators:
            if not get_dataset_path(self.demos_from).exists():
                demonstrator = demonstrators[self.demos_from]
                return demonstrator.environment, cache(partial(shown_by, demonstrator))
            notice(f"Using your Minari dataset {self.demos_from}, and not the shipped demonstrator of that name.")
        name = stored_name(self.demos_from)
        if store.exists(name) or download_advice(name):
            card = find_card(name)
            # By its Minari id it is like anyone's, unless only its card can tell which episodes succeed.
            if card.terminations == "either" or not get_dataset_path(self.demos_from).exists():
                return card.environment, cache(partial(first_of_dataset, name))
        source = ForeignDataset(self.demos_from, alternatives=demonstrators)
        return source.spec.id, cache(partial(first_of_minari, source))
