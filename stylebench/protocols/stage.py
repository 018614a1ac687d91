"""The stage that scores a cell's policy under a protocol."""

import time
from dataclasses import dataclass
from typing import Self

from stylebench.engine.cache import Folder
from stylebench.engine.stage import Cost, Stage
from stylebench.methods.method import OfflineCell
from stylebench.progress import Progress
from stylebench.protocols.protocol import HOLD, Protocol, score

STEPS_PER_SECOND = 15_000  # roughly, for the time estimate


@dataclass(frozen=True, kw_only=True, eq=False)
class Rollout(Stage):
    cell: OfflineCell
    protocol: Protocol
    accelerated = False

    @classmethod
    def of(cls, cell: OfflineCell, episodes: int, protocol: Protocol = HOLD) -> Self:
        prompts = cell.criterion.prompts
        scoring = cell.source.content_hash, cell.criterion_hash, prompts, episodes, cell.seed
        return cls(
            kind=f"{cell.column.name} rollouts",
            about=cell.about(),
            determinants=(scoring, cell.column.code_hash),
            needs={"policy": cell.trained} if cell.trained else {},
            cost=Cost((len(prompts) if cell.column.method.conditioned else 1) * episodes * 1000 / STEPS_PER_SECOND),
            cell=cell,
            protocol=protocol,
        )

    def run(self, folder: Folder, progress: Progress) -> None:
        started, cell = time.perf_counter(), self.cell
        outcome = score(cell.column.method.load(cell), cell, self.protocol, cell.settings["episodes"])
        folder.finish({}, {"outcome": outcome, "seconds": time.perf_counter() - started})
