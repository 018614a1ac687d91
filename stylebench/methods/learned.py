"""What the methods that train in the compiled loop share."""

import dataclasses
from pathlib import Path
from typing import Any

from stylebench.criteria.combination import factors
from stylebench.engine.stage import Cost
from stylebench.learning.learner import Learner
from stylebench.methods.method import BaseMethod, OfflineCell
from stylebench.methods.policy import Policy
from stylebench.methods.training import Training

SETUP_SECONDS, TRAINING_BYTES, RESULT_BYTES = 5, 10**8, 10**6  # roughly


class Learned(BaseMethod):
    """Its last stage is a `Training` that gives a `Policy`."""

    def load(self, cell: OfflineCell) -> Policy:
        return cell.trained.policy(cell.trained.folder.arrays())

    def save(self, cell: OfflineCell, path: Path) -> None:
        self.load(cell).save(path)


def some_settings(cell: OfflineCell, *keys: str, **renamed: str) -> dict[str, Any]:
    """Those that the cell has, as a learner's fields, which must be hashable."""
    names = {key: key for key in keys} | renamed
    found = {name: cell.settings[key] for name, key in names.items() if key in cell.settings}
    return {name: tuple(value) if isinstance(value, list) else value for name, value in found.items()}


def label_fields(cell: OfflineCell) -> dict[str, Any]:
    """Those of a learner that embeds the cell's labels."""
    return some_settings(cell, "label_size") | {
        "labels": len(cell.criterion.labels),
        "factors": factors(cell.criterion),
    }


def training(
    stage: type[Training],
    cell: OfflineCell,
    kind: str,
    learner: Learner,
    step_flops: float,
    also: Any = None,
    **fields: Any,
) -> Training:
    """On standardised states. `also` is whatever determines its result beside the learner and what it needs."""
    source = dataclasses.replace(cell.source, standardise=True, **some_settings(cell, "features"))
    cost = Cost(
        SETUP_SECONDS,
        flops=learner.steps * step_flops,
        steps=learner.steps,
        own_bytes=source.copied_bytes + TRAINING_BYTES,
        shared_bytes=source.bytes,
        result_bytes=RESULT_BYTES,
    )
    return stage.of(cell, kind, learner, source, bool(learner.labels), also, cost=cost, **fields)
