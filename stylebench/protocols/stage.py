"""The stage that scores a trial's policy under a protocol."""

import time
from dataclasses import dataclass
from typing import Self

from stylebench.engine.cache import Folder, Header
from stylebench.engine.stage import Cost, Stage
from stylebench.envs.environment import PolicyFunction, find_environment
from stylebench.files import source_hash
from stylebench.methods.trial import OfflineTrial
from stylebench.progress import Progress
from stylebench.protocols.scoring import score
from stylebench.results.run import HOLD


@dataclass(frozen=True, kw_only=True, eq=False)
class Rollout(Stage):
    trial: OfflineTrial
    accelerated = False

    @classmethod
    def of(cls, trial: OfflineTrial) -> Self:
        run, task = trial.run, trial.task
        world = task.source.env_spec, task.source.env_code, task.can_fall
        judge = run.dataset_hash, task.labels_hash, run.criterion_hash, run.prompts
        episodes = run.protocol_hash, trial.episodes, run.seed
        rows = trial.episodes * (len(run.prompts) if trial.method.conditioned else 1)
        seconds = rows * 1000 / find_environment(task.card.environment).steps_per_second
        return cls(
            kind=f"{run.algorithm} rollouts" if run.protocol == HOLD else f"{run.algorithm} {run.protocol} rollouts",
            about=trial.about(),
            determinants=(source_hash(), world, judge, episodes, run.code_hash or run.algorithm),
            needs={"policy": trial.trained} if trial.trained else {},
            cost=Cost(seconds, shared_bytes=task.source.bytes),
            trial=trial,
        )

    def run(self, folder: Folder, progress: Progress) -> None:
        folder.finish({}, self.header(self.trial.method.load(self.trial)))

    def header(self, policy: PolicyFunction) -> Header:
        started, trial = time.perf_counter(), self.trial
        outcome = score(policy, trial, trial.protocol.episodes(trial.task, trial.run.seed, trial.episodes))
        return {"outcome": outcome, "seconds": time.perf_counter() - started}
