"""From a file's rows to smooth tracks, and the cars among them that episodes take over."""

import numpy as np
import pandas as pd

from stylebench.envs.driving.ngsim import LANE_WIDTH
from stylebench.envs.driving.traffic import DT, Cars, Traffic
from stylebench.errors import StylebenchError

SMOOTHED_FRAMES = 15
MARGIN = 40  # metres at each end of the road, where cameras lose the car ahead or behind
LEAST_FRAMES = 50  # of a car's recording within the stretch
HELD_OUT_SHARE = 0.15
MOST_BLOCKS, JOURNEYS_A_BLOCK = 3, 10


def make_traffic(rows: pd.DataFrame, steered: bool) -> Traffic:
    """From what `read_rows` gives. A track is a run of frames of one vehicle."""
    periods, frames = rows["period"].to_numpy(), rows["frame"].to_numpy()
    frames = frames - frames.min() + periods * (np.ptp(frames) + 2)  # an empty frame parts the periods
    new_vehicle = np.append(True, (np.diff(periods) != 0) | (np.diff(rows["vehicle"]) != 0))
    new_track = new_vehicle | np.append(True, np.diff(frames) != 1)
    bounds = np.append(np.flatnonzero(new_track), len(rows))
    positions = np.stack([smoothed(rows[name].to_numpy(), bounds) for name in ("along", "across")], axis=1)
    return Traffic(
        frames=frames.astype(np.int32),
        vehicles=np.cumsum(new_vehicle, dtype=np.int32) - 1,
        states=np.hstack([positions, _velocities(positions, bounds)]).astype(np.float32),
        sizes=rows.loc[new_vehicle, ["length", "width"]].to_numpy(np.float32),
        road_width=np.array(LANE_WIDTH * np.ceil(positions[:, 1].max() / LANE_WIDTH)),
        steered=np.array(steered),
        cars=_cars(positions[:, 0], frames, periods, bounds),
    )


def smoothed(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """A centred mean within each track. Its ends are reflected through their last point, which keeps the speed."""
    half, tracks = SMOOTHED_FRAMES // 2, np.split(values, bounds[1:-1])
    padded = (np.pad(track, half, mode="reflect", reflect_type="odd") for track in tracks)
    return np.concatenate([np.convolve(track, np.ones(SMOOTHED_FRAMES), "valid") / SMOOTHED_FRAMES for track in padded])


def _velocities(positions: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    velocities = np.diff(positions, axis=0, append=positions[-1:]) / DT
    lasts = bounds[1:] - 1
    velocities[lasts] = np.where(np.diff(bounds)[:, None] > 1, velocities[lasts - 1], 0)
    return velocities


def _cars(along: np.ndarray, frames: np.ndarray, periods: np.ndarray, bounds: np.ndarray) -> Cars:
    end = np.floor(np.quantile(along[bounds[1:] - 1], 0.9)) - MARGIN  # a few tracks go further than most
    inside = (along >= MARGIN) & (along < end)
    tracks = np.flatnonzero(np.add.reduceat(inside, bounds[:-1], dtype=int) >= LEAST_FRAMES)
    if not len(tracks):
        raise StylebenchError(
            f"no vehicle is recorded for {LEAST_FRAMES * DT:g} s between {MARGIN} and {end:g} m along the road."
        )
    rows = np.flatnonzero(inside)
    firsts, lasts = rows[np.searchsorted(rows, bounds[tracks])], bounds[tracks + 1] - 1
    recorded = np.unique(frames)
    scene_ends = recorded[np.append(np.diff(recorded) > 1, True)]
    last_frames = scene_ends[np.searchsorted(scene_ends, frames[firsts])]
    entries, exits = frames[bounds[tracks]], frames[lasts]
    held_out, kept = np.zeros(len(tracks), bool), np.ones(len(tracks), bool)
    for period in np.unique(periods[firsts]):
        own = periods[firsts] == period
        for first, last in _held_out_entries(entries[own], exits[own]):
            held_out |= (block := (entries >= first) & (entries <= last))
            # A car is its neighbours' scenery, so none in the data may share the road with one that is held out.
            kept &= (exits < first) | (entries > exits[block].max())
            last_frames = np.where(~held_out & (exits < first), np.minimum(last_frames, first - 1), last_frames)
    cars = Cars(firsts, lasts, np.minimum(along[lasts], end).astype(np.float32), last_frames, held_out)
    return cars.only(held_out | kept)


def _held_out_entries(entries: np.ndarray, exits: np.ndarray) -> np.ndarray:
    """The first and last frame of entry of each held-out block, (blocks, 2). Each ends an equal part of the period.

    Traffic changes over a period, so several blocks are fairer than one. But each costs the cars around it."""
    blocks = int(np.clip(np.ptp(entries) / np.median(exits - entries) / JOURNEYS_A_BLOCK, 1, MOST_BLOCKS))
    shares = (np.arange(1, blocks + 1)[:, None] - [HELD_OUT_SHARE, 0]) / blocks
    return np.quantile(entries, shares, method="higher")
