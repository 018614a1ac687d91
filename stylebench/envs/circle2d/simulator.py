"""Circle2d as a pure step, as a batch and as a Gymnasium environment."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

from stylebench.envs.batch import Batch, Step

HALF_WIDTH = 50.0
HISTORY = 4
MIN_SPEED, MAX_SPEED = 0.5, 3.0
RESET_RANGE = 14.0
TARGET_CENTRE, TARGET_RADIUS = (0.0, 5.0), 5.0
REWARDS = ("gaussian", "distance")
_MAX_HEADING = np.nextafter(np.float32(np.pi), np.float32(0))  # float32(π) itself is above π


def wrap(angles: np.ndarray) -> np.ndarray:
    """Angles in [-π, π)."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


def speed_of(actions: np.ndarray) -> np.ndarray:
    throttle = np.clip(actions[..., 1].astype(np.float64), -1, 1)
    return MIN_SPEED + (MAX_SPEED - MIN_SPEED) * (throttle + 1) / 2


def action_for(turn: np.ndarray, speed: np.ndarray) -> np.ndarray:
    throttle = 2 * (speed - MIN_SPEED) / (MAX_SPEED - MIN_SPEED) - 1
    return np.stack([turn / np.pi, throttle], axis=-1).astype(np.float32)


def start(states: np.ndarray) -> np.ndarray:
    """First observations (..., 12) for states (..., 3)."""
    return np.tile(_as_state(states[..., 0], states[..., 1], wrap(states[..., 2])), HISTORY)


def step(observations: np.ndarray, actions: np.ndarray, reward: str = "gaussian") -> tuple[np.ndarray, np.ndarray]:
    """Next observations (..., 12) and rewards (...). Pure: the observation is the whole state."""
    x, y, heading = np.moveaxis(observations[..., :3].astype(np.float64), -1, 0)
    heading = wrap(heading + np.pi * np.clip(actions[..., 0].astype(np.float64), -1, 1))
    speed = speed_of(actions)
    state = _as_state(x + speed * np.cos(heading), y + speed * np.sin(heading), heading)
    offset = state[..., :2].astype(np.float64) - TARGET_CENTRE
    distance = np.abs(np.linalg.norm(offset, axis=-1) - TARGET_RADIUS)
    rewards = np.exp(-(distance**2) / 50) if reward == "gaussian" else -distance
    # Rounding to float32 hides the last-bit differences between processors' exp, sin and cos.
    return np.concatenate([state, observations[..., :-3]], axis=-1), rewards.astype(np.float32)


def _as_state(x: np.ndarray, y: np.ndarray, heading: np.ndarray) -> np.ndarray:
    limits = np.array([HALF_WIDTH, HALF_WIDTH, _MAX_HEADING])
    return np.clip(np.stack([x, y, heading], axis=-1), -limits, limits).astype(np.float32)


def random_state(rng: np.random.Generator) -> np.ndarray:
    return np.append(rng.uniform(-RESET_RANGE, RESET_RANGE, 2), 0.0)


class Circle2dBatch(Batch):
    """Many episodes in step, from the given states (episodes, 3)."""

    abilities = frozenset(["start"])

    def __init__(self, states: np.ndarray, reward: str = "gaussian") -> None:
        self.observations, self._reward = start(states), reward

    def step(self, actions: np.ndarray) -> Step:
        self.observations, rewards = step(self.observations, actions, self._reward)
        return rewards, False, False

    def start(self, observations: np.ndarray) -> None:
        self.observations = observations.astype(np.float32)


class Circle2dEnv(gym.Env[np.ndarray, np.ndarray]):
    """`reset(options={"state": (x, y, heading)})` sets the first state."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 30}  # type: ignore[misc]

    def __init__(self, reward: str = "gaussian", render_mode: str | None = None) -> None:
        if reward not in REWARDS:
            raise ValueError(f"reward must be one of {REWARDS}, not {reward!r}")
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode must be None or 'rgb_array', not {render_mode!r}")
        self.reward, self.render_mode = reward, render_mode
        limits = np.tile(np.array([HALF_WIDTH, HALF_WIDTH, np.pi], np.float32), HISTORY)
        self.observation_space = gym.spaces.Box(-limits, limits)
        self.action_space = gym.spaces.Box(-1, 1, (2,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        options = options or {}
        if set(options) - {"state"}:
            raise ValueError(f"the only reset option is 'state', not {sorted(options)}")
        state = np.asarray(options["state"], float) if options else random_state(self.np_random)
        if state.shape != (3,) or not np.isfinite(state).all() or np.abs(state[:2]).max() > HALF_WIDTH:
            raise ValueError(f"state must be (x, y, heading) with x and y within ±{HALF_WIDTH:g}, not {state}")
        self._observation = start(state)
        self._trail = [self._observation[:2]]
        return self._observation.copy(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action)
        if action.shape != (2,) or np.isnan(action).any():
            raise ValueError(f"an action is two numbers (turn, throttle), not {action}")
        self._observation, reward = step(self._observation, action, self.reward)
        self._trail.append(self._observation[:2])
        return self._observation.copy(), float(reward), False, False, {}

    def render(self) -> Any:
        return draw(np.array(self._trail)) if self.render_mode else None


def draw(positions: np.ndarray, size: int = 400) -> np.ndarray:
    """An RGB picture of the target circle and a path (steps, 2) that ends at the agent."""
    scale = size / (2 * HALF_WIDTH)

    def pixel(point: Any) -> tuple[float, float]:
        return (HALF_WIDTH + float(point[0])) * scale, (HALF_WIDTH - float(point[1])) * scale

    image = Image.new("RGB", (size, size), "white")
    pen = ImageDraw.Draw(image)
    pen.circle(pixel(TARGET_CENTRE), TARGET_RADIUS * scale, outline="#2a9d5c", width=2)
    pen.line([pixel(point) for point in positions], fill="#7aa6d6", width=1)
    pen.circle(pixel(positions[-1]), 4, fill="#c8372d")
    return np.array(image)
