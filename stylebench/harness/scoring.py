"""The evaluation protocol: prompt a policy with each label, and label what it does."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.criteria.combination import split
from stylebench.criteria.criterion import Criterion
from stylebench.envs.rollout import make_batch, make_env, roll_out
from stylebench.errors import StylebenchError
from stylebench.harness.records import LabelResult
from stylebench.trajectory import Trajectory

DEFAULT_STEPS = 1000  # where an environment sets no limit

PolicyFunction = Callable[[np.ndarray, np.ndarray], Any]


def reset_seeds(seed: int, episodes: int) -> list[int]:
    """The same for every label and every algorithm."""
    return np.random.SeedSequence(seed).generate_state(episodes).tolist()


def prompted_episodes(
    policy: PolicyFunction, spec: EnvSpec, prompts: list[int], seed: int, episodes: int, steps: int | None = None
) -> dict[int, list[Trajectory]]:
    """All episodes of all labels run as one batch, and keep their rows to the end."""
    labels = np.repeat(prompts, episodes)
    space: Any = make_env(spec).action_space

    def act(observations: np.ndarray, t: int) -> np.ndarray:
        actions = _checked(policy(observations.astype(np.float32), labels.copy()), (len(labels), *space.shape), t)
        return np.clip(actions, space.low, space.high).astype(np.float32)

    if hasattr(policy, "reset"):
        policy.reset()
    batch = make_batch(spec, reset_seeds(seed, episodes) * len(prompts))
    trajectories = roll_out(batch, act, steps or spec.max_episode_steps or DEFAULT_STEPS)
    return {label: trajectories[row * episodes : (row + 1) * episodes] for row, label in enumerate(prompts)}


def score(
    policy: PolicyFunction, spec: EnvSpec, criterion: Criterion, seed: int, episodes: int, conditioned: bool = True
) -> list[LabelResult]:
    """A policy that ignores its prompt is rolled out once, and those episodes are judged against every label."""
    prompts = criterion.prompts
    runs = prompted_episodes(policy, spec, prompts if conditioned else prompts[:1], seed, episodes)
    labelled = {label: [criterion(trajectory) for trajectory in runs[label]] for label in runs}
    results = []
    for label in prompts:
        asked = label if conditioned else prompts[0]
        by_part = [split(criterion, labels) for labels in labelled[asked]]
        results.append(
            LabelResult(
                label=label,
                name=criterion.labels[label],
                alignments=[percent(labels == label) for labels in labelled[asked]],
                returns=[round(float(trajectory.rewards.sum(dtype=np.float64)), 4) for trajectory in runs[asked]],
                steps=[len(trajectory) for trajectory in runs[asked]],
                parts={
                    name: [percent(episode[name] == wanted) for episode in by_part]
                    for name, wanted in split(criterion, label).items()
                },
            )
        )
    return results


def percent(aligned: np.ndarray) -> float:
    return round(100 * float(aligned.mean()), 4)


def _checked(returned: Any, shape: tuple[int, ...], step: int) -> np.ndarray:
    try:
        actions = np.asarray(returned.detach().cpu() if hasattr(returned, "detach") else returned).astype(np.float64)
    except (TypeError, ValueError):
        raise StylebenchError(f"the policy returned a {type(returned).__name__}, not an array of actions.") from None
    if actions.shape != shape:
        raise StylebenchError(f"the policy returned shape {actions.shape}, not {shape}: one action per observation.")
    if not np.isfinite(actions).all():
        raise StylebenchError(f"the policy returned NaN or an infinity at step {step}.")
    return actions
