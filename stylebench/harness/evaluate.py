"""`evaluate`: plan the stages, run what is not cached, and record the scores."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.errors import StylebenchError, TrainingError, check_count, check_device
from stylebench.files import check_writable
from stylebench.generation.recipes import MAX_SEED
from stylebench.harness import cache, outputs, slurm
from stylebench.harness.algorithm import Algorithm, find_columns
from stylebench.harness.hardware import Hardware, check_jobs, find_hardware
from stylebench.harness.local import run_locally
from stylebench.harness.plan import Batch, Cell, batches_of, stages_of
from stylebench.harness.records import Record, held_records, label_frame
from stylebench.harness.request import CriterionLike, cells_of, find_pairs
from stylebench.harness.settings import normalise, read_preset
from stylebench.harness.stages import Stage
from stylebench.progress import duration, notice

MAX_SEEDS = 100

Algorithms = str | Iterable[str] | Mapping[str, Algorithm]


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
    request = Request(algorithms, datasets, criteria, seeds, first_seed, preset, settings or {})
    sweep = Sweep.of(request, Path(out), device, jobs)
    records = list(sweep.run())
    sweep.raise_failures()
    return label_frame(records)


@dataclass(frozen=True)
class Request:
    algorithms: Algorithms
    datasets: str | Iterable[str]
    criteria: CriterionLike | Iterable[CriterionLike]
    seeds: int | None = None
    first_seed: int = 0
    preset: str = "fast"
    settings: Mapping[str, Any] | None = None

    def cells(self, salt: str, generate: bool = True) -> list[Cell]:
        columns = find_columns([self.algorithms] if isinstance(self.algorithms, str) else self.algorithms)
        if not columns:
            raise StylebenchError("name at least one algorithm.")
        seeds = seed_range(read_preset(self.preset)["seeds"] if self.seeds is None else self.seeds, self.first_seed)
        overrides = normalise(self.settings or {})
        pairs = find_pairs(_listed(self.datasets), _listed(self.criteria))
        return list(cells_of(pairs, columns, seeds, self.preset, overrides, salt, generate))


def seed_range(count: int, first: int) -> range:
    check_count("--first-seed", first, MAX_SEED - MAX_SEEDS, least=0)
    return range(first, first + check_count("--seeds", count, MAX_SEEDS))


class Sweep:
    """Cells, and the way to their records."""

    def __init__(self, cells: list[Cell], out: Path, hardware: Hardware, cluster: slurm.Cluster | None = None) -> None:
        self.cells, self.out, self.hardware, self.cluster = cells, out, hardware, cluster
        held = {name: held_records(out, name) for name in {cell.card.name for cell in cells}}
        self._held: list[Record] = []
        self._missing: list[Cell] = []
        for cell in cells:
            record = held[cell.card.name].get(outputs.identity(cell))
            if record and outputs.is_current(record, cell):
                self._held.append(record)
            else:
                self._missing.append(cell)
        self.stages = stages_of(self._missing)
        self._failures: dict[Stage, str] = {}

    @classmethod
    def of(
        cls,
        request: Request,
        out: Path,
        device: str,
        jobs: int | None,
        cluster: slurm.Cluster | None = None,
        generate: bool = True,
    ) -> "Sweep":
        check_device(device)
        jobs = check_jobs(jobs)
        hardware = cluster.hardware(device, jobs) if cluster else find_hardware(device, jobs)
        check_writable(out)
        return cls(request.cells(hardware.platform, generate), out, hardware, cluster)

    @cached_property
    def batches(self) -> list[Batch]:
        limit = partial(slurm.most_together, self.hardware) if self.cluster else self.hardware.most_together
        return batches_of([stage for stage in self.stages if not cache.is_done(stage.key)], limit)

    def estimate(self) -> float:
        """Seconds: the work shared among the workers, or the longest chain if that is longer."""
        ends: dict[str, float] = {}
        for batch in self.batches:
            start = max((ends.get(needed.key, 0) for stage in batch for needed in stage.upstream.values()), default=0)
            ends |= dict.fromkeys((stage.key for stage in batch), start + self.hardware.seconds(batch))
        shared = 0 if self.cluster else sum(map(self.hardware.seconds, self.batches)) / self.hardware.workers
        return max(shared, *ends.values(), 0)

    def summary(self) -> str:
        kinds = Counter(stage.kind.split()[-1] for batch in self.batches for stage in batch)
        work = ", ".join(f"{kind} × {count}" for kind, count in kinds.items()) or "nothing"
        where = "Slurm, queueing apart" if self.cluster else f"{self.hardware.workers} {self.hardware.platform} workers"
        return (
            f"Records: {len(self.cells)}, of which {self.out} holds {len(self._held)}. "
            f"Stages: {len(self.stages)}, of which {len(self.stages) - kinds.total()} cached.\n"
            f"To run: {work}. About {duration(self.estimate())} on {where}."
        )

    def run(self) -> Iterator[Record]:
        """Each record, as soon as it is saved."""
        notice(self.summary())
        yield from self._held
        running = {stage.key for batch in self.batches for stage in batch}
        yield from self._record({cell.rollout.key for cell in self._missing} - running)
        if self.cluster and self.batches:
            outcomes = slurm.run_on_slurm(self.batches, self.hardware, self.cluster)
        else:
            outcomes = run_locally(self.batches, self.hardware)
        for batch, failures in outcomes:
            for stage in (stage for stage in batch if stage.key in failures and not cache.is_done(stage.key)):
                self._failures[stage] = failures[stage.key]
                notice(f"Failed: {stage.title}")
            yield from self._record({stage.key for stage in batch})

    def raise_failures(self) -> None:
        if self._missing:
            causes = "".join(f"\n  {stage.title}: {cause}" for stage, cause in self._failures.items())
            count = f"{len(self._missing)} of {len(self.cells)}"
            raise TrainingError(f"{count} records are missing, because these stages failed:{causes}")

    def _record(self, keys: set[str]) -> Iterator[Record]:
        for cell in [cell for cell in self._missing if cell.rollout.key in keys and cache.is_done(cell.rollout.key)]:
            record = outputs.write_outputs(cell, self.out)
            self._missing.remove(cell)
            yield record


def _listed(one_or_more: Any) -> list[Any]:
    return [one_or_more] if isinstance(one_or_more, CriterionLike) else list(one_or_more)
