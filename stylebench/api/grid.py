"""Entries of either track, and the way to their records."""

from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.engine.cluster import Cluster
from stylebench.engine.hardware import Hardware
from stylebench.engine.plan import Plan, stages_of
from stylebench.errors import TrainingError
from stylebench.generation.planned import to_generate
from stylebench.progress import notice, size
from stylebench.results import tensorboard
from stylebench.results.entries import Entry
from stylebench.results.files import held_records, save_record
from stylebench.results.outputs import mend_policy, write_outputs

NO_RESULT = (
    "it reported no error, but {folder} holds no result. Run the command again, and check that nothing empties "
    "STYLEBENCH_CACHE and that every node shares it."
)


class Grid:
    def __init__(self, entries: list[Entry], out: Path, hardware: Hardware, cluster: Cluster | None = None) -> None:
        self.entries, self.out = entries, out
        held = {file: held_records(out, file) for file in {entry.place.file for entry in entries}}
        found = {entry: held[entry.place.file].get(entry.place.identity) for entry in entries}
        self.records: dict[Entry, Any] = {e: record for e, record in found.items() if record and e.is_current(record)}
        self._stale = sum(bool(record) for record in found.values()) - len(self.records)
        self.plan = Plan((entry.stage for entry in self._missing()), hardware, cluster)
        self._lineages = {entry: entry.stage.lineage() for entry in self._missing()}
        self._failures: dict[str, str] = {}

    def summary(self) -> str:
        """What is left to do, and what it takes."""
        records = f"Records: {len(self.entries)}, of which {self.out} holds {len(self.records)}."
        if self._stale:
            records += f" It holds {self._stale} more that changes have outdated, and these are computed again."
        lines = [records]
        datasets = to_generate(entry.place.dataset for entry in self._missing())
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
        return self.entries[0].cell.swept

    def listing(self) -> pd.DataFrame:
        """The stages behind the records that are missing."""
        rows = [("cached" if stage.done else "run", stage.title) for stage in self.plan.stages]
        return pd.DataFrame(rows, columns=["state", "stage"])

    def run(self, log: str | None = None) -> None:
        """Saves each record as soon as its stages are done."""
        notice(self.summary())
        for entry, record in self.records.items():
            mend_policy(entry, self.out)
            if (described := entry.described(record)) != record:
                save_record(described, self.out, extended=True)
                self.records[entry] = described
        with (
            tensorboard.logging(self.entries, self.out) if log else nullcontext(),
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

    def raise_failures(self) -> None:
        """Names the stages that hold the missing records up: those without a result that lack nothing themselves."""
        missing = list(self._missing())
        if not missing:
            return
        lines = [f"{len(missing)} of {len(self.entries)} records are missing, because these stages failed:"]
        for stage in stages_of(entry.stage for entry in missing):
            if stage.key in self._failures:
                lines.append(f"{stage.title}: {self._failures[stage.key]}")
            elif not stage.done and all(needed.done for needed in stage.needs.values()):
                lines.append(f"{stage.title}: {NO_RESULT.format(folder=stage.folder.path)}")
        raise TrainingError("\n  ".join(lines))

    def _missing(self) -> Iterator[Entry]:
        return (entry for entry in self.entries if entry not in self.records)

    def _record(self, keys: set[str]) -> None:
        for entry in self._missing():
            stages = self._lineages[entry]
            if not keys.isdisjoint(stages) and all(stage.done for stage in stages.values()):
                self.records[entry] = write_outputs(entry, self.out)
