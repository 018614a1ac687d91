"""A learner's networks as a policy in the environment's own units, and the file that holds it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from stylebench.envs.environment import features_named
from stylebench.errors import StylebenchError
from stylebench.learning.learner import Params
from stylebench.methods.catalogue import shipped_algorithms
from stylebench.methods.source import Scale
from stylebench.methods.state_only.dpo import Dpo
from stylebench.methods.state_only.learner import OnlineLearner
from stylebench.schema import Strict, check_header, parse
from stylebench.tensors import load_tensors
from stylebench.trajectory import Trajectory

FORMAT, VERSION = "stylebench-imitator", 1
ACTING = ("policy", "predictor", "inverse")  # the networks that are needed to act


class ImitatorCard(Strict):
    format: Literal["stylebench-imitator"] = "stylebench-imitator"
    version: Literal[1] = 1
    algorithm: str
    task: str | None = None
    settings: dict[str, Any]
    observation_size: int
    features: str | None


@partial(jax.jit, static_argnums=0)
def _act(learner: OnlineLearner, params: Params, states: jax.Array, key: jax.Array | None) -> jax.Array:
    return learner.act(params, states, key)[0]


@dataclass(frozen=True)
class Imitator:
    """`imitator(observation)` is an action. It takes a batch too."""

    card: ImitatorCard
    learner: OnlineLearner
    params: Params
    state_scale: Scale
    action_scale: Scale
    step_spread: np.ndarray

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        observations, width = np.asarray(observations, np.float32), self.card.observation_size
        if observations.ndim not in (1, 2) or observations.shape[-1] != width:
            raise StylebenchError(f"observations must have {width} columns, not {observations.shape}.")
        actions = self.in_env_units(self.unit_actions(observations.reshape(-1, width), None))
        return actions.reshape(*observations.shape[:-1], -1)

    def states(self, observations: np.ndarray) -> np.ndarray:
        return self.state_scale(seen(observations, self.card.features))

    def unit_actions(self, observations: np.ndarray, key: Any) -> np.ndarray:
        return np.asarray(_act(self.learner, self.params, self.states(observations), key))

    def in_env_units(self, actions: np.ndarray) -> np.ndarray:
        return (self.action_scale.mean + self.action_scale.std * np.clip(actions, -1, 1)).astype(np.float32)

    def prediction_gap(self, episodes: list[Trajectory]) -> float | None:
        """DPO's mean ‖h(s) - s'‖, in the environment's units."""
        if not isinstance(self.learner, Dpo):
            return None
        gaps, own = [], self.learner.own_part
        for states in (self.states(episode.observations) for episode in episodes):
            # Padded to a power of two, or every length of episode would be compiled anew.
            padded = np.resize(states, (1 << len(states).bit_length(), states.shape[1]))
            steps = np.asarray(_predict(self.learner, self.params, padded))[: len(states) - 1]
            errors = steps * own(self.step_spread) - own(np.diff(states, axis=0))
            gaps.append(np.linalg.norm(errors * own(self.state_scale.std), axis=-1))
        return float(np.concatenate(gaps).mean())

    def arrays(self) -> dict[str, np.ndarray]:
        scales = {"states": self.state_scale.stored(), "actions": self.action_scale.stored()}
        networks = {name: jax.device_get(self.params[name]) for name in ACTING if name in self.params}
        return flatten_dict({"params": networks, "step_spread": self.step_spread, **scales}, sep="/")


@partial(jax.jit, static_argnums=0)
def _predict(learner: Dpo, params: Params, states: jax.Array) -> jax.Array:
    return learner.predict(params, states, None)[0]


def seen(observations: np.ndarray, features: str | None) -> np.ndarray:
    observations = observations.astype(np.float32, copy=False)
    return features_named(features).function(observations) if features else observations


def make_imitator(card: ImitatorCard, flat: dict[str, np.ndarray]) -> Imitator:
    method: Any = shipped_algorithms("imitate")[card.algorithm]
    arrays, learner = unflatten_dict(flat, sep="/"), method.make_learner(card.settings)
    states, actions = (Scale(arrays[name]["centre"], arrays[name]["spread"]) for name in ("states", "actions"))
    return Imitator(card, learner, arrays["params"], states, actions, arrays["step_spread"])


def load_imitator(path: str | Path) -> Imitator:
    """A `.safetensors` file that `imitate` wrote under `imitators/`."""
    arrays, header = load_tensors(Path(path))
    check_header(header, FORMAT, VERSION, path, "`imitate` saves them under results/imitators/.")
    try:
        return make_imitator(parse(ImitatorCard, header, path), arrays)
    except (KeyError, TypeError) as error:
        raise StylebenchError(f"{path} is damaged: it lacks {error}.") from None
