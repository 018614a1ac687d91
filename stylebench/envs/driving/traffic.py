"""Recorded traffic, and the file beside a dataset's episodes that holds it."""

import functools
from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple

import numpy as np
from minari.storage.datasets_root_dir import get_dataset_path

from stylebench.envs.driving.ngsim import LANE_WIDTH
from stylebench.errors import StylebenchError
from stylebench.tensors import load_tensors, save_tensors

FILE = "traffic.safetensors"
DT = 0.1  # seconds
LANES = 64  # more than any road has
SPAN = 1e5  # metres, more than any road is long


class Cars(NamedTuple):
    """Those that an episode can take over. Each field is (C,)."""

    first_rows: np.ndarray
    last_rows: np.ndarray  # of their own recording
    goals: np.ndarray  # along the road
    last_frames: np.ndarray  # after which the road is empty
    held_out: np.ndarray

    def only(self, chosen: np.ndarray) -> "Cars":
        return Cars(*(column[chosen] for column in self))


class Lanes(NamedTuple):
    """All rows by frame, lane and place along the road, with a row of no lane at each end."""

    keys: np.ndarray
    lanes: np.ndarray  # a number for each lane of each frame
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Traffic:
    """A row for each vehicle at each of its frames. x runs along the road, and y across it from the left edge."""

    frames: np.ndarray  # (N,), counted on through all periods
    vehicles: np.ndarray  # (N,), numbered through all periods
    states: np.ndarray  # (N, 4): x, y and their velocities, of the front's centre
    sizes: np.ndarray  # (V, 2): length and width
    road_width: np.ndarray  # ()
    steered: np.ndarray  # (); otherwise every car keeps to the centre of one lane
    cars: Cars

    @functools.cached_property
    def by_lane(self) -> Lanes:
        lanes = lane_numbers(self.frames, self.states[:, 1])
        keys = lanes * SPAN + self.states[:, 0]
        order = np.argsort(keys, kind="stable")
        return Lanes(keys[order], np.pad(lanes[order], 1, constant_values=-1), np.pad(order, 1))

    def arrays(self) -> dict[str, np.ndarray]:
        own = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "cars"}
        return own | self.cars._asdict()


def lane_numbers(frames: np.ndarray, across: np.ndarray) -> np.ndarray:
    lanes = np.clip(across // LANE_WIDTH, 0, LANES - 3).astype(np.int64)
    return LANES * frames.astype(np.int64) + 1 + lanes  # with an empty lane on each side


def save_traffic(traffic: Traffic, traffic_hash: str, folder: Path) -> None:
    save_tensors(folder / FILE, traffic.arrays(), {"hash": traffic_hash})


@functools.lru_cache(maxsize=1)
def load_traffic(dataset_id: str | None, traffic_hash: str | None) -> Traffic:
    if dataset_id is None:
        raise StylebenchError(
            "the driving environment replays a dataset's traffic. Publish one with `stylebench ngsim`, and use "
            "`minari.load_dataset(ID).recover_environment()`."
        )
    path = get_dataset_path(dataset_id) / "data" / FILE
    if not path.exists():
        raise StylebenchError(f"the traffic of {dataset_id} is not here. Publish it with `stylebench ngsim`.")
    arrays, header = load_tensors(path)
    if traffic_hash not in (None, header["hash"]):
        raise StylebenchError(f"{dataset_id} has been replaced, and now holds other traffic.")
    cars = Cars(*(arrays.pop(name) for name in Cars._fields))
    return Traffic(**arrays, cars=cars)
