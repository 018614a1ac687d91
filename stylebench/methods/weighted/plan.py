"""The stages behind an algorithm: estimators, critics and the policy."""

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
from stylebench.methods.training import Training
from stylebench.methods.trial import OfflineTrial
from stylebench.methods.weighted.stages import LabelledStage, PolicyStage

if TYPE_CHECKING:
    from stylebench.methods.weighted.algorithm import Algorithm

SETUP_SECONDS = 2


def policy_stage(algorithm: "Algorithm", trial: OfflineTrial) -> Training:
    settings = trial.run.settings
    tables: dict[str, Callable[[], Training | None]] = {
        "task_advantage": lambda: _task_critic(trial),
        "style_advantage": lambda: _style_critic(trial),
        "chi": lambda: _estimator(trial, settings["estimator"]),
        "density_ratio": lambda: _estimator(trial, "mine"),
    }
    needs = {name: stage for name in algorithm.needs if (stage := tables[name]())}
    relabel = {"current": "current", "future": "future", "relabelled": settings.get("relabel")}.get(algorithm.labels)
    options = some_settings(trial, "beta", "max_weight", "normalise", "task_weight", "q_gradient")
    options["mixture"] = relabel and parse_mixture(relabel)
    own = some_settings(trial, "draw_by_weight") | {"discrete": trial.task.source.discrete}
    learner = _learner(trial, Regression, "policy_steps", algorithm.conditioned, **own)
    if settings.get("q_gradient"):
        learner = GuidedRegression(**vars(learner), critic=needs["style_advantage"].learner)
    fields = {"needs": needs, "weight": algorithm.weight, "tables": algorithm.needs, **options}
    further = trial.run.code_hash or trial.run.algorithm, options
    return _stage(trial, PolicyStage, f"{trial.run.algorithm} policy", learner, further, **fields)


def _task_critic(trial: OfflineTrial) -> Training:
    options = some_settings(trial, "discount", "polyak", "bootstrap_truncations")
    options["expectile"] = trial.run.settings["task_expectile"] or trial.run.settings["expectile"]
    if trial.task.source.goal:  # or running out of time would be as good as arriving
        options["bootstrap_truncations"] = True
    return _stage(trial, Training, "task critic", _learner(trial, TaskCritic, "critic_steps", False, **options))


def _style_critic(trial: OfflineTrial) -> Training:
    critic = LabelHeadsCritic if trial.run.settings.get("label_heads") else StyleCritic
    options = some_settings(trial, "discount", "expectile", "polyak") | {"goal": trial.task.source.goal}
    learner = _learner(trial, critic, "critic_steps", True, **options)
    chi, mixture = _estimator(trial, trial.run.settings["estimator"]), parse_mixture(trial.run.settings["relabel"])
    needs = {"chi": chi} if chi else {}
    return _stage(trial, LabelledStage, "style critic", learner, mixture, needs=needs, mixture=mixture)


def _estimator(trial: OfflineTrial, kind: str) -> Training | None:
    if kind == "ind":
        return None
    learner = _learner(trial, Estimator, "estimator_steps", True, kind=kind)
    return _stage(trial, LabelledStage, f"{kind} estimator", learner)


def _learner(trial: OfflineTrial, learner: Any, steps: str, labelled: bool, **options: Any) -> GradientLearner:
    options |= some_settings(trial, "hidden", "batch_size", "learning_rate") | (label_fields(trial) if labelled else {})
    if issubclass(learner, Critic):
        options["hidden"] = tuple(math.ceil(trial.run.settings["critic_width"] * width) for width in options["hidden"])
    return learner(
        steps=trial.run.settings[steps], decay=learner is Regression or trial.run.settings["decay_all"], **options
    )


def _stage(
    trial: OfflineTrial, stage: type[Training], kind: str, learner: GradientLearner, further: Any = None, **fields: Any
) -> Training:
    source = dataclasses.replace(trial.task.source, **some_settings(trial, "standardise", "features"))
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
    return stage.of(trial, kind, learner, source, bool(learner.labels), further, stepwise, cost=cost, **fields)
