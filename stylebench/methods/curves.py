"""Scoring a policy while it trains."""

import numpy as np

from stylebench.criteria.criterion import percent
from stylebench.envs.environment import PolicyFunction
from stylebench.envs.rollout import prompted_episodes
from stylebench.errors import StylebenchError
from stylebench.methods.method import OfflineCell

MOST_EPISODES, MOST_POINTS = 3, 1000
SEED_OFFSET = 2**32  # above every run's seed, so that no final episode has these resets


def score_steps(cell: OfflineCell, steps: int) -> tuple[int, ...]:
    """Every multiple of `--score-every`, and the end."""
    if cell.score_every and steps > MOST_POINTS * cell.score_every:
        raise StylebenchError(f"--score-every {cell.score_every} gives over {MOST_POINTS:,} points in {steps:,} steps.")
    return (*range(cell.score_every, steps, cell.score_every), steps) if cell.score_every else ()


def score_point(policy: PolicyFunction, cell: OfflineCell, step: int) -> dict[str, float]:
    spec, (low, high) = cell.source.spec, cell.card.reference_returns
    prompts = [label for label in cell.criterion.prompts if label not in cell.unseen]
    runs = prompted_episodes(policy, spec, prompts, SEED_OFFSET + cell.seed, min(cell.episodes, MOST_EPISODES))
    episodes = [(cell.criterion(run) == label, run) for label in runs for run in runs[label]]
    scores = [(percent(aligned, cell.lost_steps(run)), run.total_reward) for aligned, run in episodes]
    aligned, earned = np.mean(scores, axis=0).tolist()
    normalized = 100 * (earned - low) / (high - low)
    return {"step": step, "alignment": round(aligned, 4), "normalized_return": round(normalized, 4)}
