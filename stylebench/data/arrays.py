"""A whole dataset as a few long arrays: Minari's per-episode ones, end to end."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from stylebench.trajectory import Trajectory, repeat_last

Arrays = dict[str, np.ndarray]  # nested infos are named by path, as in "infos/labels/speed"
PER_TRANSITION = ("actions", "rewards", "terminations", "truncations")  # the rest has T + 1 rows an episode
LABELS = "infos/labels/"


def pack(trajectories: Sequence[Trajectory]) -> Arrays:
    return join(_episode_arrays(trajectory) for trajectory in trajectories)


def join(episodes: Iterable[Arrays]) -> Arrays:
    episodes = list(episodes)
    arrays = {name: np.concatenate([episode[name] for episode in episodes]) for name in episodes[0]}
    return arrays | {"lengths": np.array([len(episode["actions"]) for episode in episodes], np.int64)}


def split(arrays: Arrays) -> Iterator[Arrays]:
    start = 0
    for episode, length in enumerate(arrays["lengths"]):
        steps, states = slice(start, start + length), slice(start + episode, start + episode + length + 1)
        yield {k: rows[steps if k in PER_TRANSITION else states] for k, rows in arrays.items() if k != "lengths"}
        start += length


def as_trajectory(episode: Arrays) -> Trajectory:
    infos = {name: rows for name, rows in episode.items() if name.startswith("infos/")}
    return Trajectory(
        episode["observations"],
        episode["actions"],
        episode["rewards"],
        bool(episode["terminations"][-1]),
        {name.removeprefix("infos/"): rows for name, rows in infos.items() if not name.startswith(LABELS)},
        {name.removeprefix(LABELS): rows[:-1] for name, rows in infos.items() if name.startswith(LABELS)},
    )


def content_hash(arrays: Arrays) -> str:
    hasher = hashlib.sha256()
    for name, rows in sorted(arrays.items()):
        hasher.update(f"{name} {rows.dtype.str} {rows.shape}".encode())
        hasher.update(np.ascontiguousarray(rows).data)
    return hasher.hexdigest()


def nest(episode: Arrays) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for path, rows in episode.items():
        *parents, name = path.split("/")
        level = nested
        for parent in parents:
            level = level.setdefault(parent, {})
        level[name] = rows
    return nested


def flatten(nested: dict[str, Any], prefix: str = "") -> Arrays:
    flat: Arrays = {}
    for name, value in nested.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{name}/")
        elif isinstance(value, np.ndarray):
            flat[prefix + name] = value
    return flat


def _episode_arrays(trajectory: Trajectory) -> Arrays:
    last = np.arange(len(trajectory)) == len(trajectory) - 1
    return {
        "observations": trajectory.observations,
        "actions": trajectory.actions,
        "rewards": trajectory.rewards,
        "terminations": last & trajectory.terminated,
        "truncations": last & (not trajectory.terminated),
        **{f"infos/{name}": rows for name, rows in trajectory.infos.items()},
        **{LABELS + name: repeat_last(rows) for name, rows in trajectory.labels.items()},
    }
