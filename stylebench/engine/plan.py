"""From the stages that are wanted to the batches that are still to run, and how long those may take."""

from collections import Counter
from collections.abc import Generator, Iterable
from typing import Any

from stylebench.engine.cluster import Cluster
from stylebench.engine.hardware import Hardware
from stylebench.engine.local import run_locally
from stylebench.engine.slurm import run_on_slurm
from stylebench.engine.stage import Batch, Outcome, Stage
from stylebench.progress import duration


class Plan:
    def __init__(self, wanted: Iterable[Stage], hardware: Hardware, cluster: Cluster | None = None) -> None:
        self.stages, self._hardware, self._cluster = stages_of(wanted), hardware, cluster
        self.batches = self._batches([stage for stage in self.stages if not stage.done])

    def run(self) -> Generator[Outcome, None, None]:
        if self._cluster and self.batches:
            return run_on_slurm(self.batches, self._hardware, self._cluster)
        return run_locally(self.batches, self._hardware)

    def summary(self) -> str:
        kinds, hardware = Counter(stage.kind.split()[-1] for batch in self.batches for stage in batch), self._hardware
        work = ", ".join(f"{kind} × {count}" for kind, count in kinds.items()) or "nothing"
        where = "Slurm, queueing apart" if self._cluster else f"{hardware.workers} {hardware.platform} workers"
        return (
            f"Stages: {len(self.stages)}, of which {len(self.stages) - kinds.total()} cached.\n"
            f"To run: {work}. About {duration(self._seconds())} on {where}."
        )

    def _seconds(self) -> float:
        """The work shared among the workers, or the longest chain if that is longer."""
        ends: dict[str, float] = {}
        for batch in self.batches:
            start = max((ends.get(needed.key, 0) for stage in batch for needed in stage.needs.values()), default=0)
            ends |= dict.fromkeys((stage.key for stage in batch), start + self._hardware.seconds(batch))
        shared = 0 if self._cluster else sum(map(self._hardware.seconds, self.batches)) / self._hardware.workers
        return max(shared, *ends.values(), 0)

    def _batches(self, stages: list[Stage]) -> list[Batch]:
        """Stages of one shape, in batches of even size. Each batch comes after those it needs."""
        place = {stage.key: index for index, stage in enumerate(stages)}
        shapes: dict[Any, list[Stage]] = {}
        followers: dict[str, list[Stage]] = {stage.key: [] for stage in stages if stage.stays}
        for stage in stages:
            leader = next((needed.key for needed in stage.needs.values() if needed.key in followers), None)
            (followers[leader] if leader else shapes.setdefault(stage.shape, [])).append(stage)
        batches = []
        for alike in shapes.values():
            count = -(-len(alike) // self._hardware.most_together(alike[0]))
            for members in (alike[len(alike) * i // count : len(alike) * (i + 1) // count] for i in range(count)):
                batches.append(members + [stage for member in members for stage in followers.get(member.key, [])])
        return sorted(batches, key=lambda batch: place[batch[-1].key])


def stages_of(wanted: Iterable[Stage]) -> list[Stage]:
    """Each stage once, after those it needs."""
    stages: dict[str, Stage] = {}
    for last in wanted:
        for key, stage in last.lineage().items():
            stages.setdefault(key, stage)
    return list(stages.values())
