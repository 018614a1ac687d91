"""Scoring a policy that was trained elsewhere, by the same protocol and into the same records."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.api.pairs import describe_pairs, find_pairs
from stylebench.data.cards import CriterionLike
from stylebench.envs.environment import PolicyFunction
from stylebench.errors import StylebenchError, check_count
from stylebench.files import check_writable
from stylebench.generation.recipes import MAX_SEED
from stylebench.methods.catalogue import check_external_name
from stylebench.methods.method import Column, OfflineCell
from stylebench.methods.reference import Reference
from stylebench.methods.settings import MAX_EPISODES
from stylebench.protocols.protocol import HOLD, score
from stylebench.results.entries import offline_entry
from stylebench.results.records import label_frame, save_record


def evaluate_policy(
    policy: PolicyFunction,
    dataset: str,
    criterion: CriterionLike,
    *,
    name: str,
    seed: int = 0,
    episodes: int = 10,
    settings: Mapping[str, Any] | None = None,
    out: str | Path = "results",
) -> pd.DataFrame:
    """Score `policy(observations, labels) -> actions`, save its record, and return a row for each label.

    All episodes run as one batch, each in its own row throughout. If the policy has a `reset` method, that is
    called once, before the first step. `settings` is yours to fill: it is kept with the record.
    """
    if not callable(policy):
        raise StylebenchError("the policy must be callable as policy(observations, labels), and return actions.")
    name = check_external_name(name)
    check_count("seed", seed, MAX_SEED, least=0)
    check_count("episodes", episodes, MAX_EPISODES)
    try:
        reported = json.loads(json.dumps(dict(settings or {}), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise StylebenchError(f"`settings` must hold only what JSON can: {error}") from None
    check_writable(Path(out))
    [pair] = describe_pairs(*find_pairs([dataset], [criterion])[0])
    column, started = Column(name, Reference(policy=lambda cell: policy), external=True), time.perf_counter()
    cell = OfflineCell(column=column, seed=seed, preset=None, overrides={}, settings=reported, device="cpu", **pair)
    outcome = score(policy, cell, HOLD, episodes)
    record = offline_entry(cell, episodes).record([{"outcome": outcome, "seconds": time.perf_counter() - started}])
    save_record(record, Path(out))
    return label_frame([record])
