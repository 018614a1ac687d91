"""Writing a Minari dataset so that it appears whole or not at all. `place` is its folder in the store."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from minari.storage.datasets_root_dir import get_dataset_path

from stylebench.files import exclusive


@contextmanager
def locked(place: Path) -> Iterator[None]:
    """Be the only writer of a dataset, and tidy up after one that was killed."""
    _staging(place).mkdir(parents=True, exist_ok=True)
    with exclusive(_staging(place) / "lock", f"writing {place.name}"):
        try:
            _tidy(place)
            yield
        finally:
            _tidy(place)


@contextmanager
def drafting(place: Path) -> Iterator[Path]:
    """A folder to write in, which replaces `place` once it is complete. Use it under `locked`."""
    draft = _staging(place) / "draft"
    draft.mkdir()
    yield draft
    for path in (draft / "data").iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    if place.exists():
        place.rename(_staging(place) / "previous")
    draft.rename(place)


def _staging(place: Path) -> Path:
    # Hidden, because a visible draft would crash `minari list`.
    return get_dataset_path(".stylebench") / place.relative_to(get_dataset_path())


def _tidy(place: Path) -> None:
    previous = _staging(place) / "previous"
    if previous.exists() and not place.exists():  # stopped between the two renames of `drafting`
        previous.rename(place)
    shutil.rmtree(previous, ignore_errors=True)
    shutil.rmtree(_staging(place) / "draft", ignore_errors=True)
