"""Result records: one line of JSON for each (dataset, criterion, algorithm, settings, seed)."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import pandas as pd
from filelock import FileLock
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from stylebench.errors import StylebenchError
from stylebench.files import digest, write_text
from stylebench.schema import Strict, parse, read_text

VERSION = 1
MAX_FILE_BYTES = 200_000_000

Text = Annotated[str, Field(min_length=1, max_length=200)]
Percent = Annotated[float, Field(ge=0, le=100)]


class LabelResult(Strict):
    """The episodes that were prompted with one label."""

    label: NonNegativeInt
    name: Text
    alignments: Annotated[list[Percent], Field(min_length=1)]
    returns: list[float]  # raw, not normalised
    steps: list[PositiveInt]
    parts: dict[str, list[Percent]] = Field(default_factory=dict)  # of a combination: each one's own alignments
    transition_kl: NonNegativeFloat | None = Field(default=None, exclude_if=lambda value: value is None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if {len(self.returns), len(self.steps), *map(len, self.parts.values())} != {len(self.alignments)}:
            raise ValueError("alignments, returns and steps must have one entry for each episode")
        return self

    @property
    def alignment(self) -> float:
        return sum(self.alignments) / len(self.alignments)


class BaseRecord(Strict):
    """What both tracks keep on a run."""

    format: str
    version: Literal[1] = 1
    dataset: Text  # or a Minari id of demonstrations
    algorithm: Text
    seed: NonNegativeInt
    overrides: dict[str, Any]  # what `--set` changed
    settings: dict[str, Any]  # those that its method uses; for a policy trained elsewhere, whatever its author reports
    versions: dict[str, str]
    device: Text
    seconds: NonNegativeFloat  # of all the stages behind this record, shared ones in full
    created: Text  # ISO 8601, UTC


class Record(BaseRecord):
    format: Literal["stylebench-record"] = "stylebench-record"
    criterion: Text
    external: bool  # not one of the shipped algorithms
    preset: Text | None  # None for a policy that was trained elsewhere
    preset_hash: Text | None  # of the preset's settings, which a later release may change
    dataset_hash: Text
    criterion_hash: Text
    code_hash: Text | None  # of the algorithm
    card_criteria: list[Text]  # the criteria that the dataset's score is the mean of
    reference_returns: tuple[float, float]
    labels: Annotated[list[LabelResult], Field(min_length=1)]
    unseen: list[LabelResult] = Field(default_factory=list)  # combinations that the data lacks; in no mean

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.reference_returns[0] >= self.reference_returns[1]:
            raise ValueError("reference_returns must increase")
        if len({result.label for result in self.labels}) < len(self.labels):
            raise ValueError("a label appears twice")
        return self

    @property
    def task(self) -> str:
        return f"{self.dataset}, {self.criterion}"

    @property
    def file(self) -> str:
        return self.dataset

    @property
    def identity(self) -> tuple[str, str, str, str, str, int]:
        """Two records with the same identity claim the same place in the same table."""
        return self.dataset, self.criterion, self.algorithm, self.preset or "", digest(self.overrides), self.seed

    def label_return(self, result: LabelResult) -> float:
        """Mean normalized return of one label's episodes: 0 and 100 at the reference returns, unclipped."""
        low, high = self.reference_returns
        return 100 * (sum(result.returns) / len(result.returns) - low) / (high - low)


class Scores(Strict):
    """Of an imitator's test episodes."""

    returns: Annotated[list[float], Field(min_length=1)]
    alignments: list[Percent]  # empty without a label
    prediction_gap: NonNegativeFloat | None


class CurvePoint(Scores):
    steps: PositiveInt  # in the environment, so far
    losses: dict[str, float]


class ImitationRecord(Scores, BaseRecord):
    """One run of the state-only track. It learns online, so it is never a `Record`."""

    file: ClassVar[str] = "imitation"  # no dataset has this name, as it lacks a version
    format: Literal["stylebench-imitation-record"] = "stylebench-imitation-record"
    criterion: Text | None
    label: Text | None
    preset: Text
    demonstrations_hash: Text
    transition_kl: NonNegativeFloat | None = None  # None without the `imitation` extra
    curve: Annotated[list[CurvePoint], Field(min_length=1)]

    @property
    def task(self) -> str:
        return f"{self.dataset}, {self.criterion} {self.label}" if self.criterion else self.dataset

    @property
    def identity(self) -> tuple[str, str, str, str, int]:
        return self.task, self.preset, digest(self.overrides), self.algorithm, self.seed


KINDS = {kind.model_fields["format"].default: kind for kind in (Record, ImitationRecord)}


def label_frame(records: Iterable[Record]) -> pd.DataFrame:
    """A row for each record and label, with the means over its episodes."""
    columns = ["dataset", "criterion", "algorithm", "seed", "label", "alignment", "normalized_return"]
    rows = [
        (r.dataset, r.criterion, r.algorithm, r.seed, result.name, result.alignment, r.label_return(result))
        for r in sorted(records, key=lambda record: record.identity)
        for result in r.labels
    ]
    return pd.DataFrame(rows, columns=columns)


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


def save_record(record: Record | ImitationRecord, folder: Path) -> None:
    """Add a record to `folder/DATASET.jsonl`. One that it replaces moves to `DATASET.replaced`."""
    folder.mkdir(parents=True, exist_ok=True)
    name = record.file
    with FileLock(folder / ".lock"):
        held = held_records(folder, name)
        if record.identity in held:
            replaced = folder / f"{name}.replaced"
            earlier = replaced.read_text(encoding="utf-8") if replaced.exists() else ""
            write_text(replaced, earlier + held[record.identity].model_dump_json() + "\n")
        held[record.identity] = record
        write_text(folder / f"{name}.jsonl", "".join(held[k].model_dump_json() + "\n" for k in sorted(held)))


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
    return parse(KINDS[fields["format"]], fields, where)
