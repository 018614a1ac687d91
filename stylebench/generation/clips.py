"""A CSV file of clips: stretches of episodes that someone has given a label."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from stylebench.criteria.criterion import MAX_LABELS
from stylebench.errors import StylebenchError
from stylebench.schema import read_text

MAX_BYTES = 20_000_000
LEAST_CLIPS, LEAST_EPISODES = 5, 3  # of each label


class Clip(NamedTuple):
    episode: int
    start: int
    end: int  # the step after its last
    label: str


def read_clips(path: Path, lengths: Sequence[int]) -> list[Clip]:
    """In the order of their steps. `lengths` are those of the dataset's episodes."""
    lines: dict[Clip, int] = {}
    for line, cells in _rows(path):
        clip = _parsed(f"{path}, line {line}", cells, lengths)
        lines.setdefault(clip, line)
    clips = sorted(lines)
    _check_overlaps(path, clips, lines)
    _check_labels(path, clips)
    return clips


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    """Each line's number and its four cells. Lines above the header and other columns are passed over."""
    text = read_text(path, MAX_BYTES)
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True)
        with suppress(csv.Error):
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
            for index, (_, cells) in enumerate(rows):
                header = [cell.lower() for cell in cells]
                if all(header.count(name) == 1 for name in Clip._fields):
                    return [(line, _in_order(f"{path}, line {line}", header, row)) for line, row in rows[index + 1 :]]
    raise StylebenchError(f"{path} is not a well-formed CSV file with the header {','.join(Clip._fields)}.")


def _in_order(where: str, header: list[str], cells: list[str]) -> list[str]:
    if any(cells[len(header) :]):
        raise StylebenchError(f"{where}: it has more cells than the header. Put a label with a comma in quotes.")
    named = dict(zip(header, cells, strict=False))
    return [named.get(name, "") for name in Clip._fields]


def _parsed(where: str, cells: list[str], lengths: Sequence[int]) -> Clip:
    *numbers, label = cells
    episode, start, end = (_count(f"{where}: {name}", text) for name, text in zip(Clip._fields, numbers, strict=False))
    label = unicodedata.normalize("NFC", label)
    if not label or "Cc" in map(unicodedata.category, label):
        raise StylebenchError(f"{where}: the label must be a name, not {label!r}.")
    if episode >= len(lengths):
        raise StylebenchError(f"{where}: the dataset's episodes are 0 to {len(lengths) - 1}, and not {episode}.")
    if not start < end <= lengths[episode]:
        raise StylebenchError(
            f"{where}: steps {start} to {end} are no clip of episode {episode}, which has {lengths[episode]:,}. "
            "Steps count from 0, and `end` is the one after the last."
        )
    return Clip(episode, start, end, label)


def _count(what: str, text: str) -> int:
    with suppress(ValueError):
        if float(text).is_integer() and float(text) >= 0:
            return int(float(text))
    raise StylebenchError(f"{what} must be a whole number from 0, not {text!r}.")


def _check_overlaps(path: Path, clips: list[Clip], lines: dict[Clip, int]) -> None:
    furthest: dict[int, Clip] = {}  # by episode
    for clip in clips:
        other = furthest.setdefault(clip.episode, clip)
        if clip.start < other.end and clip.label != other.label:
            raise StylebenchError(f"{path}: lines {lines[other]} and {lines[clip]} give a step two labels.")
        if clip.end > other.end:
            furthest[clip.episode] = clip


def _check_labels(path: Path, clips: list[Clip]) -> None:
    counts = Counter(clip.label for clip in clips)
    if not 2 <= len(counts) <= MAX_LABELS:
        raise StylebenchError(f"a criterion has 2 to {MAX_LABELS} labels, and the clips of {path} have {len(counts)}.")
    spellings: dict[str, str] = {}
    for label in counts:
        if spellings.setdefault(label.lower(), label) != label:
            raise StylebenchError(f"{path} has both {spellings[label.lower()]!r} and {label!r}. Spell them alike.")
    for label, count in counts.items():
        episodes = len({clip.episode for clip in clips if clip.label == label})
        if count < LEAST_CLIPS or episodes < LEAST_EPISODES:
            raise StylebenchError(
                f"{path} has too few clips of {label!r}: {count} from {episodes} episodes. Each label needs "
                f"{LEAST_CLIPS} from {LEAST_EPISODES} episodes, so that some can be held out."
            )
