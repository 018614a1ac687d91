"""Many episodes of one environment, in step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stylebench.trajectory import Trajectory

Step = tuple[np.ndarray, np.ndarray | bool, np.ndarray | bool]  # rewards, terminations and truncations


class Batch(ABC):
    observations: np.ndarray  # (episodes, observation size); replaced, never written to
    abilities: frozenset[str] = frozenset()  # which of `start` and `push` it has

    @abstractmethod
    def step(self, actions: np.ndarray) -> Step:
        """Advance `observations`."""

    def start(self, observations: np.ndarray) -> None:
        """Before the first step: put each episode in the state that a stored observation shows."""
        raise NotImplementedError

    def push(self, velocities: np.ndarray) -> None:
        """Add (episodes, 3) to the root's forward, upward and pitching velocities."""
        raise NotImplementedError

    def infos(self) -> dict[str, np.ndarray]:
        return {}

    def close(self) -> None:  # noqa: B027
        """Release whatever it holds."""


class GymnasiumBatch(Batch):
    """One copy of the environment for each episode. An episode that has ended stands still."""

    def __init__(self, envs: list[Any], seeds: Sequence[int], endless: bool, infos: bool = False) -> None:
        self._envs, self._endless, self._ends = envs, endless, np.zeros((len(seeds), 2), bool)
        resets = [env.reset(seed=int(seed)) for env, seed in zip(envs, seeds, strict=True)]
        first = np.array([np.ravel(observation) for observation, _ in resets])
        self._infos = [numbers_in(info) for _, info in resets] if infos else []
        # A reset may give whole numbers where steps do not.
        self.observations = first.astype(np.promote_types(first.dtype, envs[0].observation_space.dtype))
        self.abilities = mujoco_abilities(envs[0].unwrapped, self.observations[0])

    def step(self, actions: np.ndarray) -> Step:
        self.observations, rewards = self.observations.copy(), np.zeros(len(actions))
        for i in np.flatnonzero(~self._ends.any(axis=1)):
            action = actions[i].copy() if actions.ndim > 1 else int(actions[i])
            observation, *numbers, info = self._envs[i].step(action)
            if self._infos:
                self._infos[i] = numbers_in(info)
            self.observations[i] = np.ravel(observation)
            rewards[i], *ends = (np.asarray(number).item() for number in numbers)  # each may have a spare axis
            self._ends[i] = False if self._endless else ends
        return rewards, self._ends[:, 0], self._ends[:, 1]

    def start(self, observations: np.ndarray) -> None:
        self.observations = observations.astype(self.observations.dtype)
        for env, observation in zip((env.unwrapped for env in self._envs), observations, strict=True):
            state = np.r_[env.data.qpos, env.data.qvel]
            state[-len(observation) :] = observation
            env.set_state(state[: env.model.nq], state[env.model.nq :])

    def push(self, velocities: np.ndarray) -> None:
        self.observations = self.observations.copy()
        for i in np.flatnonzero(~self._ends.any(axis=1)):
            data = self._envs[i].unwrapped.data
            data.qvel[:3] += velocities[i]
            self.observations[i, -len(data.qvel) :][:3] += velocities[i]

    def infos(self) -> dict[str, np.ndarray]:
        return stacked(self._infos)

    def close(self) -> None:
        for env in self._envs:
            env.close()


def numbers_in(info: dict[str, Any], prefix: str = "") -> dict[str, np.ndarray]:
    """Copies of an info's numbers. Nested ones are named by path."""
    found: dict[str, np.ndarray] = {}
    for name, value in info.items():
        if isinstance(value, dict):
            found |= numbers_in(value, f"{prefix}{name}/")
        elif isinstance(value, int | float | np.number | np.bool_ | np.ndarray):
            found[f"{prefix}{name}"] = np.array(value)
    return found


def stacked(infos: Sequence[dict[str, np.ndarray]], axis: int = 0) -> dict[str, np.ndarray]:
    """Those that all of them have in one shape."""
    first = infos[0] if infos else {}
    shared = [name for name in first if all(name in each and each[name].shape == first[name].shape for each in infos)]
    return {name: np.stack([each[name] for each in infos], axis) for name in shared}


def played(env: Any, actions: np.ndarray, seed: int = 0, watch: Callable[[], None] = lambda: None) -> Trajectory:
    """Whether or not the episode ends on the way. `watch` is called in every state."""
    states, rewards = [np.array(env.reset(seed=seed)[0]).ravel()], []
    watch()
    for state, reward, *_ in map(env.step, actions):
        states.append(np.array(state).ravel())
        rewards.append(reward)
        watch()
    return Trajectory(np.array(states), actions, np.ravel(rewards))


def mujoco_abilities(env: Any, observation: np.ndarray) -> frozenset[str]:
    """Of a MuJoCo environment that shows its whole state, but for its place on the floor."""
    if not (hasattr(env, "set_state") and hasattr(getattr(env, "data", None), "qpos")):
        return frozenset()
    state = np.r_[env.data.qpos, env.data.qvel]
    if not 0 <= len(state) - len(observation) <= 2 or not np.allclose(state[-len(observation) :], observation):
        return frozenset()
    return frozenset(["start", "push"] if _is_planar(env.model) else ["start"])


def _is_planar(model: Any) -> bool:
    """Whether the model says that its root slides forward, slides upward and pitches."""
    slide, hinge = 2, 3  # MuJoCo's types of joint
    axes = [[1, 0, 0], [0, 0, 1], [0, 1, 0]]
    return model.jnt_type[:3].tolist() == [slide, slide, hinge] and abs(model.jnt_axis[:3]).tolist() == axes
