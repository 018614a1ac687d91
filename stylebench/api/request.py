"""What the two tracks' requests share: seeds, a preset, settings and sweeps, and where to run them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, ClassVar

from stylebench.api.grid import Grid
from stylebench.engine.cluster import find_cluster
from stylebench.engine.hardware import find_hardware
from stylebench.errors import StylebenchError, check_count, import_extra, unknown
from stylebench.files import check_writable
from stylebench.generation.recipes import MAX_SEED
from stylebench.methods.method import Column
from stylebench.methods.settings import check_preset, read_preset, spell_keys
from stylebench.progress import notice
from stylebench.results.entries import Entry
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
    presets: ClassVar[str]  # the track's file in baselines/

    @abstractmethod
    def columns(self) -> tuple[list[Column], list[Column]]:
        """Those that it asks for, and those that the track ships."""

    @abstractmethod
    def expand(
        self, columns: list[Column], points: list[Point], seeds: range, generate: bool, **common: Any
    ) -> Iterable[Entry]:
        """Checks all that it can before it generates any data. `common` are fields of every cell."""

    def entries(self, device: str, generate: bool = True) -> list[Entry]:
        chosen, shipped = self.columns()
        if not chosen:
            raise StylebenchError("name at least one algorithm.")
        check_preset(self.presets, self.preset)
        count = read_preset(self.presets, self.preset)["seeds"] if self.seeds is None else self.seeds
        first = check_count("--first-seed", self.first_seed, MAX_SEED - MAX_SEEDS, least=0)
        seeds = range(first, first + check_count("--seeds", count, MAX_SEEDS))
        points, swept = self._points(dict.fromkeys(key for each in (*chosen, *shipped) for key in each.method.keys))
        expanded = self.expand(chosen, points, seeds, generate, preset=self.preset, device=device, swept=swept)
        # Points that differ only in what a method does not use are one.
        entries = list({entry.place.identity: entry for entry in expanded}.values())
        for key in (key for key in points[0] if not any(key in entry.cell.settings for entry in entries)):
            notice(f"warning: no chosen method uses the setting {key}, so it changes nothing.")
        return entries

    def run(self, how: Execution) -> Grid:
        """A dry run only plans."""
        if how.log not in (None, "tensorboard"):
            raise unknown("log", str(how.log), ["tensorboard"])
        if how.log:
            import_extra("tensorboard", "tensorboard")
        cluster = find_cluster(how.executor, **how.slurm or {})
        hardware = cluster.hardware(how.device, how.jobs) if cluster else find_hardware(how.device, how.jobs)
        check_writable(Path(how.out))
        grid = Grid(self.entries(hardware.platform, generate=not how.dry_run), Path(how.out), hardware, cluster)
        if not how.dry_run:
            grid.run(how.log)
        return grid

    def _points(self, known: Mapping[str, None]) -> tuple[list[Point], tuple[str, ...]]:
        settings, sweep = spell_keys(self.settings or {}, known), spell_keys(self.sweep or {}, known)
        for key in (key for key in [*settings, *sweep] if key not in known):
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
        return [{key: as_json(v, f"the setting {key}") for key, v in point.items()} for point in points], tuple(sweep)
