"""What networks see in place of an observation, under the `features` setting.

Saved policies depend on these functions. To change one, add another beside it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stylebench.envs import circle2d, halfcheetah


class Features(NamedTuple):
    name: str
    observation_size: int
    function: Callable[[np.ndarray], np.ndarray]


def _pose_and_turns(observations: np.ndarray) -> np.ndarray:
    """x, y, the heading's sine and cosine, and the last two turns."""
    headings = observations[..., 2:9:3]
    turns = circle2d.wrap(headings[..., :-1] - headings[..., 1:])
    return np.concatenate([observations[..., :2], np.sin(headings[..., :1]), np.cos(headings[..., :1]), turns], axis=-1)


def _with_feet(observations: np.ndarray) -> np.ndarray:
    feet = np.stack([halfcheetah.foot_height(observations, leg) for leg in "bf"], axis=-1)
    return np.concatenate([observations, feet.astype(np.float32)], axis=-1)


BY_ENVIRONMENT = {
    circle2d.ENV_ID: Features("pose-and-turns", 12, _pose_and_turns),
    halfcheetah.ENV_ID: Features("with-feet", 17, _with_feet),
}
BY_NAME = {features.name: features for features in BY_ENVIRONMENT.values()}


def find_features(environment: str, observation_size: int) -> Features | None:
    features = BY_ENVIRONMENT.get(environment)
    return features if features and features.observation_size == observation_size else None
