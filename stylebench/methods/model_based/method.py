"""scmb as a method."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from stylebench.methods.learned import Learned
from stylebench.methods.method import OfflineCell
from stylebench.methods.model_based.plan import ROUNDS, last_stage
from stylebench.methods.model_based.settings import Settings
from stylebench.methods.training import Training


@dataclass(frozen=True, kw_only=True)
class ModelBased(Learned):
    rounds: int = 1  # of improvement, each with more weight on the reward than the last
    family = "SCMB"
    model = Settings
    presets = ("scmb",)

    def stage(self, cell: OfflineCell) -> Training:
        return last_stage(cell, self.rounds)

    def seen(self, settings: Mapping[str, Any]) -> list[str]:
        return super().seen(settings) + ["criterion"] * settings["asks_criterion"]

    def used(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        later = [weight for _, weight in ROUNDS[self.rounds :]]
        return {key: value for key, value in super().used(fields).items() if key not in later}
