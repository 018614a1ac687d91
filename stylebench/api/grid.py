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

NO_RESULT = (
    "it reported no error, but {folder} holds no result. Run the command again, and check that nothing empties "
    "STYLEBENCH_CACHE and that every node shares it."
)


class Grid:
    def __init__(self, trials: list[Any], out: Path, hardware: Hardware, cluster: Cluster | None = None) -> None:
        self.trials, self.out = trials, out
        held = {file: held_records(out, file) for file in {trial.run.file for trial in trials}}
        found = {trial: held[trial.run.file].get(trial.run.identity) for trial in trials}
        self.records: dict[Any, Any] = {t: record for t, record in found.items() if record and t.is_current(record)}
        self._stale = sum(bool(record) for record in found.values()) - len(self.records)
        self.plan = Plan((trial.stage for trial in self._missing()), hardware, cluster)
        self._lineages = {trial: trial.stage.lineage() for trial in self._missing()}
        self._failures: dict[str, str] = {}

    def summary(self) -> str:
        """What is left to do, and what it takes."""
        records = f"Records: {len(self.trials)}, of which {self.out} holds {len(self.records)}."
        if self._stale:
            records += f" It holds {self._stale} more that changes have outdated, and these are computed again."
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
        rows = [("cached" if stage.done else "run", stage.title) for stage in self.plan.stages]
        return pd.DataFrame(rows, columns=["state", "stage"])

    def run(self, log: str | None = None) -> None:
        """Saves each record as soon as its stages are done."""
        notice(self.summary())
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

    def _missing(self) -> Iterator[Trial]:
        return (trial for trial in self.trials if trial not in self.records)

    def _record(self, keys: set[str]) -> None:
        for trial in self._missing():
            stages = self._lineages[trial]
            if not keys.isdisjoint(stages) and all(stage.done for stage in stages.values()):
                self.records[trial] = write_outputs(trial, self.out)
