"""Signals that are one column of an episode, such as `observations[1]`, `observations["goal"][0]` or `infos["x"]`."""

import re
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from stylebench.errors import StylebenchError, unknown
from stylebench.trajectory import Trajectory

FORMS = 'observations[i], observations["key"][i], actions, actions[i], rewards, infos["key"]'
_INDEX = r"""\s*\[\s*(?:(-?\d+)|"([^"]+)"|'([^']+)')\s*\]"""
_COLUMN = re.compile(rf"(observations|actions|rewards|infos)((?:{_INDEX})*)", re.IGNORECASE)


class MissingInfo(StylebenchError):
    """Not a KeyError, with which `get` would give a default in the data and the true value in a rollout."""


class Infos(Mapping[str, np.ndarray]):
    def __init__(self, infos: Mapping[str, np.ndarray]) -> None:
        self._infos = infos

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._infos:
            held = ", ".join(self._infos) or "none"
            raise MissingInfo(f"a criterion reads the info {name!r}, which an episode lacks. It has: {held}.")
        return np.array(self._infos[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._infos)

    def __len__(self) -> int:
        return len(self._infos)


def is_column(source: str) -> bool:
    return bool(_COLUMN.fullmatch(source))


def column_reader(source: str) -> Callable[[Trajectory], np.ndarray]:
    field, path, index = _parsed(source)

    def read(trajectory: Trajectory) -> np.ndarray:
        if field == "infos":
            rows = trajectory.infos[path][1:]  # what each step reported
        elif path:
            raise StylebenchError(f"{source} names a key, and these {field} have none.")
        else:
            rows = getattr(trajectory, field)[: len(trajectory)]
        columns = rows.reshape(len(rows), -1)
        if index is None and columns.shape[1] > 1:
            raise StylebenchError(f"{source} has {columns.shape[1]} columns. Choose one, as in {source}[0].")
        return columns[:, index or 0]

    return read


def flat_source(source: str, keys: Mapping[str, tuple[int, int]]) -> str:
    """`keys` give the columns of each key of the observations."""
    field, path, index = _parsed(source)
    if field != "observations" or not path or not keys:
        return source
    if path not in keys and f"{path}/{index}" in keys:  # a place in a Tuple
        path, index = f"{path}/{index}", None
    if path not in keys:
        raise unknown("key of the observations", path, keys)
    columns = range(*keys[path])
    if not (len(columns) == 1 if index is None else -len(columns) <= index < len(columns)):
        raise StylebenchError(f"{source} must choose one of the {len(columns)} columns of {path}, counted from 0.")
    return f"observations[{columns[index or 0]}]"


def _parsed(source: str) -> tuple[str, str, int | None]:
    """The trajectory's field, the path of a key in it, and a column of that."""
    match = _COLUMN.fullmatch(source)
    assert match
    parts = re.findall(_INDEX, match[2])
    index = int(parts.pop()[0]) if parts and parts[-1][0] else None
    return match[1].lower(), "/".join(map("".join, parts)), index
