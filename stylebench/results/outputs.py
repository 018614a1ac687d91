"""What a finished entry leaves in the output folder: its record, its policy and its loss curves."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.files import digest, write_text
from stylebench.results.entries import Entry
from stylebench.results.records import Record, save_record


def write_outputs(entry: Entry, out: Path) -> Any:
    """The record comes last, because it is what marks the entry as done."""
    headers = {stage: stage.folder.header for stage in entry.stage.lineage().values()}
    for stage, header in ((stage, header) for stage, header in headers.items() if "losses" in header):
        *criterion, seed = stage.about.split(", ")[1:]
        name = file_name(" ".join([*criterion, stage.kind, seed.replace(" ", ""), stage.key[:6]]))
        text = pd.DataFrame(header["losses"]).to_csv(index=False, lineterminator="\n")
        write_text(out / "losses" / entry.place.dataset / f"{name}.csv", text)
    entry.cell.column.method.save(entry.cell, policy_path(entry, out))
    record = entry.record(list(headers.values()))
    save_record(record, out)
    return record


def policy_path(entry: Entry, out: Path) -> Path:
    place = entry.place
    name = f"{place.algorithm}-{place.preset}{'-' + digest(place.overrides)[:6] if place.overrides else ''}"
    if entry.kind is Record:
        folder = out / "policies" / place.dataset / file_name(place.criterion)
    else:
        folder = out / "imitators" / file_name(place.task.replace(",", "").replace("/", " "))
    return folder / f"{file_name(name)}-seed{place.seed}.safetensors"


def file_name(name: str) -> str:
    """Safe on any file system. A name that loses more than its spaces gains a hash, to stay distinct."""
    safe = re.sub(r"[^\w+-]", "-", name)
    return safe if safe == name.replace(" ", "-") and len(safe.encode()) < 150 else f"{safe[:50]}-{digest(name)[:6]}"
