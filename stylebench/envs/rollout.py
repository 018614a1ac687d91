"""Rolling out a batch of episodes in step. Generation and evaluation both go through here."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from threadpoolctl import threadpool_limits

from stylebench.envs import circle2d, halfcheetah
from stylebench.errors import StylebenchError
from stylebench.trajectory import Trajectory


class Batch(Protocol):
    observations: np.ndarray  # (episodes, observation size)

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Advance `observations`; return rewards and terminations."""

    def infos(self) -> dict[str, np.ndarray]: ...

    def close(self) -> None: ...


def make_env(spec: EnvSpec, **options: Any) -> gym.Env:
    if _is_plain(spec, halfcheetah.ENV_ID):
        return halfcheetah.make_env(**options)
    try:
        return gym.make(spec, **options)
    except (gym.error.Error, ImportError) as error:
        raise StylebenchError(f"cannot make the environment {spec.id}: {error}") from error


def make_batch(spec: EnvSpec, seeds: Sequence[int], endless: bool = False) -> Batch:
    """Episode i starts as `env.reset(seed=seeds[i])` would. An endless one carries on past its termination."""
    if _is_plain(spec, halfcheetah.ENV_ID):
        return halfcheetah.HalfCheetahBatch(seeds)
    if _is_plain(spec, circle2d.ENV_ID):
        return circle2d.Circle2dBatch.seeded(seeds)
    return GymnasiumBatch(spec, seeds, endless)


def _is_plain(spec: EnvSpec, env_id: str) -> bool:
    return spec.id == env_id and not spec.kwargs and not spec.additional_wrappers


class GymnasiumBatch:
    """Any other environment, one copy an episode. A terminated episode stands still."""

    def __init__(self, spec: EnvSpec, seeds: Sequence[int], endless: bool = False) -> None:
        self._envs, self._endless = [make_env(spec) for _ in seeds], endless
        self.observations = np.array([env.reset(seed=int(s))[0] for env, s in zip(self._envs, seeds, strict=True)])
        self._ended = np.zeros(len(seeds), bool)

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.observations, rewards = self.observations.copy(), np.zeros(len(actions))
        for i in np.flatnonzero(~self._ended):
            self.observations[i], rewards[i], terminated, truncated, _ = self._envs[i].step(actions[i])
            self._ended[i] = (terminated or truncated) and not self._endless
        return rewards, self._ended.copy()

    def infos(self) -> dict[str, np.ndarray]:
        return {}

    def close(self) -> None:
        for env in self._envs:
            env.close()


def roll_out(batch: Batch, act: Callable[[np.ndarray, int], np.ndarray], steps: int) -> list[Trajectory]:
    """Run `act(observations, t)` for `steps` steps, or until every episode has ended."""
    observations, infos, actions, rewards = [batch.observations], [batch.infos()], [], []
    lengths = np.full(len(batch.observations), steps)
    # Idle BLAS threads spin, and would take the cores from the physics.
    with closing(batch), threadpool_limits(1, "blas"):
        for t in range(steps):
            actions.append(act(batch.observations, t))
            reward, ended = batch.step(actions[-1])
            lengths[ended] = np.minimum(lengths[ended], t + 1)
            rewards.append(reward)
            observations.append(batch.observations)
            infos.append(batch.infos())
            if ended.all():
                break
    states, taken, earned = (np.stack(rows, axis=1) for rows in (observations, actions, rewards))
    extras = {name: np.stack([info[name] for info in infos], axis=1) for name in infos[0]}
    return [
        Trajectory(
            states[i, : length + 1],
            taken[i, :length],
            earned[i, :length],
            terminated=bool(length < steps),
            infos={name: rows[i, : length + 1] for name, rows in extras.items()},
        )
        for i, length in enumerate(lengths)
    ]
