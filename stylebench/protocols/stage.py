"""The stage that scores a cell's policy under a protocol."""

import time
from dataclasses import dataclass
from typing import Self

from stylebench.engine.cache import Folder, Header
from stylebench.engine.stage import Cost, Stage
from stylebench.envs.environment import PolicyFunction, find_environment
from stylebench.methods.method import OfflineCell, about
from stylebench.progress import Progress
from stylebench.protocols.protocol import HOLD, Protocol
from stylebench.protocols.scoring import score

VERSION = 1  # raise it with any change to the simulators, the shipped protocols or the scoring that alters a result


@dataclass(frozen=True, kw_only=True, eq=False)
class Rollout(Stage):
    cell: OfflineCell
    protocol: Protocol
    accelerated = False

    @classmethod
    def of(cls, cell: OfflineCell, protocol: Protocol, protocol_hash: str) -> Self:
        source, prompts = cell.source, cell.criterion.prompts
        data = source.content_hash, source.env_spec, source.env_code, cell.labels_hash, cell.criterion_hash, prompts
        rows = cell.episodes * (len(prompts) if cell.column.method.conditioned else 1)
        seconds = rows * 1000 / find_environment(cell.card.environment).steps_per_second
        return cls(
            kind=f"{cell.column.name} {'' if protocol.name == HOLD else f'{protocol.name} '}rollouts",
            about=about(cell),
            determinants=(VERSION, data, protocol_hash, cell.episodes, cell.seed, cell.column.code_hash, *cell.scoring),
            needs={"policy": cell.trained} if cell.trained else {},
            cost=Cost(seconds, shared_bytes=source.bytes),
            cell=cell,
            protocol=protocol,
        )

    def run(self, folder: Folder, progress: Progress) -> None:
        folder.finish({}, self.header(self.cell.column.method.load(self.cell)))

    def header(self, policy: PolicyFunction) -> Header:
        started, outcome = time.perf_counter(), score(policy, self.cell, self.protocol.episodes(self.cell))
        return {"outcome": outcome, "seconds": time.perf_counter() - started}
