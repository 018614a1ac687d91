"""Running a protocol's episodes, and labelling what the policy does."""

from itertools import pairwise
from typing import Any

import numpy as np

from stylebench.criteria.combination import split
from stylebench.criteria.criterion import percent
from stylebench.data.cards import has_arrived, has_failed
from stylebench.envs.environment import PolicyFunction
from stylebench.envs.rollout import make_batch, reset_seeds, run_policy
from stylebench.methods.fit import check_fit
from stylebench.methods.trial import OfflineTrial
from stylebench.protocols.episodes import Episodes
from stylebench.trajectory import Trajectory


def score(policy: PolicyFunction, trial: OfflineTrial, episodes: Episodes) -> dict[str, Any]:
    """A record's `labels` and `unseen`."""
    check_fit(policy, trial.task.criterion, trial.task.meaning_hash, trial.task.source.spec)
    criterion, prompts, spec = trial.task.criterion, episodes.prompts, trial.task.source.spec
    # A policy that ignores its prompt is rolled out once, and those episodes are judged against every label.
    once = not (trial.method.conditioned or episodes.abilities or episodes.disturb)
    rows = episodes.each if once else len(prompts)
    seeds = reset_seeds(trial.run.seed, episodes.each) * (rows // episodes.each)
    batch = make_batch(spec, seeds, infos=trial.task.reads_infos)
    if episodes.starts is not None:
        batch.start(np.array(episodes.starts))
    runs = run_policy(policy, spec, batch, prompts[:rows], trial.run.seed, episodes.disturb, episodes.pushes)
    labelled = [(run, criterion(run)) for run in runs] * (len(prompts) // rows)
    outcome: dict[str, Any] = {"labels": [], "unseen": []}
    for index, label in enumerate(criterion.prompts):
        own = slice(index * episodes.each, (index + 1) * episodes.each)
        result = _result(trial, label, labelled[own], prompts[own], episodes.settled)
        outcome["unseen" if label in trial.task.unseen else "labels"].append(result)
    return outcome


def _result(
    trial: OfflineTrial, label: int, runs: list[tuple[Trajectory, np.ndarray]], prompts: np.ndarray, settled: int
) -> dict[str, Any]:
    criterion, meaning = trial.task.criterion, trial.task.card.terminations
    judged = [
        (found, asked[: len(run)], trial.task.lost_steps(run))
        for (run, found), asked in zip(runs, prompts, strict=True)
    ]
    result = {
        "label": label,
        "name": criterion.labels[label],
        "alignments": [percent(found == asked, lost) for found, asked, lost in judged],
        "returns": [round(trajectory.total_reward, 4) for trajectory, _ in runs],
        "steps": [len(trajectory) for trajectory, _ in runs],
        "parts": {
            name: [percent(split(criterion, y)[name] == split(criterion, z)[name], lost) for y, z, lost in judged]
            for name in split(criterion, label)
        },
    }
    if trial.task.can_fall:
        result["falls"] = sum(has_failed(trajectory, meaning) for trajectory, _ in runs)
        result["alignments_while_up"] = [percent(found == asked) for found, asked, _ in judged]
    if trial.task.card.has_goal:
        result["arrived"] = [has_arrived(trajectory, meaning) for trajectory, _ in runs]
    # From each change of prompt to the next: whether its steps are aligned, and how many it was meant to have.
    spans = [
        (np.pad(found == asked, (0, lost))[start:stop], stop - start)
        for (found, asked, lost), planned in zip(judged, prompts, strict=True)
        for start, stop in pairwise([*np.flatnonzero(np.diff(planned)) + 1, len(planned)])
        if start < len(found) + lost
    ]
    return result | (_following(spans, settled) if spans else {})


def _following(spans: list[tuple[np.ndarray, int]], settled: int) -> dict[str, Any]:
    delays, table = [], np.full((len(spans), max(len(aligned) for aligned, _ in spans)), np.nan)
    never = max(length for _, length in spans)
    for row, (aligned, _) in zip(table, spans, strict=True):
        row[: len(aligned)] = aligned
        first = aligned.tobytes().find(bytes([True] * settled))
        delays.append(int(never if first < 0 else first))
    return {"follow_steps": delays, "after_change": (100 * np.nanmean(table, axis=0)).round(1).tolist()}
