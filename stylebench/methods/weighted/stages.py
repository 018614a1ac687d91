"""What each stage of weighted regression gives its learner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flax.traverse_util import unflatten_dict

from stylebench.code.seeding import seeded
from stylebench.errors import StylebenchError
from stylebench.learning.learner import Inputs, Params
from stylebench.learning.regression import regression_inputs
from stylebench.learning.relabelling import Mixture, label_odds, label_shares
from stylebench.learning.weights import balanced, spreads, standard_scores
from stylebench.methods.loading import Loaded
from stylebench.methods.training import Training
from stylebench.methods.weighted.samples import Samples


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelledStage(Training):
    """An estimator, or with a mixture a style critic."""

    mixture: Mixture | None = None

    def inputs(self, data: Loaded) -> Inputs:
        labels = self.labels
        inputs = {name: stage.folder.arrays("table")["table"] for name, stage in self.needs.items()}
        inputs |= {"mixture": np.array(self.mixture, np.float32)} if self.mixture else {}
        return inputs | {"labels": labels, "shares": label_shares(labels, self.learner.labels)}

    @property
    def shape(self) -> Any:
        return super().shape, "chi" in self.needs


@dataclass(frozen=True, kw_only=True, eq=False)
class PolicyStage(Training):
    gives_policy = True
    weight: Callable[[Samples], np.ndarray] | None
    tables: Sequence[str]  # that the weight reads
    mixture: Mixture | None = None  # None gives every label the same odds
    beta: float = 0
    max_weight: float = 1
    normalise: bool = False
    q_gradient: float = 0
    task_weight: float = 1

    def inputs(self, data: Loaded) -> Inputs:
        labels, count = self.labels, max(self.learner.labels, 1)
        if self.mixture:
            odds = label_odds(self.mixture, labels, data.steps_left, count)
        else:
            odds = np.full((len(labels), count), 1 / count, np.float32)
        if self.weight:
            odds *= self._weights(labels, count)
        if not 0 < odds.sum() < np.inf:
            raise StylebenchError("the algorithm's weights are all 0, or too large to add up.")
        inputs = regression_inputs(balanced(odds) if self.normalise else odds)
        return inputs | self._guidance(data) if self.q_gradient else inputs

    def result(self, exported: Params, data: Loaded) -> Params:
        return data.in_own_units(exported["mean"]) | {"log_std": exported["log_std"]}

    def _guidance(self, data: Loaded) -> Inputs:
        critic = unflatten_dict(self.needs["style_advantage"].folder.arrays(), sep="/")
        unit = spreads(critic["table"]) if self.normalise else np.ones(self.learner.labels, np.float32)
        actions = data.dataset.actions
        return {
            "critic": {"q": [critic["q"]["0"], critic["q"]["1"]]},
            "gains": self.q_gradient / unit,
            "action_range": data.actions(np.stack([actions.min(axis=0), actions.max(axis=0)])),
        }

    def _weights(self, labels: np.ndarray, count: int) -> np.ndarray:
        assert self.weight
        tables = {
            name: self.needs[name].folder.arrays("table")["table"]
            if name in self.needs
            else np.eye(count, dtype=np.float32)[labels]  # χ by `ind`, which has no stage
            for name in self.tables
        }
        if self.normalise:
            tables |= {name: standard_scores(table) for name, table in tables.items() if name.endswith("advantage")}
        if "task_advantage" in tables:
            tables["task_advantage"] = self.task_weight * tables["task_advantage"]
        with seeded(self.trial.run.seed):
            weights = np.asarray(self.weight(Samples(tables, labels.copy(), count, self.beta, self.max_weight)))
        shapes = [(len(labels), count), (len(labels), 1), (len(labels),)]
        if weights.shape not in shapes:
            raise StylebenchError(f"the algorithm's weights have shape {weights.shape}, which is none of {shapes}.")
        if not (np.isfinite(weights).all() and (weights >= 0).all()):
            raise StylebenchError("the algorithm's weights must be finite and not negative.")
        return weights.reshape(len(labels), -1)
