"""Rolling out a batch of episodes in step. Generation and evaluation both go through here."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from threadpoolctl import threadpool_limits

from stylebench.code.seeding import seeded
from stylebench.envs.actions import Actions, actions_in
from stylebench.envs.batch import Batch, GymnasiumBatch, stacked
from stylebench.envs.environment import PolicyFunction, find_environment, make_env
from stylebench.envs.horizon import episode_steps
from stylebench.errors import StylebenchError
from stylebench.trajectory import Trajectory

Disturbance = Callable[[np.ndarray, int], np.ndarray]  # from the policy's actions at step t to those that are taken
Pushes = Mapping[int, np.ndarray]  # by the step whose observation first shows them


def make_batch(spec: EnvSpec, seeds: Sequence[int], endless: bool = False, infos: bool = False) -> Batch:
    """With `infos`, it keeps all that the environment itself reports."""
    if infos:
        return GymnasiumBatch([make_env(spec) for _ in seeds], seeds, endless, infos=True)
    return find_environment(spec).batch(spec, seeds, endless)


def actions_of(spec: EnvSpec) -> Actions:
    with closing(make_env(spec)) as env:
        return actions_in(env.action_space)


def roll_out(
    batch: Batch, act: Callable[[np.ndarray, int], np.ndarray], steps: int, pushes: Pushes | None = None
) -> list[Trajectory]:
    """Run `act(observations, t)` for `steps` steps, or until every episode has ended."""
    observations, infos, actions, rewards = [batch.observations], [batch.infos()], [], []
    count = len(batch.observations)
    lengths, running, terminated = np.zeros(count, int), np.ones(count, bool), np.zeros(count, bool)
    # Idle BLAS threads spin, and would take the cores from the physics.
    with closing(batch), threadpool_limits(1, "blas"):
        for t in range(steps):
            if pushes and t in pushes:
                batch.push(pushes[t])
                observations[-1] = np.where(running[:, None], batch.observations, observations[-1])
            actions.append(act(batch.observations, t))
            reward, terminations, truncations = batch.step(actions[-1])
            lengths += running
            terminated |= running & terminations
            running &= np.logical_not(terminations | truncations)
            rewards.append(reward)
            observations.append(batch.observations)
            infos.append(batch.infos())
            if not running.any():
                break
    states, taken, earned = (np.stack(rows, axis=1) for rows in (observations, actions, rewards))
    infos[0] = infos[1] | infos[0]  # a reset may lack what steps report
    extras = stacked(infos, axis=1)
    return [
        Trajectory(
            states[i, : length + 1],
            taken[i, :length],
            earned[i, :length],
            terminated=bool(terminated[i]),
            infos={name: rows[i, : length + 1] for name, rows in extras.items()},
        )
        for i, length in enumerate(lengths)
    ]


def reset_seeds(seed: int, episodes: int) -> list[int]:
    """The same for every label and every algorithm."""
    return np.random.SeedSequence(seed).generate_state(episodes).tolist()


def run_policy(
    policy: PolicyFunction,
    spec: EnvSpec,
    batch: Batch,
    prompts: np.ndarray,
    seed: int,
    disturb: Disturbance | None = None,
    pushes: Pushes | None = None,
) -> list[Trajectory]:
    """`prompts` is (episodes, steps). Every episode keeps its row to the end."""
    kind = actions_of(spec)

    def act(observations: np.ndarray, t: int) -> np.ndarray:
        returned = policy(observations.astype(np.float32), prompts[:, t].copy())
        actions = checked_actions(returned, (len(prompts), *kind.shape), t)
        return kind.taken(disturb(actions, t) if disturb else actions)

    if hasattr(policy, "reseed"):
        policy.reseed(seed)
    if hasattr(policy, "reset"):
        policy.reset()
    return roll_out(batch, act, prompts.shape[1], pushes)


def prompted_episodes(
    policy: PolicyFunction,
    spec: EnvSpec,
    prompts: list[int],
    seed: int,
    episodes: int,
    steps: int | None = None,
    infos: bool = False,
) -> dict[int, list[Trajectory]]:
    """Each label held from the usual resets, all in one batch."""
    held = np.tile(np.repeat(prompts, episodes)[:, None], steps or episode_steps(spec))
    with seeded(seed, 1):
        batch = make_batch(spec, reset_seeds(seed, episodes) * len(prompts), infos=infos)
        trajectories = run_policy(policy, spec, batch, held, seed)
    return {label: trajectories[row * episodes : (row + 1) * episodes] for row, label in enumerate(prompts)}


def checked_actions(returned: Any, shape: tuple[int, ...], step: int, giver: str = "the policy") -> np.ndarray:
    if returned is None:
        raise StylebenchError(f"{giver} returned nothing, where it must return the actions.")
    try:
        actions = np.asarray(returned.detach().cpu() if hasattr(returned, "detach") else returned).astype(np.float64)
    except (TypeError, ValueError):
        raise StylebenchError(f"{giver} returned a {type(returned).__name__}, not an array of actions.") from None
    if len(shape) == 1 and actions.shape == (*shape, 1):  # a choice in a column of its own
        actions = actions[:, 0]
    if actions.shape != shape:
        raise StylebenchError(
            f"{giver} returned shape {actions.shape}, not {shape}, at step {step}: one action per observation."
        )
    if not np.isfinite(actions).all():
        raise StylebenchError(f"{giver} returned NaN or an infinity at step {step}.")
    return actions
