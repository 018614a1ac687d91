"""Where a flat file's episodes end."""

import re
from itertools import pairwise

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.data.arrays import Arrays
from stylebench.data.foreign.episodes import FLAGS, as_flags
from stylebench.envs.environment import find_environment
from stylebench.envs.horizon import episode_steps
from stylebench.errors import StylebenchError
from stylebench.progress import notice

# The names under which recorders keep ends, beside those that are read.
MAY_HOLD_ENDS = re.compile(
    r"done|termin|trunc|time_?out|episode|traj|reset|mask|discount|(\b|_)(ends?|first|last)$", re.IGNORECASE
)
LAST_OF_STREAM = "last of a stream"  # marks the last row of each of several environments


def find_ends(source: str, rows: Arrays, spec: EnvSpec, episode_rows: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The row after each episode's last, and whether that episode terminated."""
    limit = episode_steps(spec) if spec.max_episode_steps else np.inf
    if not (episode_rows or rows.keys() & {*FLAGS, "next_observations"}):
        raise StylebenchError(
            f"{source} has no terminals, timeouts or next_observations to tell its episodes apart. "
            "Add them, or give --episode-rows N."
        )
    terminal, timeout = _flags(source, rows)
    last = terminal | timeout | rows[LAST_OF_STREAM]
    last[-1] = True
    if "next_observations" in rows:
        last[_breaks(source, rows, last)] = True
    stops = np.flatnonzero(last) + 1
    if episode_rows:
        cuts = [np.arange(start + episode_rows, stop, episode_rows) for start, stop in pairwise([0, *stops])]
        stops = np.union1d(stops, np.concatenate(cuts))
    lengths = np.diff(stops, prepend=0)
    if lengths.max() > limit + 1 and not episode_rows and "next_observations" not in rows:
        raise StylebenchError(
            f"{source} goes {lengths.max():,} rows without a terminal or a timeout, but {spec.id} stops at {limit:,} "
            "steps. Give --episode-rows N, the most rows that one episode has."
        )
    # One flag may serve for both kinds of end, and is then a truncation wherever it can only be one.
    never_terminates = not find_environment(spec).terminates
    if not timeout.any():
        by_time = (lengths >= limit) | never_terminates
    elif never_terminates or terminal[timeout].all():
        by_time = timeout[stops - 1]
    else:
        by_time = np.zeros(len(stops), bool)
    mistaken = terminal[stops - 1] & by_time
    if mistaken.any():
        notice(f"{source}: reading {mistaken.sum():,} terminals as timeouts, which is how {spec.id} ends there.")
    return stops, terminal[stops - 1] & ~mistaken


def without_idle_rows(source: str, rows: Arrays) -> Arrays:
    """Without the rows that are no step: a buffer's unfilled end, and those that follow an episode's end."""
    blank = rows["rewards"].reshape(len(rows["rewards"]), -1)[:, 0] == 0
    for key in ("actions", "observations"):
        blank &= ~rows[key].reshape(len(blank), -1).any(axis=1) if blank.any() else False
    streams = np.split(blank, np.flatnonzero(rows[LAST_OF_STREAM])[:-1] + 1)
    idle = np.concatenate([np.logical_and.accumulate(stream[::-1])[::-1] for stream in streams])
    idle &= idle.sum() > len(streams)  # a single one may be a true state
    if idle.any():
        notice(f"{source}: leaving out the {idle.sum():,} rows of zeros at its end, as of a buffer that never filled.")
    if "next_observations" in rows:
        after = _after_an_end(source, rows) & ~idle
        if after.any():
            notice(f"{source}: leaving out {after.sum():,} rows that follow an episode's end, such as its reset.")
        idle |= after
    if not idle.any():
        return rows
    stream = np.cumsum(rows[LAST_OF_STREAM]) - rows[LAST_OF_STREAM]
    return {key: each[~idle] for key, each in rows.items()} | {LAST_OF_STREAM: np.diff(stream[~idle], append=-1) != 0}


def check_unread_keys(source: str, unread: Arrays, rows: Arrays, stops: np.ndarray) -> None:
    """A key that may hold ends is left out only if the file's own flags say all that it does."""
    is_last = np.zeros(stops[-1], bool)
    is_last[stops - 1] = True
    for key, values in unread.items():
        if _says_more(key, values, is_last, rows):
            raise StylebenchError(
                f"{source} has the key {key}, which may say where or how its episodes end, and would be left out. "
                "Store that as `terminals` and `timeouts`, with a flag for each row, or remove the key."
            )


def _says_more(key: str, values: np.ndarray, is_last: np.ndarray, rows: Arrays) -> bool:
    named = bool(MAY_HOLD_ENDS.search(key))
    if values.shape != is_last.shape:  # such as a list of the episodes' lengths
        return named and not rows.keys() >= set(FLAGS)
    if not np.isin(values, (0, 1)).all():
        changes = np.diff(values) != 0
        return named and changes.mean() < 0.5 and not is_last[:-1][changes].all()  # such as an episode's number
    marked = values == (values.mean() < 0.5)  # by whichever value is the rarer
    if marked.any() and is_last[marked].all():  # only ends, and so perhaps the falls among them
        return "terminations" not in rows and not np.array_equal(marked, np.ravel(rows.get("truncations", [])))
    return named and marked.mean() < 0.25 and not np.roll(is_last, 1)[marked].all()


def _flags(source: str, rows: Arrays) -> list[np.ndarray]:
    return [as_flags(f"{source}: {key}", rows.get(key, np.zeros(len(rows["actions"])))) for key in FLAGS]


def _after_an_end(source: str, rows: Arrays) -> np.ndarray:
    """Rows that start from an ended episode's final observation. After a timeout, that may be its next segment."""
    terminal, timeout = _flags(source, rows)
    ends = np.flatnonzero((terminal | timeout) & ~rows[LAST_OF_STREAM])
    carries_on = (rows["next_observations"][ends] == rows["observations"][ends + 1]).all(axis=1)
    always_resets = carries_on.all() and not rows["rewards"][ends + 1].any()  # as a vector environment does
    still_terminal = terminal[ends] & terminal[ends + 1]
    after = np.zeros(len(terminal), bool)
    after[ends + 1] = carries_on & (always_resets | still_terminal)
    return after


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
