"""The one place that builds records. An entry is all of a record that is known before its stages have run."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from stylebench.engine.stage import Stage
from stylebench.machine import processor_name, versions
from stylebench.methods.method import Cell, OfflineCell
from stylebench.methods.settings import preset_hash
from stylebench.methods.state_only.online import ImitationCell
from stylebench.protocols.stage import Rollout
from stylebench.results.records import ImitationRecord, Record

LIBRARIES = ("stylebench", "jax", "flax", "optax", "numpy", "gymnasium", "mujoco")


@dataclass(frozen=True, eq=False)
class Entry:
    cell: Any
    stage: Stage  # the last, whose header holds the `outcome`
    kind: type[Record | ImitationRecord]
    fields: dict[str, Any]

    @cached_property
    def place(self) -> Any:
        """A record without scores, for its `identity`, `task` and `file`."""
        return self.kind.model_construct(**self.fields)

    def is_current(self, record: Record | ImitationRecord) -> bool:
        """Whether running it again would repeat this record."""
        stated = dict(record) | {"settings": self.cell.column.method.used(record.settings)}
        return all(stated[name] == value for name, value in self.fields.items())

    def record(self, headers: Sequence[dict[str, Any]]) -> Any:
        """From those of its stages, in order."""
        return self.kind(
            **self.fields,
            **headers[-1]["outcome"],
            versions=versions(*LIBRARIES),
            device=next((header["device"] for header in reversed(headers) if "device" in header), processor_name()),
            seconds=round(sum(header["seconds"] for header in headers), 1),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
        )


def offline_entry(cell: OfflineCell, episodes: int) -> Entry:
    fields = {
        "dataset": cell.card.name,
        "criterion": cell.criterion.name,
        "external": cell.column.external,
        "preset_hash": cell.preset and preset_hash(cell.preset, cell.card.scopes),
        "dataset_hash": cell.source.content_hash,
        "criterion_hash": cell.criterion_hash,
        "code_hash": cell.column.code_hash,
        "card_criteria": list(cell.card.by_name),
        "reference_returns": cell.card.reference_returns,
    }
    return Entry(cell, Rollout.of(cell, episodes), Record, _shared(cell) | fields)


def imitation_entry(cell: ImitationCell) -> Entry:
    demos = cell.demonstrations
    task = {"dataset": demos.source, "criterion": demos.criterion_name, "label": demos.label_name}
    return Entry(
        cell, cell.trained, ImitationRecord, _shared(cell) | task | {"demonstrations_hash": demos.content_hash}
    )


def _shared(cell: Cell) -> dict[str, Any]:
    named = {"algorithm": cell.column.name, "seed": cell.seed, "preset": cell.preset}
    return named | {"overrides": cell.overrides, "settings": cell.settings}
