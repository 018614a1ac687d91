"""Reading and writing files of records."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from stylebench.errors import StylebenchError
from stylebench.files import digest, write_text
from stylebench.results.records import VERSION, ImitationRecord, Record
from stylebench.schema import parse, read_text

MAX_FILE_BYTES = 200_000_000
KINDS = {kind.model_fields["format"].default: kind for kind in (Record, ImitationRecord)}


def read_any(path: Path) -> Iterator[tuple[Record | ImitationRecord, str]]:
    """Each record in a file, or in the `.jsonl` files under a folder, with its "file:line"."""
    if not path.exists():
        raise StylebenchError(f"{path} does not exist. Give a folder or a file that `stylebench evaluate` wrote.")
    for file in _record_files(path.rglob("*")) if path.is_dir() else [path]:
        for number, line in enumerate(read_text(file, MAX_FILE_BYTES).split("\n"), start=1):
            if line.strip():
                yield _parse_line(line, f"{file}:{number}"), f"{file}:{number}"


def read_records(path: Path) -> Iterator[tuple[Record, str]]:
    """Those of the offline track."""
    return ((record, where) for record, where in read_any(path) if isinstance(record, Record))


def held_records(folder: Path, name: str) -> dict[tuple[Any, ...], Any]:
    """What an output folder already holds in one file, by identity."""
    file = folder / f"{name}.jsonl"
    return {record.identity: record for record, _ in read_any(file)} if file.exists() else {}


def save_record(record: Record | ImitationRecord, folder: Path, extended: bool = False) -> None:
    """Into `folder/DATASET.jsonl`. A record that it replaces moves to `DATASET.replaced`, unless it `extended` it."""
    folder.mkdir(parents=True, exist_ok=True)
    name = record.file
    with FileLock(folder / ".lock"):
        held = held_records(folder, name)
        if record.identity in held and not extended:
            replaced = folder / f"{name}.replaced"
            earlier = replaced.read_text(encoding="utf-8") if replaced.exists() else ""
            write_text(replaced, earlier + held[record.identity].line())
        held[record.identity] = record
        write_text(folder / f"{name}.jsonl", "".join(held[k].line() for k in sorted(held)))


def _record_files(paths: Iterable[Path]) -> list[Path]:
    return sorted(p for p in paths if p.suffix.lower() == ".jsonl" and p.is_file() and not p.name.startswith("."))


def _parse_line(line: str, where: str) -> Any:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise StylebenchError(f"{where}: truncated or not JSON ({error}). Remove the line and run it again.") from None
    if not isinstance(fields, dict) or str(fields.get("format")) not in KINDS:
        raise StylebenchError(f"{where}: not a stylebench record. Move it out of the results.")
    if isinstance(fields.get("version"), int) and fields["version"] > VERSION:
        raise StylebenchError(
            f"{where}: record version {fields['version']} is newer than this stylebench reads ({VERSION}). Upgrade it."
        )
    if fields.pop("checksum", None) not in (None, digest(fields)):
        raise StylebenchError(
            f"{where} is damaged: it does not match its checksum. Remove the line and run it again, "
            "or if you edited it on purpose, remove its `checksum`."
        )
    return parse(KINDS[fields["format"]], fields, where)
