"""What a finished trial leaves in the output folder: its record, its policy and its loss curves."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.engine.cache import Header
from stylebench.engine.stage import Stage
from stylebench.files import digest, write_text
from stylebench.machine import processor_name, versions
from stylebench.methods.trial import Trial, TrialStage
from stylebench.progress import notice
from stylebench.report.table import csv_text
from stylebench.results.files import save_record
from stylebench.results.records import ImitationRecord, Record
from stylebench.results.run import OfflineRun
from stylebench.tensors import DamagedFile, load_tensors

LIBRARIES = ("stylebench", "jax", "flax", "optax", "numpy", "gymnasium", "mujoco")


def write_outputs(trial: Trial, out: Path) -> Any:
    """The record comes last, because it is what marks the trial as done."""
    lineage = trial.trained.lineage() if trial.trained else {}
    headers = {stage: stage.folder.header for stage in lineage.values()}
    for stage, header in headers.items():
        if header.get("losses"):
            write_text(out / "losses" / f"{curve_name(trial, stage)}.csv", _as_csv(header["losses"]))
    trial.method.save(trial, policy_path(trial, out))
    training = [header for stage, header in headers.items() if stage is not trial.stage]
    record = make_record(trial, training, trial.stage.folder.header)
    save_record(record, out)
    return record


def make_record(trial: Trial, training: Sequence[Header], last: Header) -> Any:
    """From the headers of the stages that trained it, in order, and that of the stage that scored it."""
    headers = [*training, last]
    fields = trial.run.model_dump() | last["outcome"]
    if training and training[-1].get("scores"):
        fields["curve"] = training[-1]["scores"]
    if training:
        fields["training_seconds"] = round(sum(header["seconds"] for header in training), 1)
    reads = {name: stamp for header in reversed(headers) for name, stamp in header.get("reads", {}).items()}
    if reads:
        fields["reads"] = reads
    # Only running it can tell these. A `state` is that of a policy which earlier rollouts may have changed.
    shown = [reads, *(header.get("state") for header in headers), fields.get("policy_hash")]
    kind = Record if isinstance(trial.run, OfflineRun) else ImitationRecord
    return kind(
        key=digest([trial.key, shown]) if any(shown) else trial.key,
        versions=versions(*LIBRARIES),
        device=next((header["device"] for header in reversed(headers) if "device" in header), processor_name()),
        seconds=round(sum(header["seconds"] for header in headers), 1),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        **fields,
    )


def _as_csv(points: list[dict[str, float]]) -> str:
    return pd.DataFrame(points).rename(columns=csv_text).to_csv(index=False, lineterminator="\n")


def mend_policy(trial: Trial, out: Path) -> None:
    """Of a trial whose record is there already."""
    path = policy_path(trial, out)
    try:
        load_tensors(path)
    except DamagedFile:
        if path.exists() and trial.trained.done:
            notice(f"{path} is damaged, so it is written again.")
            trial.method.save(trial, path)
        elif path.exists():
            notice(f"warning: {path} is damaged. To train it again, remove its record or use a new --out.")


def curve_name(trial: Trial, stage: Stage) -> str:
    """DATASET/NAME. A stage that several algorithms share is named by the first."""
    words = [stage.kind, f"seed{trial.run.seed}", stage.key[:6]]
    if trial.run.criterion and (not isinstance(stage, TrialStage) or stage.labelled):
        words.insert(0, trial.run.criterion)
    return f"{file_name(trial.run.dataset.replace('/', ' '))}/{file_name(' '.join(words))}"


def policy_path(trial: Trial, out: Path) -> Path:
    """Names that differ only by spaces or letter case may share a plain path. Then the later one gains a hash."""
    run = trial.run
    if isinstance(run, OfflineRun):
        folder = out / "policies" / run.dataset / file_name(run.criterion)
        owner = {"criterion": run.criterion, "algorithm": run.algorithm}
    else:
        folder = out / "imitators" / file_name(run.task.replace(",", "").replace("/", " "))
        owner = {"task": run.task, "algorithm": run.algorithm}
    name = file_name(f"{run.algorithm}-{run.preset}{'-' + digest(run.overrides)[:6] if run.overrides else ''}")
    plain, hashed = (folder / f"{stem}-seed{run.seed}.safetensors" for stem in (name, f"{name}-{digest(owner)[:6]}"))
    try:
        header = load_tensors(plain, ())[1]
    except DamagedFile:
        header = {}
    return hashed if hashed.exists() or any(header.get(key, name) != name for key, name in owner.items()) else plain


def file_name(name: str) -> str:
    """Safe on any file system. A name that loses more than its spaces gains a hash, to stay distinct."""
    safe = re.sub(r"[^\w+-]", "-", name)
    return safe if safe == name.replace(" ", "-") and len(safe.encode()) < 150 else f"{safe[:50]}-{digest(name)[:6]}"
