"""The stages behind scmb: the dynamics, cloning, and rounds of improvement. All criteria share them."""

from typing import Any

import numpy as np

from stylebench.code.fingerprint import is_of_users_code
from stylebench.criteria.criterion import Criterion, definition_hash
from stylebench.data.arrays import content_hash
from stylebench.data.cards import DatasetCard
from stylebench.data.dataset import planned_dataset
from stylebench.envs.environment import find_features
from stylebench.errors import StylebenchError
from stylebench.learning.cost import pass_flops
from stylebench.methods.learned import some_settings, training
from stylebench.methods.model_based import search
from stylebench.methods.model_based.ascent import Ascent
from stylebench.methods.model_based.cloning import Cloning
from stylebench.methods.model_based.dynamics import MEMBERS, Dynamics
from stylebench.methods.model_based.networks import Networks
from stylebench.methods.model_based.ppo import Ppo
from stylebench.methods.model_based.stages import AscentStage, CloningStage, DynamicsStage, ImaginationStage
from stylebench.methods.training import Training
from stylebench.methods.trial import OfflineTrial, TaskData

ASCENTS: dict[str, Any] = {"gradient": Ascent, "ppo": Ppo}
# Each algorithm carries on from the one before it, which already knows how to obey.
ROUNDS = (
    ("scmb", "reward_weight"),
    ("scmb-style-first", "style_first_weight"),
    ("scmb-task-first", "task_first_weight"),
)


def last_stage(trial: OfflineTrial, rounds: int) -> Training:
    _check_features(trial)
    criteria = trained_criteria(trial.task.card, trial.task.criterion)
    model = dynamics_stage(trial)
    networks = Networks(tuple(len(criterion.labels) for criterion in criteria), *network_sizes(trial))
    cloning = Cloning(networks=networks, **some_settings(trial, "label_noise", steps="cloning_steps"))
    shared = _imagination_fields(trial, model.learner, cloning) | some_settings(trial, "asks_criterion", "focus")
    searching = search.Search(steps=trial.run.settings["search_steps"], **shared)
    ascent = ASCENTS[trial.run.settings["ascent"]](**shared | ascent_fields(trial, model.learner, cloning))
    judged = [(judge_hash(trial.task, criterion), criterion.prompts) for criterion in criteria]
    last = stage(trial, CloningStage, "cloning", cloning, judged, needs={"dynamics": model}, criteria=criteria)
    for algorithm, key in ROUNDS[:rounds]:
        own = {"reward_weight": trial.run.settings[key], "rare_share": trial.run.settings["rare_share"]}
        further = own | {"can_fall": trial.task.can_fall}  # its reviews score imagined episodes
        for kind, name, learner in ((ImaginationStage, "search", searching), (AscentStage, "policy", ascent)):
            if learner.steps:
                fields = own | {"needs": {"dynamics": model, "start": last}, "criteria": criteria}
                last = stage(trial, kind, f"{algorithm} {name}", learner, further, **fields)
    return last


def dynamics_stage(trial: OfflineTrial) -> Training:
    fields = some_settings(trial, "early_share", "hard_share", hidden="dynamics_hidden", steps="dynamics_steps")
    return stage(trial, DynamicsStage, "dynamics", Dynamics(**fields, **some_settings(trial, "memory")))


def network_sizes(trial: OfflineTrial) -> tuple[int, tuple[int, ...], tuple[int, ...], tuple[int, ...]]:
    policy, value, classifier = some_settings(trial, "policy_hidden", "value_hidden", "classifier_hidden").values()
    return trial.task.source.action_size, policy, value, classifier


def ascent_fields(trial: OfflineTrial, dynamics: Dynamics, cloning: Cloning) -> dict[str, Any]:
    own = "horizon", "state_noise", "renewal", "shaping", "cloning_weight"
    fields = some_settings(trial, *own, steps="ascent_steps", learning_rate="ascent_rate")
    if trial.run.settings["ascent"] == "ppo":
        fields |= some_settings(trial, "action_offset")
    return fields | _imagination_fields(trial, dynamics, cloning)


def trained_criteria(card: DatasetCard, criterion: Criterion) -> tuple[Criterion, ...]:
    """All those on the card, whichever of them is asked for. A user's own get a policy to themselves."""
    parts = criterion.parts or (criterion,)
    return card.criteria if all(part.name in card.by_name for part in parts) else parts


def judge_hash(task: TaskData, criterion: Criterion) -> list[str]:
    """A user's function may read a file, so what it gives on the data counts too."""
    definition = definition_hash(criterion)
    if not is_of_users_code(definition) or not len(task.labels):
        return [definition]
    if definition not in task.value_hashes:
        episodes = planned_dataset(task.source.dataset, task.source.content_hash).episodes()
        task.value_hashes[definition] = content_hash({"values": np.concatenate(list(map(criterion.values, episodes)))})
    return [definition, task.value_hashes[definition]]


def _check_features(trial: OfflineTrial) -> None:
    features = trial.run.settings["features"] and find_features(
        trial.task.card.environment, trial.task.source.observation_size
    )
    if features and trial.run.settings["asks_criterion"] and not features.inverse:
        raise StylebenchError(
            f"a criterion reads observations, and the features {features.name} have no `inverse` that gives them. "
            "Set features=false or asks_criterion=false."
        )


def _imagination_fields(trial: OfflineTrial, dynamics: Dynamics, cloning: Cloning) -> dict[str, Any]:
    own = "action_noise", "disagreement_cost", "range_cost", "reset_share"
    fields = some_settings(trial, *own, episodes="imagined_episodes", discount="imagined_discount")
    return fields | {"dynamics": dynamics, "cloning": cloning, "goal": trial.task.source.goal}


def stage(
    trial: OfflineTrial, made: type[Training], kind: str, learner: Any, further: Any = None, **fields: Any
) -> Any:
    return training(made, trial, kind, learner, _step_flops(learner, trial), further, **fields)


def _step_flops(learner: Any, trial: OfflineTrial) -> float:
    """Roughly, for the time estimate: the way back through a network costs one more pass, and training it two."""
    model, policy, value, classifier = (
        pass_flops(2 * trial.task.source.observation_size, *trial.run.settings[f"{name}_hidden"])
        for name in ("dynamics", "policy", "value", "classifier")
    )
    if isinstance(learner, Dynamics | Cloning):
        return 3 * learner.batch_size * (MEMBERS * model if isinstance(learner, Dynamics) else policy + classifier)
    step = MEMBERS * model + value + classifier
    passes = learner.horizon * (2 * step + 3 * policy) if isinstance(learner, Ascent | Ppo) else search.TRIED * step
    return float(learner.episodes * (passes + 3 * policy))
