"""The kinds of stage. Each knows what determines its result, and so its key in the cache."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from flax.traverse_util import unflatten_dict

from stylebench.criteria.criterion import Criterion
from stylebench.data.dataset import labels_of
from stylebench.errors import StylebenchError
from stylebench.files import digest
from stylebench.harness import cache
from stylebench.harness.algorithm import Algorithm, Reference, Samples
from stylebench.harness.source import Loaded, Source
from stylebench.learning.cost import step_flops, table_flops
from stylebench.learning.learner import Inputs, Learner
from stylebench.learning.regression import regression_inputs
from stylebench.learning.relabelling import Mixture, label_odds, label_shares
from stylebench.learning.weights import balanced, spreads, standard_scores
from stylebench.tensors import load_tensors

# Part of every key. Raise it with any change that alters what a stage computes.
STAGE_VERSION = 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Stage:
    kind: str
    source: Source
    seed: int
    criterion: Criterion | None = None
    upstream: dict[str, "Stage"] = field(default_factory=dict)
    determinants: tuple[Any, ...] = ()  # whatever else its result depends on, as JSON

    @cached_property
    def key(self) -> str:
        upstream = {name: stage.key for name, stage in self.upstream.items()}
        return digest([STAGE_VERSION, dataclasses.asdict(self.source), self.seed, upstream, self.determinants])

    @property
    def title(self) -> str:
        about = [self.source.dataset, *([self.criterion.name] if self.criterion else []), f"seed {self.seed}"]
        return f"{self.kind} ({', '.join(about)})"

    @property
    def shape(self) -> Any:
        """Stages of equal shape can run as one batch."""
        return self.source, self.criterion and self.criterion.name

    def lineage(self) -> dict[str, "Stage"]:
        """This stage and all that it depends on, by key, each after what it needs."""
        earlier = {key: stage for parent in self.upstream.values() for key, stage in parent.lineage().items()}
        return earlier | {self.key: self}


@dataclass(frozen=True, kw_only=True, eq=False)
class Training(Stage):
    """As it stands, a task critic: that needs no inputs."""

    learner: Learner

    @property
    def shape(self) -> Any:
        return self.source, self.learner

    @property
    def flops(self) -> float:
        sizes = self.learner, self.source.observation_size, self.source.action_size
        return self.learner.steps * step_flops(*sizes) + table_flops(*sizes, self.source.samples)

    def inputs(self, data: Loaded) -> Inputs:
        return {}

    def labels(self, data: Loaded) -> np.ndarray:
        return labels_of(data.dataset, self.criterion) if self.criterion else np.zeros(self.source.samples, np.int8)


@dataclass(frozen=True, kw_only=True, eq=False)
class EstimatorStage(Training):
    def inputs(self, data: Loaded) -> Inputs:
        return {"labels": self.labels(data), "shares": label_shares(self.labels(data), self.learner.labels)}


@dataclass(frozen=True, kw_only=True, eq=False)
class StyleCriticStage(Training):
    mixture: Mixture

    @property
    def shape(self) -> Any:
        return self.source, self.learner, "chi" in self.upstream

    def inputs(self, data: Loaded) -> Inputs:
        chi = {name: cache.read_array(stage.key, "table") for name, stage in self.upstream.items()}
        labels, mixture = self.labels(data), np.array(self.mixture, np.float32)
        return {"labels": labels, "shares": label_shares(labels, self.learner.labels), "mixture": mixture, **chi}


@dataclass(frozen=True, kw_only=True, eq=False)
class PolicyStage(Training):
    algorithm: Algorithm
    mixture: Mixture | None = None  # None gives every label the same odds
    beta: float = 0
    max_weight: float = 1
    normalise: bool = False
    q_gradient: float = 0
    task_weight: float = 1

    def inputs(self, data: Loaded) -> Inputs:
        labels, count = self.labels(data), max(self.learner.labels, 1)
        if self.mixture:
            odds = label_odds(self.mixture, labels, data.steps_left, count)
        else:
            odds = np.full((len(labels), count), 1 / count, np.float32)
        if self.algorithm.weight:
            odds *= self._weights(labels, count)
        if not 0 < odds.sum() < np.inf:
            raise StylebenchError("the algorithm's weights are all 0, or too large to add up.")
        inputs = regression_inputs(balanced(odds) if self.normalise else odds)
        return inputs | self._guidance(data) if self.q_gradient else inputs

    def _guidance(self, data: Loaded) -> Inputs:
        critic = unflatten_dict(load_tensors(cache.result_path(self.upstream["style_advantage"].key))[0], sep="/")
        unit = spreads(critic["table"]) if self.normalise else np.ones(self.learner.labels, np.float32)
        actions = data.dataset.actions
        return {
            "critic": {"q": [critic["q"]["0"], critic["q"]["1"]]},
            "gains": self.q_gradient / unit,
            "action_range": data.actions(np.stack([actions.min(axis=0), actions.max(axis=0)])),
        }

    def _weights(self, labels: np.ndarray, count: int) -> np.ndarray:
        assert self.algorithm.weight
        tables = {
            name: cache.read_array(self.upstream[name].key, "table")
            if name in self.upstream
            else np.eye(count, dtype=np.float32)[labels]  # χ by `ind`, which has no stage
            for name in self.algorithm.needs
        }
        if self.normalise:
            tables |= {name: standard_scores(table) for name, table in tables.items() if name.endswith("advantage")}
        if "task_advantage" in tables:
            tables["task_advantage"] = self.task_weight * tables["task_advantage"]
        weights = np.asarray(self.algorithm.weight(Samples(tables, labels, count, self.beta, self.max_weight)))
        shapes = [(len(labels), count), (len(labels), 1), (len(labels),)]
        if weights.shape not in shapes:
            raise StylebenchError(f"the algorithm's weights have shape {weights.shape}, which is none of {shapes}.")
        if not (np.isfinite(weights).all() and (weights >= 0).all()):
            raise StylebenchError("the algorithm's weights must be finite and not negative.")
        return weights.reshape(len(labels), -1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Rollout(Stage):
    """Its upstream is a `policy`, unless it runs a reference."""

    criterion: Criterion
    algorithm: str
    episodes: int
    reference: Reference | None = None

    @property
    def conditioned(self) -> bool:
        return self.reference is not None or self.upstream["policy"].criterion is not None


@dataclass(frozen=True, kw_only=True, eq=False)
class Standalone(Stage, ABC):
    """One that trains by a loop of its own, never in a batch."""

    @property
    @abstractmethod
    def flops(self) -> float: ...

    @abstractmethod
    def run(self, progress: Callable[[float], None]) -> None:
        """Leave a result in the cache."""
