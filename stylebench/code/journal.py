"""From the notes of what a run touched to what it depends on."""

import json
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from stylebench.code.reads import UNKNOWN, Reads, remember_as_left, stamp

MOST_READS = 2000


class Note(NamedTuple):
    how: str  # read, sought (and not found), named (in users' code) or written
    name: str  # of the read
    stamp: str


def read_journal(path: Path) -> list[Note]:
    notes = []
    with suppress(FileNotFoundError):
        for line in path.read_text(errors="replace").splitlines():
            with suppress(ValueError, TypeError):  # cut off by a kill
                notes.append(Note(*json.loads(line)))
    return notes


def reads_so_far(journal: Path) -> Reads:
    """Of a run that was cut off. Neither its outputs nor what cannot be established cost it its checkpoints."""
    notes = read_journal(journal)
    reads = _inputs(notes, _written(notes))
    return {name: value for name, value in reads.items() if value != UNKNOWN}


def final_reads(notes: list[Note]) -> Reads:
    """Of a run that has just ended. A file that it looked at and then wrote counts only if someone else changes it."""
    written, opened = _written(notes), {_subject(note.name) for note in notes if note.how == "read"}
    for how, name, then in notes:
        if how == "named" and _subject(name) not in opened and stamp(name) != then:  # native code wrote it
            written.setdefault(_subject(name), then)
    reads = _inputs(notes, written)
    looked_at = opened | {_subject(note.name) for note in notes if note.how == "sought"}
    for file, before in written.items():
        left = remember_as_left(file, before)
        if file in looked_at:
            reads[f"shared {file}"] = f"{before} {left}"
    if len(reads) > MOST_READS:
        return {f"untraced a run with over {MOST_READS:,} files": UNKNOWN}
    return dict(sorted(reads.items()))


def _written(notes: list[Note]) -> dict[str, str]:
    """With the stamp that each had before."""
    return {_subject(note.name): note.stamp for note in reversed(notes) if note.how == "written"}


def _inputs(notes: list[Note], written: dict[str, str]) -> Reads:
    """Without the files that it wrote, and the listings that hold those."""
    opened = {_subject(note.name) for note in notes if note.how == "read"}
    folders = {str(Path(file).parent) for file in written}
    reads: Reads = {}
    for how, name, value in notes:
        kind, _, subject = name.partition(" ")
        is_output = subject in written or (kind == "folder" and subject in folders)
        is_output = is_output or (kind == "pattern" and any(fnmatch(file, subject) for file in written))
        if is_output or (how == "named" and subject in opened):
            continue
        if reads.setdefault(name, value) != value:
            reads[name] = UNKNOWN  # it was edited while the run went on
    return reads


def _subject(name: str) -> str:
    return name.partition(" ")[2]
