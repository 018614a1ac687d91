"""Entries of either track, and the way to their records."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stylebench.engine.hardware import Hardware
from stylebench.engine.plan import Plan
from stylebench.engine.slurm import Cluster
from stylebench.errors import TrainingError
from stylebench.progress import notice
from stylebench.results.entries import Entry
from stylebench.results.outputs import write_outputs
from stylebench.results.records import held_records


class Grid:
    def __init__(self, entries: list[Entry], out: Path, hardware: Hardware, cluster: Cluster | None = None) -> None:
        self.entries, self.out = entries, out
        held = {file: held_records(out, file) for file in {entry.place.file for entry in entries}}
        found = {entry: held[entry.place.file].get(entry.place.identity) for entry in entries}
        self.records: dict[Entry, Any] = {e: record for e, record in found.items() if record and e.is_current(record)}
        self.plan = Plan((entry.stage for entry in self._missing()), hardware, cluster)
        self._failures: dict[str, str] = {}

    def summary(self) -> str:
        return f"Records: {len(self.entries)}, of which {self.out} holds {len(self.records)}. {self.plan.summary()}"

    def run(self) -> None:
        """Saves each record as soon as its stages are done."""
        notice(self.summary())
        self._record({stage.key for stage in self.plan.stages})
        for batch, failures in self.plan.run():
            for stage in (stage for stage in batch if stage.key in failures and not stage.folder.done):
                self._failures[stage.title] = failures[stage.key]
                notice(f"Failed: {stage.title}")
            self._record({stage.key for stage in batch})

    def raise_failures(self) -> None:
        if missing := len(self.entries) - len(self.records):
            causes = "".join(f"\n  {title}: {cause}" for title, cause in self._failures.items())
            count = f"{missing} of {len(self.entries)}"
            raise TrainingError(f"{count} records are missing, because these stages failed:{causes}")

    def _missing(self) -> Iterator[Entry]:
        return (entry for entry in self.entries if entry not in self.records)

    def _record(self, keys: set[str]) -> None:
        for entry in (entry for entry in self._missing() if entry.stage.key in keys and entry.stage.folder.done):
            self.records[entry] = write_outputs(entry, self.out)
