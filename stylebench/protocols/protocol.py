"""A protocol: the episodes to run, and their score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stylebench.criteria.combination import split
from stylebench.criteria.criterion import Criterion, percent
from stylebench.data import store
from stylebench.envs.environment import PolicyFunction
from stylebench.envs.rollout import Disturbance, episode_steps, make_batch, reset_seeds, run_policy
from stylebench.methods.method import OfflineCell
from stylebench.schema import Name, Strict


@dataclass
class Episodes:
    """Each promptable label has the same number, in rows that follow each other."""

    criterion: Criterion
    prompts: np.ndarray  # (episodes, steps)
    disturb: Disturbance | None = None


class Protocol(Strict):
    name: Name
    function: Callable[[Episodes], None] = lambda episodes: None  # changes them from one prompt and the usual reset


HOLD = Protocol(name="hold")


def score(policy: PolicyFunction, cell: OfflineCell, protocol: Protocol, episodes: int) -> dict[str, Any]:
    """A record's `labels` and `unseen`."""
    criterion, spec = cell.criterion, store.read_metadata(cell.card.name).spec
    plan = Episodes(criterion, np.tile(np.repeat(criterion.prompts, episodes)[:, None], episode_steps(spec)))
    protocol.function(plan)
    # A policy that ignores its prompt is rolled out once, and those episodes are judged against every label.
    rows = len(plan.prompts) if cell.column.method.conditioned or plan.disturb else episodes
    batch = make_batch(spec, reset_seeds(cell.seed, episodes) * (rows // episodes))
    runs = [(run, criterion(run)) for run in run_policy(policy, spec, batch, plan.prompts[:rows], plan.disturb)]
    outcome: dict[str, Any] = {"labels": [], "unseen": []}
    for label, own in zip(criterion.prompts, np.arange(len(plan.prompts)).reshape(-1, episodes), strict=True):
        trajectories, found = zip(*(runs[row % rows] for row in own), strict=True)
        pairs = [(labels, plan.prompts[row, : len(labels)]) for row, labels in zip(own, found, strict=True)]
        result = {
            "label": label,
            "name": criterion.labels[label],
            "alignments": [percent(labels == asked) for labels, asked in pairs],
            "returns": [round(trajectory.total_reward, 4) for trajectory in trajectories],
            "steps": [len(trajectory) for trajectory in trajectories],
            "parts": {
                name: [percent(split(criterion, got)[name] == split(criterion, asked)[name]) for got, asked in pairs]
                for name in split(criterion, label)
            },
        }
        outcome["unseen" if label in cell.unseen else "labels"].append(result)
    return outcome
