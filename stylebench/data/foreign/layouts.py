"""From a flat file's rows to its episodes, whatever the last row of each one is."""

from contextlib import closing
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.data.arrays import Arrays, nest
from stylebench.data.foreign.ends import LAST_OF_STREAM, check_unread_keys, find_ends, without_idle_rows
from stylebench.data.foreign.episodes import as_trajectories, shaped
from stylebench.data.foreign.flat_file import OBSERVED, REQUIRED, UNREAD, read_flat
from stylebench.data.foreign.limits import check_size
from stylebench.data.foreign.recording import Recording
from stylebench.data.foreign.specs import usable
from stylebench.envs.environment import find_environment, make_env
from stylebench.envs.nested import flat_rows, nested_space
from stylebench.errors import StylebenchError
from stylebench.progress import notice
from stylebench.trajectory import repeat_last

# Without next observations, a row that is flagged as terminal is the last step, or else the state after it.
D4RL, FINAL_ROW = LAYOUTS = "d4rl", "final-row"


@dataclass(frozen=True)
class Reading:
    """What the user says of a file."""

    columns: slice
    layout: str | None
    episode_rows: int | None


def read_file(path: Path, recorded: EnvSpec, reading: Reading) -> Recording:
    source, spec = str(path), usable(str(path), recorded)
    rows = _in_one_stream(source, _flattened(source, read_flat(path), spec))
    if not len(rows["actions"]):
        raise StylebenchError(f"{source} has no rows.")
    for key in rows.keys() & set(OBSERVED):
        rows[key] = _columns(f"{source}: {key}", rows[key], reading.columns, spec)
    count = len(rows["actions"])
    others = {key: rows.pop(key) for key in list(rows) if key.startswith(UNREAD) and len(rows[key]) != count}
    rows = without_idle_rows(source, rows)
    stops, terminated = find_ends(source, rows, spec, reading.episode_rows)
    unread = {key.removeprefix(UNREAD): each.ravel() for key, each in (rows | others).items() if key.startswith(UNREAD)}
    unread |= {key: each for key, each in rows.items() if key.startswith("infos/") and each.ndim == 1}
    check_unread_keys(source, unread, rows, stops)
    check_size(source, episodes=len(stops))
    stated = "next_observations" in rows
    layout = reading.layout or (D4RL if stated else _layout(source, rows, stops, terminated))
    episodes = [
        _episode({key: each[start:stop] for key, each in rows.items()}, ended, layout)
        for (start, stop), ended in zip(pairwise([0, *stops]), terminated, strict=True)
    ]
    episodes = [episode for episode in episodes if len(episode["actions"])]
    filled = [episode for episode in episodes if any(episode[key].any() for key in REQUIRED)]
    if len(filled) < len(episodes):
        notice(f"{source}: leaving out {len(episodes) - len(filled):,} stretches of zeros, as padding is.")
    if not filled:
        raise StylebenchError(f"{source} holds no transition, because every row ends an episode. Check its flags.")
    trajectories, spec = as_trajectories(source, filled, spec, recorded, by_step=True)
    steps, falls = sum(map(len, trajectories)), sum(each.terminated for each in trajectories)
    notice(
        f"{source}: {len(trajectories):,} episodes, of which {falls:,} terminate, and {steps:,} steps. "
        f"Dropped rows: {len(rows['actions']) - steps:,}, each of which gives only an episode's final observation."
    )
    if falls and layout == D4RL and not stated:
        notice(f"{source} lacks the observation after a termination, so the one before it repeats.")
    member = find_environment(spec)
    complete = [replace(each, infos={**member.derived_infos(each), **each.infos}) for each in trajectories]
    return Recording(source, complete, spec, spec)


def _flattened(source: str, rows: Arrays, spec: EnvSpec) -> Arrays:
    """With the keys of Dict or Tuple observations side by side."""
    with closing(make_env(spec)) as env:
        space = nested_space(env)
    for name in OBSERVED:
        parts = {key: rows.pop(key) for key in list(rows) if key.startswith(f"{name}/")}
        if parts and space is None:
            raise StylebenchError(f"{source} has {', '.join(parts)}, but the observations of {spec.id} have no keys.")
        if parts:
            rows[name] = flat_rows(space, nest(parts)[name])
    return rows


def _in_one_stream(source: str, rows: Arrays) -> Arrays:
    """A vector environment's rows have an axis for its environments. These are put one after the other."""
    count, *further = rows["rewards"].shape
    streams = further[0] if further and rows["observations"].shape[:2] == (count, further[0]) else 1
    if rows["observations"].ndim > 2 and streams > 1:
        notice(f"{source}: reading its second axis as {streams} environments that ran side by side.")
        for key, each in list(rows.items()):
            if each.shape[:2] == (count, streams):
                rows[key] = each.swapaxes(0, 1).reshape(count * streams, *each.shape[2:])
            elif not key.startswith(UNREAD):
                raise StylebenchError(f"{source}: {key} have shape {each.shape}, without an axis for the environments.")
    return rows | {LAST_OF_STREAM: (np.arange(len(rows["actions"])) + 1) % max(count, 1) == 0}


def _columns(what: str, rows: np.ndarray, columns: slice, spec: EnvSpec) -> np.ndarray:
    with closing(make_env(spec)) as env:
        [width] = env.observation_space.shape
    sizes = [size for size in rows.shape[1:] if size != 1] or [1]
    rows = shaped(what, rows, (sizes[0] if len(sizes) == 1 else width,))
    if rows[:, columns].shape[1] != width:
        kept = "" if columns == slice(None) else f", of which --columns keeps {rows[:, columns].shape[1]}"
        hint = f"Choose {width} with --columns A:B." if rows.shape[1] > width else "Check the environment."
        raise StylebenchError(f"{what} have {rows.shape[1]} columns{kept}, but {spec.id} has {width}. {hint}")
    return rows[:, columns]


def _layout(source: str, rows: Arrays, stops: np.ndarray, terminated: np.ndarray) -> str:
    """The two differ only at a termination. Padding gives a final row away, and D4RL's flags are booleans."""
    if not terminated.any():
        return FINAL_ROW
    actions = rows["actions"].reshape(len(rows["actions"]), -1)
    padding = (np.nan_to_num(actions) == 0).all(axis=1) | (actions == np.roll(actions, 1, axis=0)).all(axis=1)
    padded = padding[stops[terminated] - 1].all()
    if padded and np.delete(padding, stops - 1).sum() < len(padding) * 1e-3 ** (1 / terminated.sum()):  # not by chance
        return FINAL_ROW
    if not padded and rows["terminations"].dtype == bool:
        return D4RL
    raise StylebenchError(
        f"{source} does not show what a terminal row is. Give --layout {D4RL} if it is an episode's last step, or "
        f"--layout {FINAL_ROW} if it is the state after that step, with padding for its action and reward."
    )


def _episode(rows: Arrays, terminated: bool, layout: str) -> Arrays:
    states = {key: each for key, each in rows.items() if key == "observations" or key.startswith("infos/")}
    steps = len(rows["actions"])
    if layout == D4RL and "next_observations" in rows:
        states["observations"] = np.concatenate([rows["observations"], rows["next_observations"][-1:]])
    elif layout == D4RL and terminated:
        states = {key: repeat_last(each) for key, each in states.items()}
    else:
        steps -= 1
    last = np.arange(steps) == steps - 1
    ends = {"terminations": last & terminated, "truncations": last & (not terminated)}
    return states | ends | {key: rows[key][:steps] for key in ("actions", "rewards")}
