"""Reading NGSIM's trajectory files: one period's `.txt` or `.csv`, or the combined export."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stylebench.errors import StylebenchError

HEADER = (
    "Vehicle_ID Frame_ID Total_Frames Global_Time Local_X Local_Y Global_X Global_Y v_Length v_Width v_Class v_Vel "
    "v_Acc Lane_ID Preceding Following Space_Headway Time_Headway"
)
COLUMNS = HEADER.split()
USED = {
    "Vehicle_ID": "vehicle",
    "Frame_ID": "frame",
    "Global_Time": "time",
    "Local_Y": "along",
    "Local_X": "across",
    "v_Length": "length",
    "v_Width": "width",
    "v_Class": "kind",
    "Lane_ID": "lane",
}
FREEWAYS = {"i-80": "2005-04-13", "us-101": "2005-06-15"}  # and the day on which each was filmed
TIME_ZONE = "America/Los_Angeles"
CLASS_LENGTHS = {1: 2.2, 2: 4.5, 3: 12.0}  # in metres: a motorcycle, a car and a truck
LANE_CAR_WIDTH = 1.9
FOOT = 0.3048
LANE_WIDTH = 12 * FOOT
FRAME_MS = 100
PERIOD_GAP_MS = 60_000
CHUNK_ROWS = 500_000


def read_rows(paths: Sequence[Path], location: str | None, lane: int | None) -> tuple[pd.DataFrame, list[str]]:
    """A row for each period, vehicle and frame, in that order and in metres; and sentences on what was understood."""
    rows = pd.concat([chunk for path in paths for chunk in _freeway_chunks(path, location)], ignore_index=True)
    places = [place for place in rows.pop("location").unique() if place]
    if len(places) > 1:
        raise StylebenchError(f"the files hold both {' and '.join(sorted(places))}. Choose one with --location.")
    if lane is not None:
        rows = _one_lane(rows, lane)
    rows["period"], starts = _periods(rows.pop("time").to_numpy(), rows["frame"].to_numpy())
    read = len(rows)
    rows = _without_repeats(rows)
    rows[["along", "across", "length", "width"]] *= FOOT
    if lane is not None:
        rows = rows.assign(across=LANE_WIDTH / 2, length=rows["kind"].map(CLASS_LENGTHS), width=LANE_CAR_WIDTH)
    lanes = ", ".join(f"{lane:g}" for lane in np.unique(rows["lane"]))
    understood = [f"Location: {places[0] if places else location or 'not stated'}. Lanes: {lanes}."]
    for start, (_, period) in zip(starts, rows.groupby("period")[["vehicle", "frame"]], strict=True):
        vehicles, minutes = period["vehicle"].nunique(), np.ptp(period["frame"]) * FRAME_MS / 60_000
        understood.append(f"Period from {_clock(start):%Y-%m-%d %H:%M}: {vehicles:,} vehicles in {minutes:.1f} min.")
    understood.append(f"Rows: {len(rows):,}, in feet at 10 Hz. Repeated rows left out: {read - len(rows):,}.")
    return rows, understood


def _freeway_chunks(path: Path, location: str | None) -> Iterator[pd.DataFrame]:
    wanted = [location] if location else list(FREEWAYS)
    found: set[str] = set()
    for chunk in _chunks(path):
        places = _places(chunk, path)
        found.update(places.unique())
        is_wanted = places.isin([*wanted, ""])  # a fault in another place's rows does no harm
        yield _numbers(chunk[is_wanted], path).assign(location=places[is_wanted])
    if not found:
        raise StylebenchError(f"{path} has no rows.")
    if not found & {*wanted, ""}:
        raise StylebenchError(f"{path} holds {', '.join(sorted(found))}, and not the freeway {' or '.join(wanted)}.")


def _chunks(path: Path) -> Iterator[pd.DataFrame]:
    try:
        names, layout = _layout(path)
        used = [name for name in names if name in (*USED, "Location")]
        options = {"names": names, "usecols": used, "dtype": {"Location": "category"}, "thousands": ","}
        with pd.read_csv(path, chunksize=CHUNK_ROWS, low_memory=False, **options, **layout) as chunks:
            for chunk in chunks:
                yield chunk.dropna(how="all")
    except FileNotFoundError:
        raise StylebenchError(f"{path} does not exist.") from None
    except (ValueError, OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise StylebenchError(f"{path} cannot be read as an NGSIM file: {str(error).strip()}") from None


def _layout(path: Path) -> tuple[list[str], dict[str, Any]]:
    """The names of its columns, and how pandas is to read it."""
    first = pd.read_csv(path, header=None, nrows=1, dtype=str).iloc[0].fillna("").tolist()
    separator = "," if len(first) > 1 else r"\s+"
    fields = first if len(first) > 1 else first[0].split()
    if fields and fields[0].strip().isdigit():
        if len(fields) != len(COLUMNS):
            raise StylebenchError(f"{path} has {len(fields)} columns, and NGSIM's freeway files have {len(COLUMNS)}.")
        return COLUMNS, {"sep": separator, "header": None}
    spelt = {name.lower(): name for name in (*COLUMNS, "Location", "Int_ID")}
    names = [spelt.get(field.strip().lower(), f"unused {index}") for index, field in enumerate(fields)]
    if lacking := [name for name in USED if name not in names]:
        raise StylebenchError(
            f"{path} is not an NGSIM trajectory file: it has no column {', '.join(lacking)}. "
            "Its first line must name them, split by commas or spaces."
        )
    if "Int_ID" in names and "Location" not in names:
        raise StylebenchError(f"{path} holds a street with junctions, and only {' and '.join(FREEWAYS)} can be driven.")
    return names, {"sep": separator, "header": 0}


def _places(chunk: pd.DataFrame, path: Path) -> pd.Series:
    """One period's file names no place, but its day tells. That of any other day is the empty name."""
    if "Location" in chunk:
        _refuse(path, "Location", chunk["Location"].isna(), "is empty")
        return chunk["Location"].map(lambda name: name.strip().lower())
    days = [f"{_clock(time):%Y-%m-%d}" for time in _numbers(chunk[:1], path)["time"]]
    return pd.Series(next((place for place, day in FREEWAYS.items() if day in days), ""), chunk.index, "category")


def _numbers(chunk: pd.DataFrame, path: Path) -> pd.DataFrame:
    rows = pd.DataFrame(index=chunk.index)
    for column, name in USED.items():
        values = chunk[column]
        if not pd.api.types.is_numeric_dtype(values):
            values = pd.to_numeric(values.astype(str).str.replace(",", ""), errors="coerce")
        _refuse(path, column, ~np.isfinite(values), "is not a number")
        rows[name] = values
    _refuse(path, "v_Class", ~rows["kind"].isin(CLASS_LENGTHS), "is not 1, 2 or 3")
    return rows.astype({"vehicle": np.int32, "frame": np.int32, "kind": np.int8, "lane": np.int16})


def _refuse(path: Path, column: str, wrong: pd.Series, fault: str) -> None:
    if wrong.any():
        raise StylebenchError(f"{path} is broken: {column} in row {wrong.idxmax() + 1:,} {fault}.")


def _clock(time: float) -> pd.Timestamp:
    return pd.Timestamp(time, unit="ms", tz=TIME_ZONE)


def _one_lane(rows: pd.DataFrame, lane: int) -> pd.DataFrame:
    if not (rows["lane"] == lane).any():
        lanes = ", ".join(map(str, np.unique(rows["lane"])))
        raise StylebenchError(f"no vehicle is in lane {lane}. The lanes are {lanes}.")
    return rows[rows["lane"] == lane].copy()


def _periods(times: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's period, and their times of frame 0. Frames and ids begin again in each."""
    zeros = times - FRAME_MS * frames.astype(np.int64)
    distinct = np.sort(pd.unique(zeros))
    starts = distinct[np.append(True, np.diff(distinct) > PERIOD_GAP_MS)]
    return np.searchsorted(starts, zeros, side="right") - 1, starts


def _without_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.sort_values(["period", "vehicle", "frame"], ignore_index=True)
    repeated = (rows[["period", "vehicle", "frame"]].diff() == 0).all(axis=1)
    moved = repeated & (rows[["along", "across"]].diff() != 0).any(axis=1)
    if moved.any():
        vehicle, frame = rows.loc[moved.idxmax(), ["vehicle", "frame"]]
        raise StylebenchError(f"the files put vehicle {vehicle:g} in two places at frame {frame:g} of one period.")
    return rows[~repeated].reset_index(drop=True)
