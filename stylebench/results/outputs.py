"""What a finished entry leaves in the output folder: its record, its policy and its loss curves."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.engine.stage import Stage
from stylebench.files import digest, write_text
from stylebench.methods.method import CellStage
from stylebench.progress import notice
from stylebench.results.entries import Entry
from stylebench.results.files import save_record
from stylebench.results.records import Record
from stylebench.tensors import DamagedFile, load_tensors


def write_outputs(entry: Entry, out: Path) -> Any:
    """The record comes last, because it is what marks the entry as done."""
    headers = {stage: stage.folder.header for stage in entry.stage.lineage().values()}
    for stage, header in ((stage, header) for stage, header in headers.items() if header.get("losses")):
        text = pd.DataFrame(header["losses"]).to_csv(index=False, lineterminator="\n")
        write_text(out / "losses" / f"{curve_name(entry, stage)}.csv", text)
    entry.cell.column.method.save(entry.cell, policy_path(entry, out))
    record = entry.record(list(headers.values()))
    save_record(record, out)
    return record


def mend_policy(entry: Entry, out: Path) -> None:
    """Of an entry whose record is there already."""
    path = policy_path(entry, out)
    try:
        load_tensors(path)
    except DamagedFile:
        if path.exists() and entry.cell.trained.done:
            notice(f"{path} is damaged, so it is written again.")
            entry.cell.column.method.save(entry.cell, path)
        elif path.exists():
            notice(f"warning: {path} is damaged. To train it again, remove its record or use a new --out.")


def curve_name(entry: Entry, stage: Stage) -> str:
    """DATASET/NAME. A stage that several columns share is named by the first."""
    labelled = entry.place.criterion and (not isinstance(stage, CellStage) or stage.labelled)
    words = [entry.place.criterion] * bool(labelled) + [stage.kind, f"seed{entry.cell.seed}", stage.key[:6]]
    return f"{file_name(entry.place.dataset.replace('/', ' '))}/{file_name(' '.join(words))}"


def policy_path(entry: Entry, out: Path) -> Path:
    """Names that differ only by spaces or letter case may share a plain path. Then the later one gains a hash."""
    place = entry.place
    if entry.kind is Record:
        folder, owner = out / "policies" / place.dataset / file_name(place.criterion), {"criterion": place.criterion}
    else:
        folder, owner = (
            out / "imitators" / file_name(place.task.replace(",", "").replace("/", " ")),
            {"task": place.task},
        )
    owner["algorithm"] = place.algorithm
    name = file_name(f"{place.algorithm}-{place.preset}{'-' + digest(place.overrides)[:6] if place.overrides else ''}")
    plain, hashed = (folder / f"{stem}-seed{place.seed}.safetensors" for stem in (name, f"{name}-{digest(owner)[:6]}"))
    try:
        header = load_tensors(plain, ())[1]
    except DamagedFile:
        header = {}
    return hashed if hashed.exists() or any(header.get(key, name) != name for key, name in owner.items()) else plain


def file_name(name: str) -> str:
    """Safe on any file system. A name that loses more than its spaces gains a hash, to stay distinct."""
    safe = re.sub(r"[^\w+-]", "-", name)
    return safe if safe == name.replace(" ", "-") and len(safe.encode()) < 150 else f"{safe[:50]}-{digest(name)[:6]}"
