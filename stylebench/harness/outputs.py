"""What a finished cell leaves in the output folder: its record, its policy and its loss curves."""

import csv
import io
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from stylebench.files import digest, write_text
from stylebench.harness import cache
from stylebench.harness.execute import trained_policy
from stylebench.harness.plan import Cell
from stylebench.harness.policy import save_policy
from stylebench.harness.records import Record, save_record
from stylebench.harness.settings import preset_hash
from stylebench.harness.stages import Stage
from stylebench.machine import processor_name, versions

LIBRARIES = ("stylebench", "jax", "flax", "optax", "numpy", "gymnasium", "mujoco")


def identity(cell: Cell) -> tuple[str, str, str, str, str, int]:
    return cell.card.name, cell.criterion.name, cell.column.name, cell.preset, digest(cell.overrides), cell.seed


def is_current(record: Record, cell: Cell) -> bool:
    """Whether running the cell again would repeat this record."""
    settings = cell.settings.model_dump(mode="json", include=set(record.settings))
    made_from = record.dataset_hash, record.criterion_hash, record.code_hash, record.settings
    same = made_from == (cell.source.content_hash, cell.criterion_hash, cell.column.code_hash, settings)
    return same and sorted(result.label for result in [*record.labels, *record.unseen]) == cell.criterion.prompts


def policy_path(cell: Cell, out: Path) -> Path:
    folder = out / "policies" / cell.card.name / file_name(cell.criterion.name)
    return folder / weights_name(cell.column.name, cell.preset, cell.overrides, cell.seed)


def weights_name(algorithm: str, preset: str, overrides: dict[str, Any], seed: int) -> str:
    name = f"{algorithm}-{preset}{'-' + digest(overrides)[:6] if overrides else ''}"
    return f"{file_name(name)}-seed{seed}.safetensors"


def write_outputs(cell: Cell, out: Path) -> Record:
    """The record comes last, because it is what marks the cell as done."""
    headers = {stage: cache.read_header(cache.result_path(key)) or {} for key, stage in cell.rollout.lineage().items()}
    for stage, header in headers.items():
        if "curves" in header:
            _write_curves(stage, header["curves"], out)
    trained = cell.rollout.upstream.get("policy")
    if trained:
        save_policy(trained_policy(cell.rollout), policy_path(cell, out))
    results = headers[cell.rollout]["labels"]
    record = Record(
        dataset=cell.card.name,
        criterion=cell.criterion.name,
        algorithm=cell.column.name,
        seed=cell.seed,
        external=cell.column.external,
        preset=cell.preset,
        preset_hash=preset_hash(cell.preset, cell.card.scopes),
        overrides=cell.overrides,
        settings=cell.settings.model_dump(mode="json"),
        dataset_hash=cell.source.content_hash,
        criterion_hash=cell.criterion_hash,
        code_hash=cell.column.code_hash,
        card_criteria=list(cell.card.by_name),
        reference_returns=cell.card.reference_returns,
        labels=[result for result in results if result["label"] not in cell.unseen],
        unseen=[result for result in results if result["label"] in cell.unseen],
        versions=versions(*LIBRARIES),
        device=headers[trained]["device"] if trained else processor_name(),
        seconds=round(sum(header["seconds"] for header in headers.values()), 1),
        created=now(),
    )
    save_record(record, out)
    return record


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _write_curves(stage: Stage, curves: dict[str, list[Any]], out: Path) -> None:
    name = f"{stage.criterion.name + ' ' if stage.criterion else ''}{stage.kind} seed{stage.seed} {stage.key[:6]}"
    path = out / "losses" / stage.source.dataset / f"{file_name(name)}.csv"
    if not path.exists():
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([list(curves), *zip(*curves.values(), strict=True)])
        write_text(path, text.getvalue())


def file_name(name: str) -> str:
    """Safe on any file system. A name that loses more than its spaces gains a hash, to stay distinct."""
    safe = re.sub(r"[^\w+-]", "-", name)
    return safe if safe == name.replace(" ", "-") and len(safe.encode()) < 150 else f"{safe[:50]}-{digest(name)[:6]}"
