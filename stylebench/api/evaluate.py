"""`evaluate`: from algorithms, tasks and protocols to the trials of a grid."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from stylebench.api.describe import describe_task, usable_protocols
from stylebench.api.request import Execution, Point, Request
from stylebench.api.tasks import Tasks, find_tasks, load_tasks, tasks_of
from stylebench.data.cards import CriterionLike, DatasetCard, is_custom, parts_of
from stylebench.data.suites import Suite, find_suite
from stylebench.errors import StylebenchError, check_count
from stylebench.methods.catalogue import Algorithms, check_all_presets, find_algorithms, shipped_algorithms
from stylebench.methods.jax_mode import current_mode
from stylebench.methods.method import BaseMethod
from stylebench.methods.settings import MAX_STEPS
from stylebench.methods.trial import OfflineTrial, TaskData
from stylebench.protocols.protocol import Protocol, ProtocolLike, find_protocols
from stylebench.results.records import label_frame
from stylebench.results.run import OfflineRun


def evaluate(
    algorithms: Algorithms = (),
    datasets: str | Iterable[str] = (),
    criteria: CriterionLike | Iterable[CriterionLike] = (),
    *,
    suite: str | Path | None = None,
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
    request = Evaluation(algorithms, datasets, criteria, protocols, score_every, suite, sweep=sweep, **runs)
    grid = request.run(Execution(out, device, jobs, executor, slurm, log, dry_run))
    if dry_run:
        return grid.listing()
    grid.raise_failures()
    return label_frame(grid.records.values(), bool(protocols), grid.swept)


class Entrant(NamedTuple):
    """An algorithm with its settings on one dataset."""

    method: BaseMethod
    settings: dict[str, Any]
    described: dict[str, Any]  # its part of a run's description


@dataclass(frozen=True)
class Evaluation(Request):
    algorithms: Algorithms
    datasets: str | Iterable[str] = ()
    criteria: CriterionLike | Iterable[CriterionLike] = ()
    protocols: ProtocolLike | Iterable[ProtocolLike] = ()
    score_every: int | None = None
    suite: str | Path | None = None  # which gives what the fields above leave open

    @cached_property
    def _suite(self) -> Suite:
        return find_suite(self.suite)

    def methods(self) -> dict[str, BaseMethod]:
        if self.algorithms or self.suite is None:
            return find_algorithms(self.algorithms, self._suite.all)
        return find_algorithms([*self._suite.algorithms, *self._suite.references])

    def expand(
        self, methods: dict[str, BaseMethod], points: list[Point], seeds: range, generate: bool
    ) -> Iterator[OfflineTrial]:
        tasks, protocols = self._tasks(), find_protocols(self.protocols)
        if self.score_every is not None:
            check_count("--score-every", self.score_every, MAX_STEPS)
        for name, method in methods.items():
            if self.algorithms and not any(method.covers(card, each) for card, criteria in tasks for each in criteria):
                raise StylebenchError(f"{name} covers none of these criteria. See `stylebench list`.")
        code_hashes = {name: method.code_hash for name, method in methods.items() if name not in shipped_algorithms()}
        entrants = {card.name: list(self._entrants(methods, points, card, code_hashes)) for card, _ in tasks}
        for card, criteria in tasks:
            covered = [each for each in criteria if any(method.covers(card, each) for method in methods.values())]
            if covered:
                for task in load_tasks(card, covered, generate):
                    yield from self._trials_on(task, entrants[card.name], protocols, seeds)

    def _entrants(
        self, methods: dict[str, BaseMethod], points: list[Point], card: DatasetCard, code_hashes: dict[str, Any]
    ) -> Iterator[Entrant]:
        check_all_presets(card.scopes)
        for point, (name, method) in product(points, methods.items()):
            settings = method.resolve(name, self.preset, card.scopes, point)
            described = {
                "algorithm": name,
                "preset": self.preset,
                "overrides": {key: value for key, value in settings.items() if key in point},
                "revision": method.revision,
                "code_hash": code_hashes.get(name),
                "jax_mode": current_mode(),
                "external": name in code_hashes,
                "family": method.family,
                "sees": method.seen(settings),
                "budgeted": method.budgeted,
            }
            yield Entrant(method, settings, described)

    def _trials_on(
        self, task: TaskData, entrants: list[Entrant], protocols: list[tuple[Protocol, bool]], seeds: range
    ) -> Iterator[OfflineTrial]:
        for method, settings, described in entrants:
            if task.source.discrete and not method.takes_discrete_actions(settings):
                raise StylebenchError(
                    f"{described['algorithm']} needs continuous actions, through which its gradients flow, and those "
                    f"of {task.card.name} are discrete. The paper's ten algorithms take them: --algo all."
                )
        usable = usable_protocols(task, protocols, seeds[0], entrants[0].settings["episodes"])
        covering = [
            Entrant(method, settings, described | describe_task(task, method))
            for method, settings, described in entrants
            if method.covers(task.card, task.criterion)
        ]
        for seed, (method, settings, described), (protocol, of_protocol) in product(seeds, covering, usable):
            used = method.for_criterion(settings, task.criterion)
            run = OfflineRun(seed=seed, settings=used, **described, **of_protocol)
            episodes, every = settings["episodes"], self.score_every
            yield OfflineTrial(
                run=run, method=method, task=task, protocol=protocol, episodes=episodes, score_every=every
            )

    def _tasks(self) -> Tasks:
        datasets, criteria = _listed(self.datasets), _listed(self.criteria)
        if datasets:
            return find_tasks(datasets, criteria or self._suite.criteria)
        if self.suite is None and any(is_custom(part) for criterion in criteria for part in parts_of(criterion)):
            raise StylebenchError("a criterion of your own needs a --dataset to label.")
        return tasks_of(self._suite, criteria)


def _listed(one_or_more: Any) -> list[Any]:
    return [one_or_more] if isinstance(one_or_more, CriterionLike) else list(one_or_more)
