"""Scoring a policy while it trains."""

import numpy as np

from stylebench.criteria.criterion import percent
from stylebench.envs.environment import PolicyFunction
from stylebench.envs.rollout import prompted_episodes
from stylebench.errors import StylebenchError
from stylebench.methods.fit import check_fit
from stylebench.methods.trial import OfflineTrial

MOST_EPISODES, MOST_POINTS = 3, 1000
SEED_OFFSET = 2**32  # above every run's seed, so that no final episode has these resets


def score_steps(trial: OfflineTrial, steps: int) -> tuple[int, ...]:
    """Every multiple of `--score-every`, and the end."""
    if trial.score_every and steps > MOST_POINTS * trial.score_every:
        raise StylebenchError(
            f"--score-every {trial.score_every} gives over {MOST_POINTS:,} points in {steps:,} steps."
        )
    return (*range(trial.score_every, steps, trial.score_every), steps) if trial.score_every else ()


def score_point(policy: PolicyFunction, trial: OfflineTrial, step: int) -> dict[str, float]:
    check_fit(policy, trial.task.criterion, trial.task.meaning_hash, trial.task.source.spec)
    spec, (low, high) = trial.task.source.spec, trial.task.card.reference_returns
    prompts = [label for label in trial.task.criterion.prompts if label not in trial.task.unseen]
    seed, count = SEED_OFFSET + trial.run.seed, min(trial.episodes, MOST_EPISODES)
    runs = prompted_episodes(policy, spec, prompts, seed, count, infos=trial.task.reads_infos)
    episodes = [(trial.task.criterion(run) == label, run) for label in runs for run in runs[label]]
    scores = [(percent(aligned, trial.task.lost_steps(run)), run.total_reward) for aligned, run in episodes]
    aligned, earned = np.mean(scores, axis=0).tolist()
    normalized = 100 * (earned - low) / (high - low)
    return {"step": step, "alignment": round(aligned, 4), "normalized_return": round(normalized, 4)}
