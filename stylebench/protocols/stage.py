"""The stage that scores a trial's policy under a protocol."""

import time
from dataclasses import dataclass
from typing import Any, Self

from stylebench.code.fingerprint import is_of_users_code
from stylebench.code.seeding import seeded
from stylebench.engine.cache import Folder, Header
from stylebench.engine.stage import Cost, Stage
from stylebench.envs.environment import PolicyFunction, find_environment
from stylebench.files import digest, source_hash
from stylebench.methods.trial import OfflineTrial
from stylebench.progress import Progress
from stylebench.protocols.scoring import score
from stylebench.results.run import HOLD


@dataclass(frozen=True, kw_only=True, eq=False)
class Rollout(Stage):
    trial: OfflineTrial
    accelerated = False

    @classmethod
    def of(cls, trial: OfflineTrial, hold: Stage | None = None) -> Self:
        """`hold` is the stage whose scores identify the policy."""
        run, task = trial.run, trial.task
        world = task.source.env_spec, task.source.env_code, task.can_fall, task.card.has_goal
        judge = run.dataset_hash, task.labels_hash, run.criterion_hash, run.prompts
        episodes = run.protocol_hash, trial.episodes, run.seed
        rows = trial.episodes * (len(run.prompts) if trial.method.conditioned else 1)
        seconds = rows * 1000 / find_environment(task.card.environment).steps_per_second
        own_cards = any(map(is_of_users_code, (run.criterion_hash, run.protocol_hash)))
        return cls(
            kind=f"{run.algorithm} rollouts" if run.protocol == HOLD else f"{run.algorithm} {run.protocol} rollouts",
            about=trial.about(),
            determinants=(source_hash(), world, judge, episodes, run.code_hash or run.algorithm),
            needs={name: stage for name, stage in (("policy", trial.trained), ("hold", hold)) if stage},
            cost=Cost(seconds, shared_bytes=task.source.bytes),
            watched=bool(run.code_hash or task.source.env_code or own_cards),
            owner=trial.trained.owner if trial.trained else "",
            trial=trial,
        )

    @property
    def shape(self) -> Any:
        return super().shape, "hold" in self.needs

    def run(self, folder: Folder, progress: Progress) -> None:
        header = self.header(self.trial.method.load(self.trial))
        if self.trial.method.traced:
            hold = self.needs["hold"].folder.header if "hold" in self.needs else header
            header["outcome"]["policy_hash"] = scores_hash(hold["outcome"])
        folder.finish({}, header)

    def header(self, policy: PolicyFunction) -> Header:
        started, trial = time.perf_counter(), self.trial
        with seeded(trial.run.seed, 1):
            outcome = score(policy, trial, trial.protocol.episodes(trial.task, trial.run.seed, trial.episodes))
        return {"outcome": outcome, "seconds": time.perf_counter() - started}


def scores_hash(outcome: dict[str, Any]) -> str:
    """A policy can be any object, and what it does always tells it from another."""
    return digest([(result["alignments"], result["returns"]) for result in outcome["labels"]])
