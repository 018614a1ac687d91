"""What the methods that train in the compiled loop share."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stylebench.criteria.combination import factors
from stylebench.engine.stage import Cost
from stylebench.learning.learner import Learner
from stylebench.methods.method import BaseMethod
from stylebench.methods.policy import Policy
from stylebench.methods.training import Training
from stylebench.methods.trial import OfflineTrial

SETUP_SECONDS, TRAINING_BYTES, RESULT_BYTES = 5, 10**8, 10**6  # roughly


class Learned(BaseMethod):
    """Its last stage is a `Training` that gives a `Policy`."""

    def takes_discrete_actions(self, settings: Mapping[str, Any]) -> bool:
        return False

    def load(self, trial: OfflineTrial) -> Policy:
        return trial.trained.policy(trial.trained.folder.arrays())

    def save(self, trial: OfflineTrial, path: Path) -> None:
        self.load(trial).save(path)


def some_settings(trial: OfflineTrial, *keys: str, **renamed: str) -> dict[str, Any]:
    """Those that the trial has, as a learner's fields, which must be hashable."""
    names = {key: key for key in keys} | renamed
    found = {name: trial.run.settings[key] for name, key in names.items() if key in trial.run.settings}
    return {name: tuple(value) if isinstance(value, list) else value for name, value in found.items()}


def label_fields(trial: OfflineTrial) -> dict[str, Any]:
    """Those of a learner that embeds the trial's labels."""
    return some_settings(trial, "label_size") | {
        "labels": len(trial.task.criterion.labels),
        "factors": factors(trial.task.criterion),
    }


def training(
    stage: type[Training],
    trial: OfflineTrial,
    kind: str,
    learner: Learner,
    step_flops: float,
    further: Any = None,
    **fields: Any,
) -> Training:
    """On standardised states. `further` is whatever determines its result beside the learner and what it needs."""
    source = dataclasses.replace(trial.task.source, standardise=True, **some_settings(trial, "features"))
    cost = Cost(
        SETUP_SECONDS,
        flops=learner.steps * step_flops,
        steps=learner.steps,
        own_bytes=source.copied_bytes + TRAINING_BYTES,
        shared_bytes=source.bytes,
        result_bytes=RESULT_BYTES,
    )
    return stage.of(trial, kind, learner, source, bool(learner.labels), further, cost=cost, **fields)
