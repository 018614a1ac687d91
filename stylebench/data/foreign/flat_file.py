"""The arrays of an `.npz` or HDF5 file. Their headers are read first, and nothing is unpickled."""

import fnmatch
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from numpy.lib import format as npy

from stylebench.data.arrays import Arrays
from stylebench.data.foreign.limits import check_size
from stylebench.errors import StylebenchError
from stylebench.progress import notice

REQUIRED = "observations", "actions", "rewards"
SYNONYMS = {
    "terminations": ("terminations", "terminals", "terminated"),
    "truncations": ("truncations", "timeouts", "truncated"),
}
DONES = "dones", "done"  # one flag for both kinds of end, or for terminations alone
KEYS = *REQUIRED, "next_observations", *SYNONYMS["terminations"], *SYNONYMS["truncations"], *DONES
OBSERVED = "observations", "next_observations"  # which may hold an array for each key of a Dict
UNREAD = "unread/"  # begins the name of an array that is only checked for the ends that it may hold


class Stored(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[], np.ndarray]


def read_flat(path: Path) -> Arrays:
    """Arrays with a row for each step, with the flags under our names."""
    if not path.is_file():
        raise StylebenchError(f"{path} is not a file. Give an .npz or HDF5 file; `annotate` takes Minari datasets.")
    try:
        with (_hdf5 if h5py.is_hdf5(path) else _npz)(path) as stored:
            arrays = {key: stored[key].read() for key in _wanted(path, stored)}
            arrays |= {UNREAD + key: stored[key].read() for key in _doubtful(stored, arrays)}
    except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise StylebenchError(
            f"{path} is damaged, or neither an .npz nor an HDF5 file ({error}). Download or save it again."
        ) from error
    if not arrays.keys() & set(SYNONYMS["truncations"]) and "infos/TimeLimit.truncated" in arrays:  # as Gym had it
        arrays["truncations"] = arrays["infos/TimeLimit.truncated"]
    for name, synonyms in SYNONYMS.items():
        if found := {key: arrays.pop(key) for key in synonyms if key in arrays}:
            arrays[name], *others = found.values()
            if not all(np.array_equal(arrays[name].ravel(), rows.ravel()) for rows in others):
                raise StylebenchError(f"{path} has {' and '.join(found)}, which differ. Keep one of them.")
    for key in arrays.keys() & set(DONES):
        if "terminations" not in arrays:
            arrays["terminations"] = arrays.pop(key)
        elif "truncations" not in arrays:
            arrays["truncations"] = arrays.pop(key) > arrays["terminations"]
        else:
            arrays[UNREAD + key] = arrays.pop(key)
    return arrays


def _doubtful(stored: dict[str, Stored], read: Arrays) -> Iterator[str]:
    """Numbers that are no larger than a flag for each step, at the top of the file."""
    for key, each in stored.items():
        is_small = each.dtype.kind in "biuf" and each.shape and math.prod(each.shape) <= read["rewards"].size
        if is_small and key not in read and "/" not in key:
            yield key


def _wanted(path: Path, stored: dict[str, Stored]) -> list[str]:
    tops = {key.partition("/")[0] if key.startswith(OBSERVED) else key for key in stored}
    if missing := [key for key in REQUIRED if key not in tops]:
        raise StylebenchError(
            f"{path} lacks {' and '.join(missing)}. It has: {', '.join(list(stored)[:12]) or 'nothing'}. "
            "Save flat arrays under the usual keys; for a Minari dataset, give its id to `annotate`."
        )
    wanted, rows = [key for key in KEYS if key in stored], stored["actions"].shape[:1]
    wanted += [key for key in stored if key.startswith(tuple(f"{name}/" for name in OBSERVED))]
    check_size(str(path), steps=max(math.prod(stored[key].shape[:1]) for key in wanted))
    for key in wanted:
        if stored[key].dtype.kind not in "biuf":
            raise StylebenchError(f"{path}: {key} hold {stored[key].dtype} values, which are not read. Store numbers.")
        if not stored[key].shape or stored[key].shape[:1] != rows:
            raise StylebenchError(
                f"{path}: {key} have shape {stored[key].shape}, and actions {stored['actions'].shape}. "
                "Give every array one row for each step."
            )
    infos = (key for key, each in stored.items() if each.dtype.kind in "biuf" and each.shape[:1] == rows)
    wanted += [key for key in infos if key.startswith("infos/")]
    check_size(str(path), values=sum(math.prod(stored[key].shape) for key in wanted))
    if unused := dict.fromkeys(k if k.startswith("infos/") else k.split("/")[0] for k in stored if k not in wanted):
        notice(f"{path}: leaving out {', '.join(unused)}.")
    return wanted


@contextmanager
def _hdf5(path: Path) -> Iterator[dict[str, Stored]]:
    with h5py.File(path, "r") as file:
        names = list(file)  # `visit` passes over a second link to one array
        file.visit(names.append)
        items = {name: item for name in names if isinstance(item := file.get(name), h5py.Dataset)}
        yield {
            name: Stored(item.shape or (), item.dtype, partial(item.__getitem__, ())) for name, item in items.items()
        }


@contextmanager
def _npz(path: Path) -> Iterator[dict[str, Stored]]:
    def read(member: str) -> np.ndarray:
        with archive.open(member) as file:
            return npy.read_array(file, allow_pickle=False)

    with zipfile.ZipFile(path) as archive:
        stored = {}
        for member in fnmatch.filter(archive.namelist(), "*.npy"):
            with archive.open(member) as file:
                header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
                shape, _, dtype = header(file)
            stored[member.removesuffix(".npy")] = Stored(shape, dtype, partial(read, member))
        yield stored
