"""Trials of either track, and the way to their records."""

from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.api import tensorboard
from stylebench.api.outputs import mend_policy, write_outputs
from stylebench.engine.cluster import Cluster
from stylebench.engine.hardware import Hardware
from stylebench.engine.plan import Plan, stages_of
from stylebench.errors import TrainingError
from stylebench.generation.planned import to_generate
from stylebench.methods.trial import Trial
from stylebench.progress import notice, size
from stylebench.results.files import held_records, save_record, sort_records
from stylebench.results.run import DESCRIPTIVE

MOST_REASONS = 4
NO_RESULT = (
    "it reported no error, but {folder} holds no result. Run the command again, and check that nothing empties "
    "STYLEBENCH_CACHE and that every node shares it."
)


class Grid:
    def __init__(self, trials: list[Any], out: Path, hardware: Hardware, cluster: Cluster | None = None) -> None:
        self.trials, self.out = trials, out
        held = {file: held_records(out, file) for file in {trial.run.file for trial in trials}}
        found = {trial: record for trial in trials if (record := held[trial.run.file].get(trial.run.identity))}
        self._stale = {trial: reasons for trial, record in found.items() if (reasons := trial.changes_since(record))}
        self.records: dict[Any, Any] = {trial: record for trial, record in found.items() if trial not in self._stale}
        for trial in self._of_other_policies():
            self._stale[trial] = ["a policy that was not kept is trained anew"]
            del self.records[trial]
        self.plan = Plan((trial.stage for trial in self._missing()), hardware, cluster)
        self._lineages = {trial: trial.stage.lineage() for trial in self._missing()}
        self._failures: dict[str, str] = {}

    def summary(self) -> str:
        """What is left to do, and what it takes."""
        records = f"Records: {len(self.trials)}, of which {self.out} holds {len(self.records)}."
        if self._stale:
            reasons = list(dict.fromkeys(reason for own in self._stale.values() for reason in own))
            more = f", and {len(reasons) - MOST_REASONS} more" if len(reasons) > MOST_REASONS else ""
            records += f" It holds {len(self._stale)} more that changes have outdated, and these are computed again"
            records += f": {'; '.join(reasons[:MOST_REASONS])}{more}."
        lines = [records]
        datasets = to_generate(trial.run.dataset for trial in self._missing())
        if datasets:
            lines.append(f"Datasets to generate: {', '.join(each.name for each in datasets)}.")
        lines.append(self.plan.describe_work())
        data = sum(each.bytes for each in datasets)
        stages = sum(stage.cost.result_bytes for stage in self.plan.to_run)
        if data or stages:
            lines.append(f"Disk space: about {size(data + stages)}, of which {size(data)} for new datasets.")
        if self.plan.to_run:
            lines.append(self.plan.describe_time(before=sum(each.seconds for each in datasets)))
        return "\n".join(lines)

    @property
    def swept(self) -> tuple[str, ...]:
        return self.trials[0].swept

    def listing(self) -> pd.DataFrame:
        """The stages behind the records that are missing."""
        rows = [("run" if stage in self.plan.to_run else "cached", stage.title) for stage in self.plan.stages]
        return pd.DataFrame(rows, columns=["state", "stage"])

    def run(self, log: str | None = None) -> None:
        """Saves each record as soon as its stages are done."""
        notice(self.summary())
        self.plan.discard_outdated()
        for trial, record in self.records.items():
            mend_policy(trial, self.out)
            described = trial.run.model_dump(include=DESCRIPTIVE)
            if described != record.model_dump(include=DESCRIPTIVE):
                self.records[trial] = record.model_copy(update=described)
                save_record(self.records[trial], self.out, extended=True)
        with (
            tensorboard.logging(self.trials, self.out) if log else nullcontext(),
            closing(self.plan.run()) as outcomes,
        ):
            self._record({stage.key for stage in self.plan.stages})
            for batch, failures in outcomes:
                for stage in batch:
                    if stage.key in failures and not stage.done:
                        self._failures[stage.key] = failures[stage.key]
                        notice(f"Failed: {stage.title}")
                self._record({stage.key for stage in batch})
            self._record({stage.key for stage in self.plan.stages})  # another command may have finished some
        for file in {trial.run.file for trial in self._lineages if trial in self.records}:
            sort_records(self.out, file)

    def raise_failures(self) -> None:
        """Names the stages that hold the missing records up: those without a result that lack nothing themselves."""
        missing = list(self._missing())
        if not missing:
            return
        lines = [f"{len(missing)} of {len(self.trials)} records are missing, because these stages failed:"]
        for stage in stages_of(trial.stage for trial in missing):
            if stage.key in self._failures:
                lines.append(f"{stage.title}: {self._failures[stage.key]}")
            elif not stage.done and all(needed.done for needed in stage.needs.values()):
                lines.append(f"{stage.title}: {NO_RESULT.format(folder=stage.folder.path)}")
        raise TrainingError("\n  ".join(lines))

    def _of_other_policies(self) -> Iterator[Trial]:
        """A user's training may not repeat itself, and the protocols of one seed must score one policy."""
        by_policy: dict[str, list[Trial]] = {}
        for trial in self.trials:
            if trial.method.traced:
                by_policy.setdefault(trial.trained.key, []).append(trial)
        for trials in by_policy.values():
            hashes = {self.records[trial].policy_hash if trial in self.records else None for trial in trials}
            if len(hashes) == 1:
                continue
            hold = trials[0].stage.needs.get("hold", trials[0].stage)
            kept = hold.folder.header["outcome"]["policy_hash"] if hold.done and not hold.outdated else None
            yield from [each for each in trials if each in self.records and self.records[each].policy_hash != kept]

    def _missing(self) -> Iterator[Trial]:
        return (trial for trial in self.trials if trial not in self.records)

    def _record(self, keys: set[str]) -> None:
        for trial in self._missing():
            stages = self._lineages[trial]
            if not keys.isdisjoint(stages) and all(stage.done for stage in stages.values()):
                self.records[trial] = write_outputs(trial, self.out)
