"""scmb as a method: its stages, and the policy that it gives each criterion."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from stylebench.criteria.criterion import Criterion, definition_hash
from stylebench.engine.stage import Cost
from stylebench.methods.method import BaseMethod, OfflineCell
from stylebench.methods.model_based.ascent import Ascent
from stylebench.methods.model_based.cloning import Cloning
from stylebench.methods.model_based.dynamics import Dynamics
from stylebench.methods.model_based.networks import Networks
from stylebench.methods.model_based.search import Search
from stylebench.methods.model_based.settings import Settings
from stylebench.methods.model_based.stages import CloningStage, DynamicsStage, ImaginationStage
from stylebench.methods.policy import Policy, make_policy
from stylebench.methods.training import Training


@dataclass(frozen=True, kw_only=True)
class ModelBased(BaseMethod):
    column: str = "style"
    family = "SCMB"
    model = Settings
    presets = ("scmb",)

    def stage(self, cell: OfflineCell) -> Training:
        settings, criteria = cell.settings, trained_criteria(cell)
        source = dataclasses.replace(cell.source, standardise=True, features=settings["features"])
        judged = [(definition_hash(criterion), criterion.prompts) for criterion in criteria]

        def stage(kind: type[Training], name: str, learner: Any, also: Any, **fields: Any) -> Training:
            cost = Cost(2, steps=learner.steps, own_bytes=source.copied_bytes + 10**8, shared_bytes=source.bytes)
            return kind.of(cell, name, learner, source, False, also, cost=cost, **fields)

        def some(*keys: str) -> dict[str, Any]:
            return {key: settings[key] for key in keys}

        hidden = {key: tuple(settings[f"{key}_hidden"]) for key in ("dynamics", "policy", "value", "classifier")}
        shares = some("early_share", "hard_share")
        dynamics = Dynamics(steps=settings["dynamics_steps"], hidden=hidden.pop("dynamics"), learning_rate=3e-3, **shares)
        networks = Networks(tuple(len(each.labels) for each in criteria), source.action_size, *hidden.values())
        cloning = Cloning(steps=settings["cloning_steps"], networks=networks, learning_rate=3e-3, **some("label_noise"))
        model = stage(DynamicsStage, "dynamics", dynamics, None)
        last = stage(CloningStage, "cloning", cloning, judged, needs={"dynamics": model}, criteria=criteria)
        shared = some("action_noise", "state_noise", "disagreement_cost", "range_cost", "renewal", "reset_share")
        shared |= some("shaping", "asks_criterion") | {"dynamics": dynamics, "cloning": cloning}
        shared |= {"episodes": settings["imagined_episodes"], "discount": settings["imagined_discount"]}
        searching = shared | {"action_noise": 0.1, "state_noise": 0, "shaping": 0, "renewal": 0.02}
        search = Search(steps=settings["search_steps"], learning_rate=settings["search_rate"], **searching)
        own = some("horizon", "cloning_weight")
        ascent = Ascent(steps=settings["ascent_steps"], learning_rate=settings["ascent_rate"], **own, **shared)
        for name, learner in (("search", search), ("policy", ascent)):
            if learner.steps:
                fields = {"needs": {"dynamics": model, "start": last}, "criteria": criteria}
                weight = settings["reward_weight"]
                last = stage(ImaginationStage, f"{cell.column.name} {name}", learner, weight, task_weight=weight, **fields)
        return last

    def load(self, cell: OfflineCell) -> Policy:
        stored = cell.trained.folder.arrays()
        arrays = {name.removeprefix("policy/"): array for name, array in stored.items() if name.startswith("policy/")}
        return make_policy(cell, arrays | {"embeddings": part_codes(trained_criteria(cell), cell.criterion)})

    def save(self, cell: OfflineCell, path: Path) -> None:
        self.load(cell).save(path)

    def seen(self, settings: Mapping[str, Any]) -> list[str]:
        return super().seen(settings) + ["criterion"] * settings["asks_criterion"]


def trained_criteria(cell: OfflineCell) -> tuple[Criterion, ...]:
    """All those on the card, whichever of them is asked for. A user's own get a policy to themselves."""
    parts = cell.criterion.parts or (cell.criterion,)
    return cell.card.criteria if all(part.name in cell.card.by_name for part in parts) else parts


def part_codes(trained: tuple[Criterion, ...], asked: Criterion) -> np.ndarray:
    """The prompt of each label of a criterion, or of each label of a combination's parts."""
    edges = np.cumsum([0, *(len(criterion.labels) for criterion in trained)])
    rows = {criterion.name: range(*span) for criterion, span in zip(trained, pairwise(edges), strict=True)}
    return np.eye(edges[-1], dtype=np.float32)[[row for part in asked.parts or (asked,) for row in rows[part.name]]]
