"""Scoring a policy that was trained elsewhere, by the same protocol and into the same records."""

import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.api.describe import describe_task, usable_protocols
from stylebench.api.outputs import make_record
from stylebench.api.tasks import find_tasks, load_tasks
from stylebench.code.values import hash_values
from stylebench.data.cards import CriterionLike
from stylebench.envs.environment import PolicyFunction
from stylebench.errors import StylebenchError, check_count
from stylebench.files import check_writable
from stylebench.generation.recipes import MAX_SEED
from stylebench.methods.catalogue import check_external_name
from stylebench.methods.reference import Reference
from stylebench.methods.settings import MAX_EPISODES
from stylebench.methods.trial import OfflineTrial
from stylebench.progress import notice_once
from stylebench.protocols.protocol import ProtocolLike, find_protocols
from stylebench.protocols.stage import scores_hash
from stylebench.results.files import save_record
from stylebench.results.records import label_frame
from stylebench.results.run import FIRST_TUNING_SEED, HOLD, OfflineRun
from stylebench.schema import as_json

# A policy with a history or a generator is still the same one once our rollouts have changed those.
_first_states: dict[str, str] = {}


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
    if seed >= FIRST_TUNING_SEED:
        notice_once(f"Seeds from {FIRST_TUNING_SEED} are for tuning, and tables leave them out beside lower ones.")
    if out is not None:
        check_writable(Path(out))
    [(card, criteria)] = find_tasks([dataset], [criterion])
    [task] = load_tasks(card, criteria)
    method, records = Reference(policy=lambda trial: policy), []
    state = _state_of(policy)
    identity = _first_states.get(state, state)
    for protocol, described in usable_protocols(task, chosen, seed, episodes):
        described |= describe_task(task, method)
        run = OfflineRun(
            algorithm=name, preset=None, overrides={}, seed=seed, settings=reported, external=True, **described
        )
        trial = OfflineTrial(run=run, method=method, task=task, protocol=protocol, episodes=episodes)
        header = protocol.stage(trial).header(policy)
        if protocol.name == HOLD:  # which comes first
            identity = f"{identity}-{scores_hash(header['outcome'])}"
        header["outcome"]["policy_hash"] = identity
        records.append(make_record(trial, [], header | {"state": state}))
        state = _state_of(policy)
        _first_states[state] = identity.partition("-")[0]
        if out is not None:
            save_record(records[-1], Path(out))
    return label_frame(records, bool(protocols))


def _state_of(policy: PolicyFunction) -> str:
    with suppress(Exception):  # an object can refuse to be hashed in any way
        return hash_values(policy)
    return uuid.uuid4().hex[:16]
