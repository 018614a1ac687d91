"""Driving one car while the others replay, as a batch and as a Gymnasium environment."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from stylebench.envs.batch import Batch, Step
from stylebench.envs.driving.picture import draw
from stylebench.envs.driving.signals import CARS, OWN_BEHIND
from stylebench.envs.driving.traffic import DT, SPAN, Traffic, lane_numbers, load_traffic
from stylebench.trajectory import SUCCESS

MOST_ACCELERATION = 6.17  # m/s²
MOST_CURVATURE, SHORT_CAR = 0.0649, 3.85  # a metre, of a car that is no longer than this
OVERLAP = 1.0  # metres on both axes, beyond which two cars have collided
SIDES = np.repeat([-1, 0, 1], 2)  # the lane of each neighbour
WAYS = np.tile([-1, 1], 3)  # whether it is behind or ahead


class DrivingBatch(Batch):
    """An episode for each of these of the traffic's cars. One that has ended stands still."""

    def __init__(self, traffic: Traffic, cars: np.ndarray, hit_from_behind: bool) -> None:
        self._traffic, self._numbers, self._hit_from_behind = traffic, cars, hit_from_behind
        self.cars = traffic.cars.only(cars)
        rows, self._episodes = self.cars.first_rows, np.arange(len(cars))
        x, y, forward, sideways = traffic.states[rows].astype(np.float64).T
        self.positions = np.stack([x, y], axis=1)
        self.speeds = np.hypot(np.maximum(forward, 0), sideways)
        self.headings = heading_of(forward, sideways)
        self._frames, self._sizes = traffic.frames[rows], traffic.sizes[traffic.vehicles[rows]]
        self.curvatures = MOST_CURVATURE * (SHORT_CAR / np.maximum(self._sizes[:, 0], SHORT_CAR)) ** 2
        self._gone = np.zeros((len(cars), len(traffic.sizes)), bool)
        self._gone[self._episodes, traffic.vehicles[rows]] = True  # its own recording
        self._ended, self._arrived = np.zeros((2, len(cars)), bool)
        self._observe(*self._neighbours())

    @property
    def velocities(self) -> np.ndarray:
        return self.speeds[:, None] * np.stack([np.cos(self.headings), np.sin(self.headings)], axis=1)

    def step(self, actions: np.ndarray) -> Step:
        seconds, actions = DT * ~self._ended, np.clip(actions.astype(np.float64), -1, 1)
        moves = self.velocities * seconds[:, None]
        self.positions = self.positions + moves
        if self._traffic.steered:
            self.headings = self.headings + actions[:, 1] * self.curvatures * self.speeds * seconds
        self.speeds = np.maximum(self.speeds + MOST_ACCELERATION * actions[:, 0] * seconds, 0)
        self._frames = self._frames + ~self._ended
        rows, there = self._neighbours()
        hits = there & self._overlaps(rows)
        if not self._hit_from_behind and self._pardon(rows, hits, moves):
            rows, there = self._neighbours()
        self._observe(rows, there)
        x, y = self.positions.T
        failed = hits.any(axis=1) | (y < 0) | (y > self._traffic.road_width)
        self._arrived = self._arrived | (~self._ended & ~failed & (x >= self.cars.goals))
        self._ended = self._ended | failed | self._arrived
        return moves[:, 0].astype(np.float32), self._ended, False

    def infos(self) -> dict[str, np.ndarray]:
        return {SUCCESS: self._arrived, "car": self._numbers}

    def _neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the six nearest cars, (episodes, 6), and whether each is there."""
        index, (x, y) = self._traffic.by_lane, self.positions.T
        lanes = lane_numbers(self._frames, y)[:, None] + SIDES
        behind = np.searchsorted(index.keys, lanes[:, ::2] * SPAN + x[:, None])
        places = np.repeat(behind, 2, axis=1) + (WAYS > 0)
        is_recorded = (self._frames <= self.cars.last_frames)[:, None]
        while True:
            rows, there = index.rows[places], is_recorded & (index.lanes[places] == lanes)
            gone = there & self._gone[self._episodes[:, None], self._traffic.vehicles[rows]]
            if not gone.any():
                return rows, there
            places += WAYS * gone

    def _overlaps(self, rows: np.ndarray) -> np.ndarray:
        others, sizes = self._traffic.states[rows], self._traffic.sizes[self._traffic.vehicles[rows]]
        offsets = others[..., :2] - self.positions[:, None]
        offsets[..., 0] -= (sizes[..., 0] - self._sizes[:, :1]) / 2  # from fronts to centres
        depths = (sizes + self._sizes[:, None]) / 2 - abs(offsets)
        return (depths[..., 0] > OVERLAP) & (depths[..., 1] > OVERLAP)

    def _pardon(self, rows: np.ndarray, hits: np.ndarray, moves: np.ndarray) -> bool:
        """A recording cannot brake, so one that runs into the car from behind vanishes. Returns whether any did."""
        slot = OWN_BEHIND - 1
        followers = self._traffic.states[rows[:, slot]]
        was_behind = followers[:, 0] - DT * followers[:, 2] < self.positions[:, 0] - moves[:, 0]
        pardoned = hits[:, slot] & was_behind
        self._gone[pardoned, self._traffic.vehicles[rows[pardoned, slot]]] = True
        hits[pardoned, slot] = False
        return bool(pardoned.any())

    def _observe(self, rows: np.ndarray, there: np.ndarray) -> None:
        own = np.hstack([self.positions, self.velocities]).astype(np.float32)[:, None]
        others = np.where(there[..., None], self._traffic.states[rows], own)
        self.observations = np.hstack([own, others]).reshape(len(own), -1)


def heading_of(forward: np.ndarray, sideways: np.ndarray) -> np.ndarray:
    """Below 1 m/s, a recorded velocity's direction is mostly noise."""
    return np.arctan2(sideways, np.maximum(forward, 1))


def drawn_car(traffic: Traffic, held_out: bool, rng: np.random.Generator) -> int:
    return int(rng.choice(np.flatnonzero(traffic.cars.held_out == held_out)))


class DrivingEnv(gym.Env[np.ndarray, np.ndarray]):
    """`reset(options={"car": number})` takes over the car that an episode's infos name."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 10}  # type: ignore[misc]

    def __init__(
        self,
        dataset_id: str | None = None,
        traffic_hash: str | None = None,
        held_out: bool = True,
        hit_from_behind: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self._source, self.render_mode = (dataset_id, traffic_hash), render_mode
        self._held_out, self._hit_from_behind = held_out, hit_from_behind
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (4 * CARS,))
        self.action_space = gym.spaces.Box(-1, 1, (2,))

    @property
    def traffic(self) -> Traffic:
        return load_traffic(*self._source)

    def batch(self, seeds: list[int]) -> DrivingBatch:
        cars = [drawn_car(self.traffic, self._held_out, np.random.default_rng(seed)) for seed in seeds]
        return DrivingBatch(self.traffic, np.array(cars), self._hit_from_behind)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        options = options or {}
        if set(options) - {"car"}:
            raise ValueError(f"the only reset option is 'car', not {sorted(options)}")
        car = options["car"] if options else drawn_car(self.traffic, self._held_out, self.np_random)
        if car not in range(count := len(self.traffic.cars.goals)):
            raise ValueError(f"car must be a number from 0 to {count - 1}, not {car!r}")
        self._batch = DrivingBatch(self.traffic, np.array([car], int), self._hit_from_behind)
        return self._batch.observations[0], self._info()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action)
        if action.shape != (2,) or np.isnan(action).any():
            raise ValueError(f"an action is two numbers (acceleration, curvature), not {action}")
        rewards, ended, _ = self._batch.step(action[None])
        return self._batch.observations[0], float(rewards[0]), bool(np.all(ended)), False, self._info()

    def render(self) -> Any:
        return draw(self._batch.observations[0], float(self.traffic.road_width)) if self.render_mode else None

    def _info(self) -> dict[str, Any]:
        return {name: rows[0].item() for name, rows in self._batch.infos().items()}
