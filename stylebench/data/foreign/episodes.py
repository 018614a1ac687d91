"""From episodes as they were stored to trajectories that training can take."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, WrapperSpec

from stylebench.code.seeding import seeded
from stylebench.data.arrays import Arrays
from stylebench.data.foreign.specs import clips_actions
from stylebench.envs.actions import Continuous, Discrete, actions_in
from stylebench.envs.environment import make_env
from stylebench.envs.horizon import episode_steps, inner_steps
from stylebench.errors import StylebenchError
from stylebench.progress import notice
from stylebench.trajectory import Trajectory, repeat_last

LARGEST = 1e15  # training squares and sums values in float32
FLAGS = "terminations", "truncations"


def shaped(what: str, rows: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Rows of numbers, each of this shape. Axes of length one are added or dropped to get it."""
    if rows.dtype.kind not in "biuf":
        raise StylebenchError(f"{what} hold {rows.dtype} values. Store them as numbers.")
    if not rows.ndim or [n for n in rows.shape[1:] if n != 1] != [n for n in shape if n != 1]:
        wanted = f"{shape[0]} numbers, as the environment's space says" if shape else "one number"
        raise StylebenchError(
            f"{what} have shape {rows.shape}, but each row must be {wanted}. Correct one or the other."
        )
    return rows.reshape(len(rows), *shape).astype(rows.dtype.newbyteorder("="), copy=False)


def as_flags(what: str, rows: np.ndarray) -> np.ndarray:
    rows = shaped(what, rows, ())
    wrong = np.flatnonzero((rows != 0) & (rows != 1))
    if len(wrong):
        raise StylebenchError(f"{what} hold {rows[wrong[0]]} in row {wrong[0]}. Store each flag as 0 or 1.")
    return rows != 0


def as_states(source: str, episodes: Sequence[Arrays], spec: EnvSpec) -> tuple[list[np.ndarray], EnvSpec]:
    """The observations alone, whatever the actions and the rewards hold; and the environment to learn in."""
    with closing(make_env(spec)) as env:
        shape, space = env.observation_space.shape, env.action_space
    if not isinstance(space, gym.spaces.Box):
        raise StylebenchError(f"{source} has the action space {space}, and the imitators need continuous actions.")
    if not space.is_bounded():
        raise StylebenchError(
            f"{source} has the action space {space}, and exploring needs bounds. `stylebench annotate` takes them "
            "from its actions; give its copy to --demos-from."
        )
    places = [f"{source}, episode {index}" for index in range(len(episodes))]
    states = [_values(place, each, "observations", shape) for place, each in zip(places, episodes, strict=True)]
    terminated = list(map(_terminated, places, episodes))
    return states, _with_time_limit(source, spec, [len(rows) - 1 for rows in states], terminated)


def as_trajectories(
    source: str, episodes: Sequence[Arrays], spec: EnvSpec, recorded: EnvSpec, by_step: bool = False
) -> tuple[list[Trajectory], EnvSpec]:
    """With `spec`, which gains the time limit and the bounds that it lacks. `recorded` is what made the data.

    With `by_step`, the infos were recorded with a row for each step, as a flat file's are.
    """
    with closing(make_env(spec)) as env:
        shapes = {"observations": env.observation_space.shape, "actions": env.action_space.shape, "rewards": ()}
        kind, at_reset = actions_in(env.action_space), env.reset(seed=0)[1].keys()
        of_steps = {f"infos/{name}" for name in env.step(kind.still(1)[0])[4].keys() - at_reset}
    trajectories, infos = [], _usable_infos(source, episodes, of_steps)
    for index, episode in enumerate(episodes):
        place = f"{source}, episode {index}"
        terminated = _terminated(place, episode)
        observations, actions, rewards = (_values(place, episode, name, shape) for name, shape in shapes.items())
        if isinstance(kind, Discrete):
            actions = _choices(place, actions, kind)
        elif clips_actions(recorded):
            actions = np.clip(actions, kind.low, kind.high).astype(actions.dtype)
        extras = {}
        for name in infos:
            rows = episode[name][: len(actions)] if by_step and name in of_steps else episode[name]
            extras[name.removeprefix("infos/")] = _by_state(rows, len(actions), name in of_steps)
        trajectories.append(Trajectory(observations, actions, rewards, terminated, extras))
    spec = _with_time_limit(source, spec, list(map(len, trajectories)), [each.terminated for each in trajectories])
    spec = _with_its_own_end(source, spec, trajectories)
    if isinstance(kind, Continuous):
        spec = _with_bounds(source, spec, *kind, np.concatenate([each.actions for each in trajectories]))
    return trajectories, spec


def _choices(place: str, actions: np.ndarray, kind: Discrete) -> np.ndarray:
    try:
        return kind.taken(actions)
    except StylebenchError as error:
        raise StylebenchError(f"{place}: {error}") from None


def _by_state(rows: np.ndarray, steps: int, of_steps: bool) -> np.ndarray:
    """Row t of an info goes with state t. One that a reset lacks can only have come with the state after step t."""
    if len(rows) > steps:
        return rows
    return np.concatenate([rows[:1], rows]) if of_steps else repeat_last(rows)


def _values(place: str, episode: Arrays, name: str, shape: tuple[int, ...]) -> np.ndarray:
    rows, steps = shaped(f"{place}: {name}", episode[name], shape), episode["terminations"].size
    if len(rows) != (wanted := steps + (name == "observations")):
        raise StylebenchError(
            f"{place}: {name} have {len(rows)} rows, but its {steps} steps need {wanted}. "
            "If it lacks its final observation, save the data as a flat file and use `stylebench import`."
        )
    wrong = np.argwhere(~(np.abs(rows.astype(np.float64)) < LARGEST))
    if len(wrong):
        index = wrong[0]
        raise StylebenchError(
            f"{place}: {name} hold {rows[tuple(index)]} in row {index[0]}, which is not finite or beyond "
            f"±{LARGEST:g}. Correct it, or leave the episode out."
        )
    return rows


def _terminated(place: str, episode: Arrays) -> bool:
    flags = {name: as_flags(f"{place}: {name}", episode[name]) for name in FLAGS}
    steps, others = map(len, flags.values())
    if not steps or steps != others:
        raise StylebenchError(f"{place} has {steps} terminations and {others} truncations. Give it one of each a step.")
    for name, rows in flags.items():
        if rows[:-1].any():
            step = rows.argmax()
            raise StylebenchError(
                f"{place}: {name} is set at step {step} of {steps}, so what follows may belong to another episode. "
                "End the episode there, or save the data as a flat file and use `stylebench import`."
            )
    return bool(flags["terminations"][-1])


def _usable_infos(source: str, episodes: Sequence[Arrays], of_steps: set[str]) -> list[str]:
    """Those that are numbers of one shape, at every step of every episode."""
    names = {name for episode in episodes for name in episode if name.startswith("infos/")}
    kept, short, dropped = [], [], []
    for name in sorted(name for name in names if name.split("/")[1] != "labels"):
        forms = {_form(episode.get(name), episode["terminations"].size) for episode in episodes}
        if None in forms or len({form[1] for form in forms if form}) > 1:
            dropped.append(name)
        else:
            kept.append(name)
            if name not in of_steps and any(form and form[0] for form in forms):
                short.append(name)
    if dropped:
        notice(f"{source}: leaving out {', '.join(dropped)}, which are not numbers of one shape at every step.")
    if short:
        notice(
            f"{source}: {', '.join(short)} have T rows, where observations have T + 1. Row t is kept beside "
            "observation t, and the last repeats; if it describes the state after step t, it stands one row early."
        )
    return kept


def _form(rows: np.ndarray | None, steps: int) -> tuple[bool, tuple[int, ...]] | None:
    """Whether an info lacks a row, and the shape of one."""
    if rows is None or rows.dtype.kind not in "biuf" or not rows.size or rows.shape[:1] not in ((steps,), (steps + 1,)):
        return None
    return len(rows) == steps, rows.shape[1:]


def _with_time_limit(source: str, spec: EnvSpec, lengths: list[int], terminated: list[bool]) -> EnvSpec:
    if spec.max_episode_steps:
        return spec
    longest = max(lengths)
    cut = any(length == longest and not ended for length, ended in zip(lengths, terminated, strict=True))
    is_fixed = len(lengths) > 1 and min(lengths) == longest  # whatever it calls that end
    limit = longest if cut or is_fixed else max(longest, episode_steps(spec))
    notice(f"{source}: {spec.id} has no time limit, and the longest episode has {longest:,} steps. Using {limit:,}.")
    return replace(spec, max_episode_steps=round(limit * inner_steps(spec)))


def _with_its_own_end(source: str, spec: EnvSpec, trajectories: list[Trajectory]) -> EnvSpec:
    """An environment may cut its episodes off by itself, before its time limit does."""
    longest = max(trajectories, key=lambda each: (len(each), not each.terminated))
    if longest.terminated or len(longest) >= episode_steps(spec) - 1:
        return spec
    with seeded(0), closing(make_env(spec)) as env:
        env.reset(seed=0)
        actions = actions_in(env.action_space).taken(np.concatenate([longest.actions, longest.actions[-1:]]))
        for steps, action in enumerate(actions, start=1):
            *_, terminated, truncated, _ = env.step(action)
            if truncated and steps >= len(longest):
                notice(f"{source}: {spec.id} cuts its episodes off after {steps:,} steps, which is its time limit.")
                return replace(spec, max_episode_steps=round(steps * inner_steps(spec)))
            if terminated or truncated:
                break
    return spec


def _with_bounds(source: str, spec: EnvSpec, low: np.ndarray, high: np.ndarray, actions: np.ndarray) -> EnvSpec:
    if outside := np.mean(((actions < low - 1e-4) | (actions > high + 1e-4)).any(axis=1)):
        notice(
            f"{source}: {outside:.1%} of the actions lie outside the action space of {spec.id}. They are kept as they "
            "are, but rollouts clip a policy's actions to it."
        )
    if np.isfinite([low, high]).all():
        return spec
    low, high = np.where(np.isinf(low), actions.min(axis=0), low), np.where(np.isinf(high), actions.max(axis=0), high)
    bounds = {"low": low.tolist(), "high": np.where(high > low, high, low + 1).tolist()}
    notice(f"{source}: the action space of {spec.id} lacks bounds. Using those of the data: {bounds}.")
    wrapper = WrapperSpec("BoundedActions", "stylebench.envs.bounds:BoundedActions", bounds)
    return replace(spec, additional_wrappers=(*spec.additional_wrappers, wrapper))
