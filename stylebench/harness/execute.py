"""Running one batch of stages in this process. Every executor ends up here."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from stylebench.criteria.combination import factors
from stylebench.data import store
from stylebench.envs.rollout import make_env
from stylebench.errors import describe
from stylebench.harness import cache, training
from stylebench.harness.policy import Policy, PolicyCard
from stylebench.harness.scoring import score
from stylebench.harness.source import features_of
from stylebench.harness.stages import Rollout, Stage, Standalone, Training
from stylebench.learning.networks import label_codes
from stylebench.tensors import load_tensors, save_tensors


def run_batch(batch: list[Stage], progress: Callable[[float], None] = lambda fraction: None) -> dict[str, str]:
    """Returns why each failed stage failed, by key. A stage whose upstream failed is passed over."""
    with cache.locked(stage.key for stage in batch):
        ready = [stage for stage in batch if all(cache.is_done(needed.key) for needed in stage.upstream.values())]
        ready = [stage for stage in ready if not cache.is_done(stage.key)]
        failures = {}
        if trainings := [stage for stage in ready if isinstance(stage, Training)]:
            try:
                failures = training.train(trainings, progress)
            except Exception as error:
                failures = {stage.key: describe(error) for stage in trainings if not cache.is_done(stage.key)}
        for stage in ready:
            try:
                if isinstance(stage, Rollout):
                    _roll_out(stage)
                elif isinstance(stage, Standalone):
                    stage.run(progress)
            except Exception as error:
                failures[stage.key] = describe(error)
        return failures


def trained_policy(rollout: Rollout) -> Policy:
    metadata = store.read_metadata(rollout.source.dataset)
    stored, _ = load_tensors(cache.result_path(rollout.upstream["policy"].key))
    arrays = {name.removeprefix("params/").removeprefix("mean/"): array for name, array in stored.items()}
    if rollout.conditioned and factors(rollout.criterion):
        arrays["embeddings"] = label_codes(factors(rollout.criterion)) @ arrays["embeddings"]
    space: Any = make_env(metadata.spec).action_space
    card = PolicyCard(
        algorithm=rollout.algorithm,
        dataset=rollout.source.dataset,
        criterion=rollout.criterion.name,
        seed=rollout.seed,
        env_spec=metadata.env_spec,
        plane=metadata.card.plane,
        labels=rollout.criterion.labels,
        prompts=rollout.criterion.prompts,
        features=features.name if (features := features_of(rollout.source)) else None,
    )
    return Policy(arrays | {"action_low": space.low, "action_high": space.high}, card)


def _roll_out(rollout: Rollout) -> None:
    started = time.perf_counter()
    spec = store.read_metadata(rollout.source.dataset).spec
    if rollout.reference:
        rng = np.random.default_rng(rollout.seed)
        policy = rollout.reference.policy(rollout.criterion, make_env(spec).action_space, rng)
    else:
        policy = trained_policy(rollout)
    results = score(policy, spec, rollout.criterion, rollout.seed, rollout.episodes, rollout.conditioned)
    header = {"title": rollout.title, "labels": [result.model_dump() for result in results]}
    save_tensors(cache.result_path(rollout.key), {}, header | {"seconds": time.perf_counter() - started})
