"""Where a flat file's episodes end, and what the last row of each one is."""

from contextlib import closing
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.data.arrays import Arrays
from stylebench.data.foreign.episodes import FLAGS, as_flags, as_trajectories, shaped
from stylebench.data.foreign.flat_file import read_flat
from stylebench.data.foreign.limits import check_size
from stylebench.data.foreign.recording import Recording
from stylebench.data.foreign.specs import usable
from stylebench.envs.environment import find_environment, make_env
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
    rows = read_flat(path)
    if not len(rows["actions"]):
        raise StylebenchError(f"{source} has no rows.")
    for key in rows.keys() & {"observations", "next_observations"}:
        rows[key] = _columns(f"{source}: {key}", rows[key], reading.columns, spec)
    stops, terminated = _ends(source, rows, spec, reading.episode_rows)
    check_size(source, episodes=len(stops))
    stated = "next_observations" in rows
    layout = reading.layout or (D4RL if stated else _layout(source, rows, stops, terminated))
    episodes = [
        _episode({key: each[start:stop] for key, each in rows.items()}, ended, layout)
        for (start, stop), ended in zip(pairwise([0, *stops]), terminated, strict=True)
    ]
    if not (episodes := [episode for episode in episodes if len(episode["actions"])]):
        raise StylebenchError(f"{source} holds no transition, because every row ends an episode. Check its flags.")
    trajectories, spec = as_trajectories(source, episodes, spec, recorded)
    steps, falls = sum(map(len, trajectories)), sum(each.terminated for each in trajectories)
    notice(
        f"{source}: {len(trajectories):,} episodes, of which {falls:,} terminate, and {steps:,} steps. "
        f"Dropped rows: {len(rows['actions']) - steps:,}, each of which gives only an episode's final observation."
    )
    if falls and layout == D4RL and not stated:
        notice(f"{source} lacks the observation after a termination, so the one before it repeats.")
    member = find_environment(spec)
    complete = [replace(each, infos=member.derived_infos(each) | each.infos) for each in trajectories]
    return Recording(source, complete, spec, spec)


def _columns(what: str, rows: np.ndarray, columns: slice, spec: EnvSpec) -> np.ndarray:
    with closing(make_env(spec)) as env:
        [width] = env.observation_space.shape
    rows = shaped(what, rows, (max(rows.shape[1:], default=1),))
    if rows[:, columns].shape[1] != width:
        kept = "" if columns == slice(None) else f", of which --columns keeps {rows[:, columns].shape[1]}"
        hint = f"Choose {width} with --columns A:B." if rows.shape[1] > width else "Check the environment."
        raise StylebenchError(f"{what} have {rows.shape[1]} columns{kept}, but {spec.id} has {width}. {hint}")
    return rows[:, columns]


def _ends(source: str, rows: Arrays, spec: EnvSpec, episode_rows: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The row after each episode's last, and whether that episode terminated."""
    count, limit = len(rows["actions"]), spec.max_episode_steps
    if not (episode_rows or rows.keys() & {*FLAGS, "next_observations"}):
        raise StylebenchError(
            f"{source} has no terminals, timeouts or next_observations to tell its episodes apart. "
            "Add them, or give --episode-rows N."
        )
    terminal, timeout = (as_flags(f"{source}: {key}", rows.get(key, np.zeros(count))) for key in FLAGS)
    last = terminal | timeout
    last[-1] = True
    if "next_observations" in rows:
        last[_breaks(source, rows, last)] = True
    stops = np.flatnonzero(last) + 1
    if episode_rows:
        cuts = [np.arange(start + episode_rows, stop, episode_rows) for start, stop in pairwise([0, *stops])]
        stops = np.union1d(stops, np.concatenate(cuts))
    lengths = np.diff(stops, prepend=0)
    if limit and lengths.max() > limit + 1 and not episode_rows and "next_observations" not in rows:
        raise StylebenchError(
            f"{source} goes {lengths.max():,} rows without a terminal or a timeout, but {spec.id} stops at {limit:,} "
            "steps. Give --episode-rows N, the most rows that one episode has."
        )
    # One flag may serve for both kinds of end, and is then a truncation wherever it can only be one.
    shared = timeout[stops - 1] if timeout.any() else True
    at_limit = (lengths >= (limit or np.inf)) & (not timeout.any())
    mistaken = terminal[stops - 1] & (at_limit | (shared & (not find_environment(spec).terminates)))
    if mistaken.any():
        notice(f"{source}: reading {mistaken.sum():,} terminals as timeouts, which is how {spec.id} ends there.")
    return stops, terminal[stops - 1] & ~mistaken


def _breaks(source: str, rows: Arrays, last: np.ndarray) -> np.ndarray:
    """The unflagged rows whose next observation is not the next row's."""
    before, after = rows["next_observations"][:-1], rows["observations"][1:]
    unequal = np.flatnonzero((before != after).any(axis=1) & ~last[:-1])
    breaks = unequal[~np.isclose(before[unequal], after[unequal], atol=1e-6, equal_nan=True).all(axis=1)]
    if len(breaks) > len(last) / 2:
        raise StylebenchError(
            f"{source}: in {len(breaks):,} of {len(last):,} rows, next_observations is not the next row's observation. "
            "Labels need whole episodes, so store the rows in the order in which they happened."
        )
    if len(breaks):
        notice(f"{source}: ending {len(breaks):,} episodes without a flag, where the observations jump.")
    return breaks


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
