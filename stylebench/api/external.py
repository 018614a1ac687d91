"""Scoring a policy that was trained elsewhere, by the same protocol and into the same records."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, cast

import pandas as pd

from stylebench.api.pairs import describe_pairs, find_pairs, with_protocols
from stylebench.data.cards import CriterionLike
from stylebench.envs.environment import PolicyFunction
from stylebench.errors import StylebenchError, check_count
from stylebench.files import check_writable
from stylebench.generation.recipes import MAX_SEED
from stylebench.methods.catalogue import check_external_name
from stylebench.methods.method import Column, OfflineCell
from stylebench.methods.reference import Reference
from stylebench.methods.settings import MAX_EPISODES
from stylebench.protocols.protocol import ProtocolLike, find_protocols
from stylebench.protocols.stage import Rollout
from stylebench.results.files import save_record
from stylebench.results.records import label_frame
from stylebench.schema import as_json


def evaluate_policy(
    policy: PolicyFunction,
    dataset: str,
    criterion: CriterionLike,
    *,
    name: str,
    seed: int = 0,
    episodes: int = 10,
    settings: Mapping[str, Any] | None = None,
    protocols: ProtocolLike | Iterable[ProtocolLike] = (),
    out: str | Path | None = "results",
) -> pd.DataFrame:
    """Score `policy(observations, labels) -> actions`, save its record, and return a row for each label.

    All episodes run as one batch, each in its own row throughout. If the policy has a `reset` method, that is
    called before each protocol's first step, and so is `reseed(seed)`. `settings` is yours to fill: it is kept
    with the record. With `out=None`, nothing is saved.
    """
    if not callable(policy):
        raise StylebenchError("the policy must be callable as policy(observations, labels), and return actions.")
    name = check_external_name(name)
    seed, episodes = check_count("seed", seed, MAX_SEED, least=0), check_count("episodes", episodes, MAX_EPISODES)
    reported, chosen = as_json(dict(settings or {}), "`settings`"), find_protocols(protocols)
    if out is not None:
        check_writable(Path(out))
    [pair] = describe_pairs(*find_pairs([dataset], [criterion])[0])
    column = Column(name, Reference(policy=lambda cell: policy), external=True)
    cell = OfflineCell(
        column=column, seed=seed, preset=None, overrides={}, settings=reported, device="cpu", episodes=episodes, **pair
    )
    records = []
    for entry in list(with_protocols([cell], chosen)):
        records.append(entry.record([cast(Rollout, entry.stage).header(policy)]))
        if out is not None:
            save_record(records[-1], Path(out))
    return label_frame(records, bool(protocols))
