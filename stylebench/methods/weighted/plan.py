"""The stages behind an algorithm's cell: estimators, critics and the policy."""

import dataclasses
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from stylebench.engine.stage import Cost
from stylebench.learning.cost import result_bytes, step_flops, table_flops
from stylebench.learning.critics import Critic, LabelHeadsCritic, StyleCritic, TaskCritic
from stylebench.learning.estimators import Estimator
from stylebench.learning.guided import GuidedRegression
from stylebench.learning.learner import GradientLearner
from stylebench.learning.regression import Regression
from stylebench.learning.relabelling import parse_mixture
from stylebench.methods.learned import label_fields, some_settings
from stylebench.methods.method import OfflineCell
from stylebench.methods.training import Training
from stylebench.methods.weighted.stages import LabelledStage, PolicyStage

if TYPE_CHECKING:
    from stylebench.methods.weighted.algorithm import Algorithm

SETUP_SECONDS = 2


def policy_stage(algorithm: "Algorithm", cell: OfflineCell) -> Training:
    settings = cell.settings
    tables: dict[str, Callable[[], Training | None]] = {
        "task_advantage": lambda: _task_critic(cell),
        "style_advantage": lambda: _style_critic(cell),
        "chi": lambda: _estimator(cell, settings["estimator"]),
        "density_ratio": lambda: _estimator(cell, "mine"),
    }
    needs = {name: stage for name in algorithm.needs if (stage := tables[name]())}
    relabel = {"current": "current", "future": "future", "relabelled": settings.get("relabel")}.get(algorithm.labels)
    options = some_settings(cell, "beta", "max_weight", "normalise", "task_weight", "q_gradient")
    options["mixture"] = relabel and parse_mixture(relabel)
    learner = _learner(cell, Regression, "policy_steps", algorithm.conditioned, **some_settings(cell, "draw_by_weight"))
    if settings.get("q_gradient"):
        learner = GuidedRegression(**vars(learner), critic=needs["style_advantage"].learner)
    fields = {"needs": needs, "weight": algorithm.weight, "tables": algorithm.needs, **options}
    return _stage(cell, PolicyStage, f"{cell.column.name} policy", learner, [cell.column.code_hash, options], **fields)


def _task_critic(cell: OfflineCell) -> Training:
    options = some_settings(cell, "discount", "polyak", "bootstrap_truncations")
    options["expectile"] = cell.settings["task_expectile"] or cell.settings["expectile"]
    return _stage(cell, Training, "task critic", _learner(cell, TaskCritic, "critic_steps", False, **options))


def _style_critic(cell: OfflineCell) -> Training:
    critic = LabelHeadsCritic if cell.settings.get("label_heads") else StyleCritic
    learner = _learner(cell, critic, "critic_steps", True, **some_settings(cell, "discount", "expectile", "polyak"))
    chi, mixture = _estimator(cell, cell.settings["estimator"]), parse_mixture(cell.settings["relabel"])
    needs = {"chi": chi} if chi else {}
    return _stage(cell, LabelledStage, "style critic", learner, mixture, needs=needs, mixture=mixture)


def _estimator(cell: OfflineCell, kind: str) -> Training | None:
    if kind == "ind":
        return None
    learner = _learner(cell, Estimator, "estimator_steps", True, kind=kind)
    return _stage(cell, LabelledStage, f"{kind} estimator", learner)


def _learner(cell: OfflineCell, learner: Any, steps: str, labelled: bool, **options: Any) -> GradientLearner:
    options |= some_settings(cell, "hidden", "batch_size", "learning_rate") | (label_fields(cell) if labelled else {})
    if issubclass(learner, Critic):
        options["hidden"] = tuple(math.ceil(cell.settings["critic_width"] * width) for width in options["hidden"])
    return learner(steps=cell.settings[steps], decay=learner is Regression or cell.settings["decay_all"], **options)


def _stage(
    cell: OfflineCell, stage: type[Training], kind: str, learner: GradientLearner, also: Any = None, **fields: Any
) -> Training:
    source = dataclasses.replace(cell.source, **some_settings(cell, "standardise", "features"))
    sizes = learner, source.observation_size, source.action_size
    cost = Cost(
        SETUP_SECONDS,
        flops=learner.steps * step_flops(*sizes) + table_flops(*sizes, source.samples),
        steps=learner.steps,
        own_bytes=source.copied_bytes
        + 8 * source.samples * (learner.labels + 2)
        + 200 * sum(width * (width + learner.batch_size) for width in learner.hidden),
        shared_bytes=source.bytes,
        result_bytes=result_bytes(*sizes, source.samples),
    )
    mixture = fields.get("mixture")
    stepwise = not isinstance(learner, TaskCritic) and not (mixture and mixture.future)
    return stage.of(cell, kind, learner, source, bool(learner.labels), also, stepwise, cost=cost, **fields)
