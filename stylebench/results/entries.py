"""The one place that builds records. An entry is all of a record that is known before its stages have run."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stylebench.data.cards import shipped_cards
from stylebench.engine.stage import Stage
from stylebench.errors import StylebenchError
from stylebench.files import digest
from stylebench.machine import processor_name, versions
from stylebench.methods.jax_mode import FORMAT_1_MODE, current_mode
from stylebench.methods.method import Cell, OfflineCell, has_steps
from stylebench.methods.settings import preset_hash
from stylebench.protocols import stage as rollouts
from stylebench.protocols.protocol import Protocol
from stylebench.results.records import VERSION, ImitationRecord, Record

if TYPE_CHECKING:
    from stylebench.methods.state_only.online import ImitationCell

LIBRARIES = ("stylebench", "jax", "flax", "optax", "numpy", "gymnasium", "mujoco")
_DESCRIPTIVE = ("family", "sees", "robustness_protocols", "demonstrated_return")  # they change no score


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

    @cached_property
    def key(self) -> str:
        return digest([self.stage.identity, {k: value for k, value in self.fields.items() if k not in _DESCRIPTIVE}])

    def is_current(self, record: Any) -> bool:
        """Whether running it again would repeat this record's scores."""
        if self._score_steps and not has_steps(record.curve, self._score_steps):
            return False
        return record.key == self.key if record.key else self._fits_format_1(record)

    def described(self, record: Any) -> Any:
        """A current record, with what its method now says of itself."""
        described = {name: self.fields[name] for name in _DESCRIPTIVE if name in self.fields}
        return record.model_copy(update=described) if record.key else record

    def record(self, headers: Sequence[dict[str, Any]]) -> Any:
        """From those of its stages, in order."""
        curve = headers[-2].get("scores") if len(headers) > 1 else None
        return self.kind(
            format=self.place.format,
            version=VERSION,
            key=self.key,
            **self.fields,
            **headers[-1]["outcome"] | ({"curve": curve} if curve else {}),
            versions=versions(*LIBRARIES),
            device=next((header["device"] for header in reversed(headers) if "device" in header), processor_name()),
            seconds=round(sum(header["seconds"] for header in headers), 1),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
        )

    @property
    def _score_steps(self) -> tuple[int, ...]:
        return getattr(self.cell.trained, "score_steps", ())

    def _fits_format_1(self, record: Any) -> bool:
        """It has no key, so it must state all that determines the result, or predate any other choice."""
        cell, stated = self.cell, {name: getattr(record, name) for name in record.model_fields_set}
        try:
            stated["settings"] = cell.column.method.used(record.settings)
        except StylebenchError:
            return False
        if self.kind is Record:
            judged = sorted(result.label for result in [*record.labels, *record.unseen]) == cell.criterion.prompts
            judged &= not cell.can_fall  # it counted only the steps before a fall
        else:
            criterion = cell.demonstrations.criterion
            judged = not criterion or criterion in (c for card in shipped_cards().values() for c in card.criteria)
            judged &= not cell.demonstrations.can_fall
        unchanged = cell.column.method.version == rollouts.VERSION == 1 and current_mode() == FORMAT_1_MODE
        return judged and unchanged and all(stated.get(name, value) == value for name, value in self.fields.items())


def offline_entry(cell: OfflineCell, protocol: Protocol, protocol_hash: str, robustness: Sequence[str] = ()) -> Entry:
    method = cell.column.method
    fields = {
        "dataset": cell.card.name,
        "criterion": cell.criterion.name,
        "protocol": protocol.name,
        "protocol_hash": protocol_hash,
        "robustness_protocols": list(robustness),
        "family": method.family,
        "sees": method.seen(cell.settings) if cell.preset else [],
        "external": cell.column.external,
        "preset_hash": preset_hash(cell.preset, cell.card.scopes) if cell.preset and method.budgeted else None,
        "dataset_hash": cell.source.content_hash,
        "criterion_hash": cell.criterion_hash,
        "code_hash": cell.column.code_hash,
        "card_criteria": list(cell.card.by_name),
        "reference_returns": cell.card.reference_returns,
    }
    return Entry(cell, rollouts.Rollout.of(cell, protocol, protocol_hash), Record, _shared(cell) | fields)


def imitation_entry(cell: "ImitationCell") -> Entry:
    demos = cell.demonstrations
    fields: dict[str, Any] = {"dataset": demos.source, "criterion": demos.criterion_name, "label": demos.label_name}
    fields |= {"demonstrations_hash": demos.content_hash, "criterion_hash": demos.criterion_hash}
    fields |= {} if demos.mean_return is None else {"demonstrated_return": demos.mean_return}
    return Entry(cell, cell.trained, ImitationRecord, _shared(cell) | fields)


def _shared(cell: Cell) -> dict[str, Any]:
    named = {"algorithm": cell.column.name, "seed": cell.seed, "preset": cell.preset}
    return named | {"overrides": cell.overrides, "settings": cell.settings}
