"""Entries of either track, and the way to their records."""

from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.engine.cluster import Cluster
from stylebench.engine.hardware import Hardware
from stylebench.engine.plan import Plan
from stylebench.errors import TrainingError
from stylebench.progress import notice
from stylebench.results import tensorboard
from stylebench.results.entries import Entry
from stylebench.results.files import held_records, save_record
from stylebench.results.outputs import mend_policy, write_outputs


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
        stale = f" It holds {self._stale} more that changes have outdated, and these are computed again."
        held = f"Records: {len(self.entries)}, of which {self.out} holds {len(self.records)}."
        return f"{held}{stale if self._stale else ''} {self.plan.summary()}"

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
                for stage in (stage for stage in batch if stage.key in failures and not stage.done):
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
        for entry in self._missing():
            stages = self._lineages[entry]
            if not keys.isdisjoint(stages) and all(stage.done for stage in stages.values()):
                self.records[entry] = write_outputs(entry, self.out)
