"""What the two tracks' requests share: seeds, a preset, settings and sweeps, and where to run them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, ClassVar

from stylebench.api.grid import Grid
from stylebench.assignments import Typed, spell_keys
from stylebench.code.launch import Launch, launched
from stylebench.engine.cluster import find_cluster
from stylebench.engine.hardware import find_hardware
from stylebench.errors import StylebenchError, check_count, import_extra, unknown
from stylebench.files import check_writable
from stylebench.generation.recipes import MAX_SEED
from stylebench.methods.catalogue import shipped_algorithms
from stylebench.methods.method import BaseMethod
from stylebench.methods.presets import COMMON, read_preset
from stylebench.methods.trial import Trial
from stylebench.progress import notice
from stylebench.schema import as_json

MAX_SEEDS, MAX_POINTS = 100, 1000

Point = dict[str, Any]  # what `--set` changes, with one value of each swept key


@dataclass(frozen=True)
class Execution:
    """Where and how a request runs. None of it changes a record's identity."""

    out: str | Path = "results"
    device: str = "auto"
    jobs: int | None = None
    executor: str = "local"
    slurm: Mapping[str, Any] | None = None
    log: str | None = None
    dry_run: bool = False


@dataclass(frozen=True, kw_only=True)
class Request(ABC):
    seeds: int | None = None
    first_seed: int = 0
    preset: str = "fast"
    settings: Mapping[str, Any] | None = None
    sweep: Mapping[str, Iterable[Any]] | None = None
    track: ClassVar[str] = "evaluate"

    @abstractmethod
    def methods(self) -> dict[str, BaseMethod]:
        """Those that it asks for, by name."""

    @abstractmethod
    def expand(self, methods: dict[str, Any], points: list[Point], seeds: range, generate: bool) -> Iterable[Trial]:
        """Checks all that it can before it generates any data."""

    def _seeds(self) -> range:
        usual = read_preset(COMMON, self.preset)["seeds"]
        first = check_count("--first-seed", self.first_seed, MAX_SEED - MAX_SEEDS, least=0)
        return range(first, first + check_count("--seeds", usual if self.seeds is None else self.seeds, MAX_SEEDS))

    def trials(self, device: str, generate: bool = True) -> list[Any]:
        methods = self.methods()
        if not methods:
            raise StylebenchError("name at least one algorithm with --algo, or a suite with --suite.")
        known = dict.fromkeys(
            key for method in (shipped_algorithms(self.track) | methods).values() for key in method.keys
        )
        points, swept = self._points(known)
        # Points that differ only in what a method does not use are one.
        trials = {trial.run.identity: trial for trial in self.expand(methods, points, self._seeds(), generate)}
        for key in points[0]:
            if not any(key in trial.run.settings for trial in trials.values()):
                notice(f"warning: no chosen method uses the setting {key}, so it changes nothing.")
        return [replace(trial, device=device, swept=swept) for trial in trials.values()]

    def run(self, how: Execution) -> Grid:
        """A dry run only plans."""
        if how.log not in (None, "tensorboard"):
            raise unknown("log", str(how.log), ["tensorboard"])
        if how.log:
            import_extra("tensorboard", "tensorboard")
        cluster = find_cluster(how.executor, **how.slurm or {})
        hardware = cluster.hardware(how.device, how.jobs) if cluster else find_hardware(how.device, how.jobs)
        check_writable(Path(how.out))
        trials = self.trials(hardware.platform, generate=not how.dry_run)  # users' modules may set variables
        with launched(Launch.here((cluster and cluster.setup) or ())):
            grid = Grid(trials, Path(how.out), hardware, cluster)
            if not how.dry_run:
                grid.run(how.log)
        return grid

    def _points(self, known: Mapping[str, None]) -> tuple[list[Point], tuple[str, ...]]:
        settings, sweep = spell_keys(self.settings or {}, known), spell_keys(self.sweep or {}, known)
        for key in [*settings, *sweep]:
            if key not in known:
                raise unknown("setting", key, known)
        for key, values in sweep.items():
            if key in settings:
                raise StylebenchError(f"{key} is both set and swept. Choose one.")
            sweep[key] = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
            if not sweep[key]:
                raise StylebenchError(f"a sweep needs a list of values for {key}, not {values!r}.")
        if (count := math.prod(map(len, sweep.values()))) > MAX_POINTS:
            raise StylebenchError(f"this sweep has {count:,} points, and the limit is {MAX_POINTS:,}.")
        points = (settings | dict(zip(sweep, values, strict=True)) for values in product(*sweep.values()))
        return [{key: _checked(key, value) for key, value in point.items()} for point in points], tuple(sweep)


def _checked(key: str, value: Any) -> Any:
    return value if isinstance(value, Typed) else as_json(value, f"the setting {key}")
