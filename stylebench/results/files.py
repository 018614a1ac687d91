"""Reading and writing files of records: one line of JSON each, which ends with its checksum."""

import gc
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import ValidationError

from stylebench.errors import StylebenchError
from stylebench.files import digest, write_text
from stylebench.results import migrate
from stylebench.results.records import VERSION, ImitationRecord, Record
from stylebench.results.run import Identity
from stylebench.schema import parse, read_text

MAX_FILE_BYTES = 200_000_000
KINDS = {kind.model_fields["format"].default: kind for kind in (Record, ImitationRecord)}
CHECKSUM = ',"checksum":'

AnyRecord = Record | ImitationRecord


def read_any(path: Path) -> list[tuple[AnyRecord, str]]:
    """Each record in a file, or in the `.jsonl` files under a folder, with its "file:line"."""
    if not path.exists():
        raise StylebenchError(f"{path} does not exist. Give a folder or a file that `stylebench evaluate` wrote.")
    files = sorted(filter(_holds_records, path.rglob("*"))) if path.is_dir() else [path]
    collecting = gc.isenabled()
    gc.disable()  # which would scan the growing heap again and again, and double the time
    try:
        return [(_parse_line(line, where), where) for file in files for line, where in _lines(file)]
    finally:
        gc.freeze()  # these two age what was read, so that the next collections pass it over
        gc.unfreeze()
        if collecting:
            gc.enable()


def read_records(path: Path) -> list[tuple[Record, str]]:
    """Those of the offline track."""
    return [(record, where) for record, where in read_any(path) if isinstance(record, Record)]


def held_records(folder: Path, name: str) -> dict[Identity, Any]:
    """What an output folder already holds in one file."""
    file = folder / f"{name}.jsonl"
    if not file.exists():
        return {}
    with FileLock(folder / ".lock"):  # another command may be adding a line
        return {record.identity: record for record, _ in read_any(file)}


def as_line(record: AnyRecord) -> str:
    fields = {"format": record.format, "version": record.version} | record.model_dump(mode="json", exclude_unset=True)
    text = _compact(fields)
    return f'{text[:-1]}{CHECKSUM}"{_checksum(text)}"}}\n'


def save_record(record: AnyRecord, folder: Path, extended: bool = False) -> None:
    """Into `folder/DATASET.jsonl`. A record that it replaces moves to `DATASET.replaced`, unless it `extended` it."""
    folder.mkdir(parents=True, exist_ok=True)
    file, mark = folder / f"{record.file}.jsonl", digest(record.identity)
    with FileLock(folder / ".lock"):
        marks = _read_index(file)
        if marks is not None and mark not in marks:
            _append(file, as_line(record))
            _index_of(file).write_text(f"{marks}{mark} {_stamp(file)}")
            return
        lines = _identified(file)
        replaced = [line for identity, line in lines if identity == record.identity]
        if replaced and not extended:
            archive = file.with_suffix(".replaced")
            earlier = archive.read_text(encoding="utf-8") if archive.exists() else ""
            write_text(archive, "".join([earlier, *replaced]))
        kept = [(identity, line) for identity, line in lines if identity != record.identity]
        _rewrite(file, [*kept, (record.identity, as_line(record))])


def sort_records(folder: Path, name: str) -> None:
    """So that a file does not depend on the order in which its runs ended."""
    with FileLock(folder / ".lock"):
        _rewrite(folder / f"{name}.jsonl", _identified(folder / f"{name}.jsonl"))


def _identified(file: Path) -> list[tuple[Identity, str]]:
    """Its lines just as they are, even those of an older format."""
    return [(_parse_line(line, where).identity, f"{line}\n") for line, where in _lines(file)] if file.exists() else []


def _rewrite(file: Path, lines: list[tuple[Identity, str]]) -> None:
    write_text(file, "".join(line for _, line in sorted(lines)))
    _index_of(file).write_text("".join(f"{digest(identity)} " for identity, _ in lines) + _stamp(file))


def _index_of(file: Path) -> Path:
    """It holds a hash of each record's identity, so that a new one is saved without reading the others."""
    return file.with_name(f".{file.stem}.index")


def _read_index(file: Path) -> str | None:
    """None unless it was written whole, for the file as it now is."""
    with suppress(OSError, UnicodeError):
        text, stamp = _index_of(file).read_text(), _stamp(file)
        return text.removesuffix(stamp) if text.endswith(stamp) else None
    return None


def _stamp(file: Path) -> str:
    status = file.stat()
    return f"({status.st_size} {status.st_ctime_ns})"


def _append(file: Path, line: str) -> None:
    """In one write, which is taken back if the disk has no room for all of it."""
    with file.open("ab", buffering=0) as stream:
        size, content = stream.tell(), line.encode()
        if stream.write(content) < len(content):
            stream.truncate(size)
            raise StylebenchError(f"there is no room left to write to {file}.")
        os.fsync(stream.fileno())


def _holds_records(path: Path) -> bool:
    return path.suffix.lower() == ".jsonl" and path.is_file() and not path.name.startswith(".")


def _lines(file: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_text(file, MAX_FILE_BYTES).split("\n"), start=1):
        if line.strip():
            yield line, f"{file}:{number}"


def _compact(fields: dict[str, Any]) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _parse_line(line: str, where: str) -> Any:
    # An offline record, just as it was written, goes straight from its text.
    text, _, ending = line.rpartition(CHECKSUM)
    if ending == f'"{_checksum(text + "}")}"}}':
        with suppress(ValidationError):
            return Record.model_validate_json(text + "}")
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise StylebenchError(f"{where}: truncated or not JSON ({error}). Remove the line and run it again.") from None
    if not isinstance(fields, dict) or str(fields.get("format")) not in KINDS:
        raise StylebenchError(f"{where}: not a stylebench record. Move it out of the results.")
    version, checksum = fields.get("version", 1), fields.pop("checksum", None)
    if isinstance(version, int) and version > VERSION:
        raise StylebenchError(
            f"{where}: record version {version} is newer than this stylebench reads ({VERSION}). Upgrade it."
        )
    if checksum and checksum != _checksum(_compact(fields)) and not migrate.matches_checksum(fields, checksum):
        raise StylebenchError(
            f"{where} is damaged: it does not match its checksum. Remove the line and run it again, "
            "or if you edited it on purpose, remove its `checksum`."
        )
    if version in range(1, VERSION):
        try:
            fields = migrate.migrated(fields)
        except (KeyError, TypeError, AttributeError) as error:
            raise StylebenchError(f"{where}: not a whole record of version {version} ({error!r}).") from None
    return parse(KINDS[fields["format"]], fields, where)
