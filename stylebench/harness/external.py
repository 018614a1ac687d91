"""Scoring a policy that was trained elsewhere, by the same protocol and into the same records."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.criteria.criterion import definition_hash
from stylebench.errors import StylebenchError, check_count
from stylebench.files import check_writable
from stylebench.generation.generate import load_dataset
from stylebench.generation.recipes import MAX_SEED
from stylebench.harness.algorithm import check_external_name
from stylebench.harness.outputs import LIBRARIES, now
from stylebench.harness.records import Record, label_frame, save_record
from stylebench.harness.request import CriterionLike, find_pairs, unseen_prompts
from stylebench.harness.scoring import PolicyFunction, score
from stylebench.harness.settings import MAX_EPISODES
from stylebench.machine import processor_name, versions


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
    [(card, [chosen])] = find_pairs([dataset], [criterion])
    data = load_dataset(card.name)
    unseen = unseen_prompts(data, chosen)
    started = time.perf_counter()
    results = score(policy, data._metadata.spec, chosen, seed, episodes)
    record = Record(
        labels=[result for result in results if result.label not in unseen],
        unseen=[result for result in results if result.label in unseen],
        dataset=card.name,
        criterion=chosen.name,
        algorithm=name,
        seed=seed,
        external=True,
        preset=None,
        preset_hash=None,
        overrides={},
        settings=reported,
        dataset_hash=data.content_hash,
        criterion_hash=definition_hash(chosen),
        code_hash=None,
        card_criteria=list(card.by_name),
        reference_returns=card.reference_returns,
        versions=versions(*LIBRARIES),
        device=processor_name(),
        seconds=round(time.perf_counter() - started, 1),
        created=now(),
    )
    save_record(record, Path(out))
    return label_frame([record])
