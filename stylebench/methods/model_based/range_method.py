"""scmb-ranges as a method: one policy for any range of a dataset's signals."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import PositiveFloat

from stylebench.criteria.criterion import Criterion
from stylebench.data.cards import DatasetCard
from stylebench.data.names import shipped_variant
from stylebench.methods.learned import Learned, some_settings
from stylebench.methods.model_based import plan
from stylebench.methods.model_based.range_learners import RangeAscent, RangeCloning, RangeNetworks, RangePpo
from stylebench.methods.model_based.range_stages import RangeAscentStage, RangeCloningStage
from stylebench.methods.model_based.settings import Share, SharedSettings
from stylebench.methods.ranges import signal_hash, without_bins
from stylebench.methods.training import Training
from stylebench.methods.trial import OfflineTrial


class Settings(SharedSettings):
    softness: PositiveFloat
    unseen_share: Share


@dataclass(frozen=True, kw_only=True)
class Ranges(Learned):
    model = Settings
    presets = "scmb"

    def stage(self, trial: OfflineTrial) -> Training:
        settings, signals = trial.run.settings, trained_signals(trial.task.card, trial.task.criterion)
        networks = RangeNetworks((3,) * len(signals), *plan.network_sizes(trial), settings["softness"])
        cloning = RangeCloning(networks=networks, **some_settings(trial, "label_noise", steps="cloning_steps"))
        dynamics = plan.dynamics_stage(trial)
        learner = RangePpo if settings["ascent"] == "ppo" else RangeAscent
        ascent = learner(**plan.ascent_fields(trial, dynamics.learner, cloning), asks_criterion=False, focus=0)
        shared = {"criteria": signals}
        judged = [(signal.name, plan.judge_hash(trial.task, signal)) for signal in signals]
        start = plan.stage(trial, RangeCloningStage, "cloning", cloning, judged, needs={"dynamics": dynamics}, **shared)
        needs = {"dynamics": dynamics, "start": start}
        own = some_settings(trial, "reward_weight", "rare_share", "unseen_share")
        further = own | {"can_fall": trial.task.can_fall}
        kind = f"{trial.run.algorithm} policy"
        return plan.stage(trial, RangeAscentStage, kind, ascent, further, needs=needs, **shared, **own)

    def seen(self, settings: Mapping[str, Any]) -> list[str]:
        return [*super().seen(settings), "signals"]

    def context(self, card: DatasetCard, criterion: Criterion) -> list[Any]:
        return [] if shipped_variant(card.name) else list(map(signal_hash, trained_signals(card, criterion)))

    def covers(self, card: DatasetCard, criterion: Criterion) -> bool:
        return all(each.signal for each in (*card.criteria, *(criterion.parts or [criterion])))


def trained_signals(card: DatasetCard, criterion: Criterion) -> tuple[Criterion, ...]:
    """Those of the card, whichever bins are asked for. Any other signal joins them, in a policy of its own."""
    signals: dict[str, Criterion] = {}
    for each in (*card.criteria, *(criterion.parts or [criterion])):
        signals.setdefault(signal_hash(each), without_bins(each))
    return tuple(signals.values())
