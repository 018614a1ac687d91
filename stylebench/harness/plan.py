"""From table cells to a graph of stages. Stages with equal keys are one stage, and that is all the sharing."""

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, cast

from stylebench.criteria.combination import factors
from stylebench.criteria.criterion import Criterion
from stylebench.data.cards import DatasetCard
from stylebench.harness.algorithm import Column
from stylebench.harness.settings import Settings, parse_mixture
from stylebench.harness.source import Source
from stylebench.harness.stages import EstimatorStage, PolicyStage, Rollout, Stage, StyleCriticStage, Training
from stylebench.learning.critics import LabelHeadsCritic, StyleCritic, TaskCritic
from stylebench.learning.estimators import Estimator
from stylebench.learning.guided import GuidedRegression
from stylebench.learning.learner import Learner
from stylebench.learning.regression import Regression
from stylebench.learning.relabelling import Mixture

Batch = list[Stage]


@dataclass(frozen=True, kw_only=True, eq=False)
class Cell:
    """One record's worth of work, and the stages behind it."""

    card: DatasetCard
    source: Source
    criterion: Criterion
    criterion_hash: str
    unseen: list[int]  # prompts that the data lacks, which only a combination can have
    column: Column
    seed: int
    preset: str
    overrides: dict[str, Any]
    settings: Settings
    # Goes into every key: the kind of device, since each rounds differently.
    salt: str

    @cached_property
    def rollout(self) -> Rollout:
        reference = self.column.reference
        determinants = self.criterion_hash, self.criterion.prompts, self.settings.episodes
        return Rollout(
            kind=f"{self.column.name} rollouts",
            source=self.source,
            seed=self.seed,
            criterion=self.criterion,
            algorithm=self.column.name,
            episodes=self.settings.episodes,
            reference=reference,
            upstream={} if reference else {"policy": self._policy()},
            determinants=(*determinants, reference and self.column.code_hash),
        )

    def _policy(self) -> Stage:
        algorithm, settings = self.column.algorithm, self.settings
        tables: dict[str, Callable[[], Stage | None]] = {
            "task_advantage": self._task_critic,
            "style_advantage": self._style_critic,
            "chi": lambda: self._estimator(settings.estimator),
            "density_ratio": lambda: self._estimator("mine"),
        }
        upstream = {name: stage for name in algorithm.needs if (stage := tables[name]())}
        mixtures = {"current": Mixture(current=1), "future": Mixture(future=1), "relabelled": self._mixture}
        weighting = {"beta": settings.beta, "max_weight": settings.max_weight} if algorithm.weight else {}
        weighting |= {"task_weight": settings.task_weight} if "task_advantage" in upstream else {}
        options = {"mixture": mixtures.get(algorithm.labels), "normalise": settings.normalise, **weighting}
        labelled = algorithm.labels != "none"
        learner = self._learner(Regression, settings.policy_steps, labelled, draw_by_weight=settings.draw_by_weight)
        if settings.q_gradient and isinstance(critic := upstream.get("style_advantage"), Training):
            learner = GuidedRegression(**vars(learner), critic=cast(StyleCritic, critic.learner))
            options["q_gradient"] = settings.q_gradient
        kind, also = f"{self.column.name} policy", [self.column.code_hash, options]
        return self._stage(PolicyStage, kind, learner, also, upstream=upstream, algorithm=algorithm, **options)

    def _task_critic(self) -> Stage:
        options = self.settings.model_dump(include={"discount", "expectile", "polyak", "bootstrap_truncations"})
        options["expectile"] = self.settings.task_expectile or self.settings.expectile
        learner = self._learner(TaskCritic, self.settings.critic_steps, labelled=False, **options)
        return self._stage(Training, "task critic", learner)

    def _style_critic(self) -> Stage:
        options = self.settings.model_dump(include={"discount", "expectile", "polyak"})
        critic = LabelHeadsCritic if self.settings.label_heads else StyleCritic
        learner = self._learner(critic, self.settings.critic_steps, labelled=True, **options)
        chi, mixture = self._estimator(self.settings.estimator), self._mixture
        upstream = {"chi": chi} if chi else {}
        return self._stage(StyleCriticStage, "style critic", learner, mixture, upstream=upstream, mixture=mixture)

    def _estimator(self, kind: str) -> Stage | None:
        if kind == "ind":
            return None
        learner = self._learner(Estimator, self.settings.estimator_steps, labelled=True, kind=kind)
        return self._stage(EstimatorStage, f"{kind} estimator", learner)

    @property
    def _mixture(self) -> Mixture:
        return parse_mixture(self.settings.relabel)

    def _learner(self, learner: Callable[..., Learner], steps: int, labelled: bool, **options: Any) -> Learner:
        shared = self.settings.model_dump(include={"hidden", "label_size", "batch_size", "learning_rate"})
        shared["decay"] = self.settings.decay_all or learner is Regression
        shared |= {"labels": len(self.criterion.labels), "factors": factors(self.criterion)} if labelled else {}
        return learner(steps=steps, **shared, **options)

    def _stage(
        self, stage: Callable[..., Stage], kind: str, learner: Learner, also: Any = None, **fields: Any
    ) -> Stage:
        labelling = self.criterion_hash if learner.labels else None
        return stage(
            kind=kind,
            source=self.source,
            seed=self.seed,
            learner=learner,
            criterion=self.criterion if learner.labels else None,
            determinants=(self.salt, type(learner).__name__, dataclasses.asdict(learner), labelling, also),
            **fields,
        )


def stages_of(cells: Iterable[Cell]) -> list[Stage]:
    """Each stage once, after those it needs."""
    stages: dict[str, Stage] = {}
    for cell in cells:
        for key, stage in cell.rollout.lineage().items():
            stages.setdefault(key, stage)
    return list(stages.values())


def batches_of(stages: list[Stage], most_together: Callable[[Stage], int]) -> list[Batch]:
    """Stages of one shape, in batches of even size. Each batch comes after those it needs."""
    place = {stage.key: index for index, stage in enumerate(stages)}
    shapes: dict[Any, list[Stage]] = {}
    for stage in stages:
        shapes.setdefault(stage.shape, []).append(stage)
    batches = []
    for alike in shapes.values():
        count = -(-len(alike) // most_together(alike[0]))
        numbered = groupby(enumerate(alike), lambda item: item[0] * count // len(alike))  # noqa: B023
        batches += [[stage for _, stage in members] for _, members in numbered]
    return sorted(batches, key=lambda batch: place[batch[-1].key])
