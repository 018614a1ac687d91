"""Scripted drivers: a car's own recording, and the Intelligent Driver Model (Treiber et al., 2000)."""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np

from stylebench.criteria.criterion import Criterion
from stylebench.envs.driving.signals import OWN_AHEAD, gap_ahead, speeds_of
from stylebench.envs.driving.simulator import MOST_ACCELERATION, DrivingBatch, heading_of
from stylebench.envs.driving.traffic import DT, Traffic
from stylebench.envs.environment import PolicyFunction
from stylebench.envs.rollout import roll_out
from stylebench.trajectory import Trajectory

CATCH_UP = 1.0  # seconds in which a replay makes up its drift
CARS_AT_ONCE = 256

FREE_SPEED, LEAST_GAP = 30.0, 2.0  # m/s and m
ACCELERATION, BRAKING = 1.5, 2.0  # m/s²
TIME_GAPS = {"headway": [1, 0.4, 1.1, 2.5], "harshness": [2.5, 1, 0.4], "speed": [1, 0.4, 0.4]}  # seconds, by label


def replays(traffic: Traffic, steps: int) -> Iterator[Trajectory]:
    """Each car follows its recording in closed loop, and a hit from behind counts."""
    numbers = np.arange(len(traffic.cars.goals))
    for cars in np.split(numbers, range(CARS_AT_ONCE, len(numbers), CARS_AT_ONCE)):
        batch = DrivingBatch(traffic, cars, hit_from_behind=True)
        for episode in roll_out(batch, lambda _, t, batch=batch: _following(traffic, batch, t), steps):  # type: ignore[misc]
            yield deepcopy(episode)  # or it would hold the whole batch's arrays


def _following(traffic: Traffic, batch: DrivingBatch, t: int) -> np.ndarray:
    rows = batch.cars.first_rows + t + 1
    beyond = np.maximum(rows - batch.cars.last_rows, 0)  # past its end, a recording keeps its velocity
    recorded = traffic.states[rows - beyond].astype(np.float64)
    drift = recorded[:, :2] + DT * beyond[:, None] * recorded[:, 2:] - (batch.positions + DT * batch.velocities)
    forward, sideways = (recorded[:, 2:] + drift / CATCH_UP).T
    speeds = np.hypot(forward, sideways) * (forward > 0)
    acceleration = (speeds - batch.speeds) / DT / MOST_ACCELERATION
    curvature = (heading_of(forward, sideways) - batch.headings) / (DT * np.maximum(batch.speeds, 0.1))
    return np.stack([acceleration, curvature / batch.curvatures], axis=1).clip(-1, 1).astype(np.float32)


def intelligent_driver(criterion: Criterion) -> PolicyFunction:
    """The prompt sets its time gap or its free speed. It never steers."""
    time_gaps = np.array(TIME_GAPS[criterion.name])
    free_speeds = np.full(len(criterion.labels), FREE_SPEED)
    if criterion.name == "speed":
        free_speeds[:-1] = criterion.bin_edges  # which it never quite reaches

    def drive(observations: np.ndarray, labels: np.ndarray) -> np.ndarray:
        speeds, gaps = speeds_of(observations), np.maximum(gap_ahead(observations), 0.1)
        closing = observations[:, 2] - observations[:, 4 * OWN_AHEAD + 2]
        braking_time = closing / (2 * np.sqrt(ACCELERATION * BRAKING))
        wanted = LEAST_GAP + speeds * np.maximum(time_gaps[labels] + braking_time, 0)
        acceleration = ACCELERATION * (1 - (speeds / free_speeds[labels]) ** 4 - (wanted / gaps) ** 2)
        return np.stack([acceleration / MOST_ACCELERATION, np.zeros(len(labels))], axis=1)

    return drive
