"""What every dataset must meet: an episode is no longer than its environment allows, holds no reset, and has no step
after its end."""

from collections.abc import Sequence
from contextlib import closing
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.code.seeding import seeded
from stylebench.envs.environment import make_env
from stylebench.envs.horizon import episode_steps
from stylebench.errors import StylebenchError
from stylebench.trajectory import Trajectory

RESETS = 64  # that show where episodes begin
FEW_EPISODES = 20
JUMP = 3  # times the largest change that any other step makes
FAR, FAR_COLUMNS = 2, 5  # widths of the region where episodes begin; in so many columns at once


class Starts(NamedTuple):
    """The box in which an environment's episodes begin."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, spec: EnvSpec) -> "Starts":
        with seeded(0), closing(make_env(spec)) as env:
            firsts = np.array([np.ravel(env.reset(seed=seed)[0]) for seed in range(RESETS)], np.float64)
        margin = np.ptp(firsts, axis=0) / 4 + 1e-5 * (1 + abs(firsts).max(axis=0))
        return cls(firsts.min(axis=0) - margin, firsts.max(axis=0) + margin)

    def hold(self, states: np.ndarray) -> Any:
        return np.all((self.low <= states) & (states <= self.high), axis=-1)

    def far_from(self, states: np.ndarray) -> np.ndarray:
        """Of the columns that a reset draws at random."""
        width = self.high - self.low
        outside = np.maximum(self.low - states, states - self.high) > FAR * width
        return (outside & (width > 1e-3 * (1 + abs(self.high)))).sum(axis=-1) >= FAR_COLUMNS


def check_episodes(source: str, trajectories: Sequence[Trajectory], spec: EnvSpec, keep_jumps: bool) -> None:
    starts = Starts.of(spec)
    for index, (before, episode) in enumerate(pairwise(trajectories), start=1):
        first = episode.observations[0]
        if before.terminated and np.array_equal(first, before.observations[-1]) and not starts.hold(first):
            raise StylebenchError(
                f"{source}, episode {index}, begins in the state where the one before it terminated, so it holds "
                "steps after that end, or the reset. Leave those steps out."
            )
    if not keep_jumps:
        _check_no_reset(source, trajectories, starts)
    for index, episode in enumerate(trajectories):
        if spec.max_episode_steps and len(episode) > episode_steps(spec):
            raise StylebenchError(
                f"{source}, episode {index}, has {len(episode):,} steps, but {spec.id} ends after "
                f"{episode_steps(spec):,}. Mark where its episodes end, as --episode-rows N does for a flat file, or "
                "give an --env with the time limit that it was recorded under."
            )


def _check_no_reset(source: str, trajectories: Sequence[Trajectory], starts: Starts) -> None:
    """A reset lands where episodes begin, from further away than a step can come."""
    inside = (1 + np.flatnonzero(starts.hold(each.observations[1:])) for each in trajectories)
    landings = [(index, rows) for index, rows in enumerate(inside) if len(rows)]
    # More episodes only show longer steps, so what a few of them explain needs no second look.
    for compared in (trajectories[:FEW_EPISODES], trajectories):
        resets = _resets(trajectories, landings, starts, *_longest_steps(compared, starts)) if landings else []
        if not resets:
            return
    index, step = resets[0]
    raise StylebenchError(
        f"{source} jumps back to where episodes begin in {len(resets):,} steps, first in step {step} of episode "
        f"{index}, so resets lie inside its episodes. Put its terminals and timeouts on the last step of each, and "
        "leave out the step in which a vector environment resets itself. If the environment does jump so, "
        "add --keep-jumps."
    )


def _longest_steps(trajectories: Sequence[Trajectory], starts: Starts) -> tuple[np.ndarray, np.ndarray]:
    """Each column's largest change: in any step that does not enter the starts, and in all but an episode's top two."""
    largest = typical = np.zeros(len(starts.low))
    for episode in trajectories:
        changes, inside = abs(np.diff(episode.observations * 1.0, axis=0)), starts.hold(episode.observations)
        largest = np.maximum(largest, changes[inside[:-1] | ~inside[1:]].max(axis=0, initial=0))
        typical = np.maximum(typical, np.sort(changes, axis=0)[-3 if len(changes) > 10 else -1])
    return largest, typical


def _resets(
    trajectories: Sequence[Trajectory],
    landings: list[tuple[int, np.ndarray]],
    starts: Starts,
    largest: np.ndarray,
    typical: np.ndarray,
) -> list[tuple[int, int]]:
    """Each one's episode and step. `landings` are each episode's states that lie among the starts."""
    resets = []
    for index, rows in landings:
        before, after = (trajectories[index].observations[each] * 1.0 for each in (rows - 1, rows))
        changes = abs(after - before)
        leaps_in = ~starts.hold(before) & (changes > JUMP * largest)[:, largest > 0].any(axis=1)
        leaps_wholly = (changes > JUMP * typical)[:, typical > 0].all(axis=1) & typical.any()
        resets += [(index, row - 1) for row in rows[leaps_in | leaps_wholly | starts.far_from(before)]]
    return resets
