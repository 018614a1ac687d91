"""Made-up traffic in NGSIM's formats."""

from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import stylebench

COLUMNS = (
    "Vehicle_ID,Frame_ID,Total_Frames,Global_Time,Local_X,Local_Y,Global_X,Global_Y,v_Length,v_Width,v_Class,v_Vel,"
    "v_Acc,Lane_ID,Preceding,Following,Space_Headway,Time_Headway"
)
I80_TIME, US101_TIME = 1_113_433_134_900, 1_118_846_978_900  # of frame 0 in their first periods
FOOT = 0.3048
FREEWAY = "freeway-v0"


def track(vehicle, first_frame, along, lane=1, kind=2, time=I80_TIME):
    """`along` is in feet, for each frame."""
    frames = first_frame + np.arange(len(along))
    rows = pd.DataFrame(0, index=range(len(frames)), columns=COLUMNS.split(","))
    rows = rows.assign(Vehicle_ID=vehicle, Frame_ID=frames, Total_Frames=len(frames), Global_Time=time + 100 * frames)
    return rows.assign(Local_X=12.0 * lane - 6, Local_Y=along, v_Length=15.0, v_Width=6.0, v_Class=kind, Lane_ID=lane)


def steady(cars=20, time=I80_TIME):
    """At 50 feet a second over 1,000 feet. Those of lane 1 are 150 feet apart, and each has one 50 ahead in lane 2."""
    along = 5.0 * np.arange(201)
    tracks = [
        track(1 + 2 * n + side, 110 + 30 * n - 10 * side, along, 1 + side, time=time)
        for n in range(cars)
        for side in (0, 1)
    ]
    return pd.concat(tracks, ignore_index=True)


def lively():
    """Five lanes, whose cars weave and vary their speeds and gaps, so that every label occurs."""
    rng, tracks = np.random.default_rng(0), []
    for lane in range(1, 6):
        for first in np.cumsum(rng.integers(11, 32, 30)):
            frames = first + np.arange(220)
            along = 5.0 * (frames - first) + 25 * np.sin(frames / 60) + rng.uniform(0, 3) * np.sin(frames / 6)
            rows = track(len(tracks) + 1, first, (along - along[0]).round(3), lane)
            tracks.append(rows.assign(Local_X=(rows["Local_X"] + 2 * np.sin(frames / 30 + first)).round(3)))
    return pd.concat(tracks, ignore_index=True)


def published(rows, name=FREEWAY, **options):
    rows.to_csv(path := Path(f"{name}.csv"), index=False)
    return stylebench.ngsim(path, name, **options)


def shared():
    """One for all tests."""
    try:
        with TemporaryDirectory() as folder, chdir(folder):
            return published(lively(), "lively-v0")
    except stylebench.StylebenchError as error:
        assert "exists already" in str(error)
        return "lively-v0"
