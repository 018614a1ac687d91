"""scmb as a method."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from stylebench.criteria.criterion import Criterion, definition_hash
from stylebench.data.cards import DatasetCard
from stylebench.data.names import shipped_variant
from stylebench.methods.learned import Learned
from stylebench.methods.model_based.plan import ROUNDS, last_stage, trained_criteria
from stylebench.methods.model_based.settings import Settings
from stylebench.methods.training import Training
from stylebench.methods.trial import OfflineTrial


@dataclass(frozen=True, kw_only=True)
class ModelBased(Learned):
    rounds: int = 1  # of improvement, each with more weight on the reward than the last
    family = "SCMB"
    model = Settings
    presets = "scmb"

    def stage(self, trial: OfflineTrial) -> Training:
        return last_stage(trial, self.rounds)

    def seen(self, settings: Mapping[str, Any]) -> list[str]:
        return super().seen(settings) + (["criterion"] if settings["asks_criterion"] else [])

    def context(self, card: DatasetCard, criterion: Criterion) -> list[Any]:
        if shipped_variant(card.name):
            return []
        return [(definition_hash(each), each.prompts) for each in trained_criteria(card, criterion)]

    def used(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        later = [weight for _, weight in ROUNDS[self.rounds :]]
        return {key: value for key, value in super().used(fields).items() if key not in later}
