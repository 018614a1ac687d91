"""From the stages that are wanted to the batches that are still to run, and what those may cost."""

from collections import Counter
from collections.abc import Generator, Iterable

from stylebench.engine import cache
from stylebench.engine.batching import make_batches
from stylebench.engine.cluster import Cluster
from stylebench.engine.hardware import Hardware
from stylebench.engine.local import run_locally
from stylebench.engine.slurm import run_on_slurm
from stylebench.engine.stage import Outcome, Stage, StageBatch
from stylebench.progress import duration


class Plan:
    def __init__(self, wanted: Iterable[Stage], hardware: Hardware, cluster: Cluster | None = None) -> None:
        self.stages, self._hardware, self._cluster = stages_of(wanted), hardware, cluster
        self.to_run = [stage for stage in self.stages if stage.outdated or not stage.done]
        self.batches = make_batches(self.to_run, hardware)

    def discard_outdated(self) -> None:
        for stage in self.to_run:
            if stage.outdated and stage.folder.journal.exists():
                with cache.locked([stage.key]):
                    stage.folder.empty()

    def run(self) -> Generator[Outcome, None, None]:
        if self._cluster and self.batches:
            return run_on_slurm(self.batches, self._hardware, self._cluster)
        return run_locally(self.batches, self._hardware)

    def describe_work(self) -> str:
        kinds = Counter(stage.kind.split()[-1] for stage in self.to_run)
        work = ", ".join(f"{kind} × {count}" for kind, count in kinds.items()) or "nothing"
        line = f"Stages: {len(self.stages)}, of which {len(self.stages) - len(self.to_run)} cached. To run: {work}."
        if on_gpu := sum(map(self._hardware.trains_on_gpu, self.batches)):
            line += f" GPU batches: {on_gpu}."
        return line

    def describe_time(self, before: float = 0) -> str:
        """`before` are the seconds that pass until the first stage starts."""
        hardware = self._hardware
        where = "Slurm, queueing apart" if self._cluster else f"{hardware.workers} {hardware.platform} workers"
        estimate = f"{duration(before + self.seconds())} on {where}"
        if untimed := dict.fromkeys(stage.kind for stage in self.to_run if not stage.cost.timed):
            return f"Time: unknown for the {' and the '.join(untimed)}. The rest takes about {estimate}."
        return f"Time: about {estimate}."

    def seconds(self) -> float:
        """The longest chain of batches, or the work of the busiest kind of device if that is longer."""
        ends: dict[str, float] = {}
        for batch in self.batches:
            start = max((ends.get(needed.key, 0) for stage in batch for needed in stage.needs.values()), default=0)
            ends |= dict.fromkeys((stage.key for stage in batch), start + self._hardware.seconds(batch))
        chain = max(ends.values(), default=0)
        return chain if self._cluster else max(chain, _shared_seconds(self.batches, self._hardware))


def _shared_seconds(batches: list[StageBatch], hardware: Hardware) -> float:
    if hardware.platform == "cpu":
        return sum(map(hardware.seconds, batches)) / hardware.workers
    training = [batch for batch in batches if hardware.trains_on_gpu(batch)]
    others = [batch for batch in batches if not hardware.trains_on_gpu(batch)]
    # Workers take turns on their GPU, and one prepares its stages while another trains.
    on_gpus = sum(map(hardware.compute_seconds, training)) / hardware.devices
    in_workers = sum(map(hardware.seconds, training)) / hardware.workers
    return max(on_gpus, in_workers, sum(map(hardware.seconds, others)) / len(hardware.spare_cores))


def stages_of(wanted: Iterable[Stage]) -> list[Stage]:
    """Each stage once, after those it needs."""
    stages: dict[str, Stage] = {}
    for last in wanted:
        for key, stage in last.lineage().items():
            stages.setdefault(key, stage)
    return list(stages.values())
