"""What an algorithm is: which tables it needs, how it draws a label, and how it weights a sample."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from stylebench.code.fingerprint import fingerprint
from stylebench.criteria.criterion import Criterion
from stylebench.engine.stage import Stage
from stylebench.errors import StylebenchError, unknown
from stylebench.files import digest
from stylebench.methods.learned import Learned
from stylebench.methods.method import check_family
from stylebench.methods.presets import check_scopes, in_scope, read_preset
from stylebench.methods.trial import OfflineTrial
from stylebench.methods.weighted.plan import policy_stage
from stylebench.methods.weighted.samples import Samples
from stylebench.methods.weighted.settings import Settings

LABEL_SOURCES = ("none", "current", "future", "relabelled", "every")
TABLES = ("task_advantage", "style_advantage", "chi", "density_ratio")


@dataclass(frozen=True, kw_only=True)
class Algorithm(Learned):
    """A policy that maximises E[w · log π(a | s, z)]."""

    labels: str = "current"  # where z comes from: one of LABEL_SOURCES
    needs: Sequence[str] = ()  # the tables that `weight` reads
    weight: Callable[[Samples], np.ndarray] | None = None  # w as (N, K), (N, 1) or (N,); 1 by default
    settings: Mapping[str, Any] = field(default_factory=dict)  # changes to the preset, or tables of them by environment
    family: str | None = None
    presets: str = "weighted"
    model = Settings
    budgeted = True
    tempered: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_family(self.family)
        if self.labels not in LABEL_SOURCES:
            raise unknown("value of `labels`", str(self.labels), LABEL_SOURCES)
        object.__setattr__(self, "needs", (self.needs,) if isinstance(self.needs, str) else tuple(self.needs))
        for need in self.needs:
            if need not in TABLES:
                raise unknown("entry of `needs`", str(need), TABLES)
        if self.labels == "none" and set(self.needs) - {"task_advantage"}:
            raise StylebenchError('an algorithm with labels="none" can need only "task_advantage".')
        if self.weight is not None and not callable(self.weight):
            raise StylebenchError("an algorithm's `weight` must be a function of the samples.")

    def stage(self, trial: OfflineTrial) -> Stage:
        return policy_stage(self, trial)

    @property
    def code_hash(self) -> str:
        fields = [self.labels, sorted(self.needs)]
        return fingerprint(self.weight, fields, with_file=False) if self.weight else digest([*fields, None])

    @property
    def conditioned(self) -> bool:
        return self.labels != "none"

    def takes_discrete_actions(self, settings: Mapping[str, Any]) -> bool:
        return not settings.get("q_gradient")

    def resolve(self, name: str, preset: str, scopes: Sequence[str], overrides: Mapping[str, Any]) -> dict[str, Any]:
        """A setting that its presets lack is listed only where it differs from its default."""
        check_scopes(self.settings, scopes, f"the settings of {name}")
        own = in_scope(self.settings, scopes) | {key: self.settings[key] for key in self.keys if key in self.settings}
        for key in own:
            if key not in self.keys:
                raise unknown("setting", key, self.keys)
        settings = super().resolve(name, preset, scopes, own | dict(overrides))
        given = read_preset(self.presets, preset, scopes, name)
        return {key: value for key, value in settings.items() if key in given or value != self.defaults[key]}

    def used(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        settings = super().used(fields)
        task, style, chi, ratio = (table in self.needs for table in TABLES)
        estimated = ratio or ((style or chi) and settings["estimator"] != "ind")
        needed = {
            "label_size": self.conditioned,
            "relabel": style or self.labels == "relabelled",
            "estimator": style or chi,
            "estimator_steps": estimated,
            "expectile": style or (task and settings["task_expectile"] is None),
            "decay_all": task or style or estimated,
            **dict.fromkeys(["beta", "max_weight"], self.weight is not None and self.tempered),
            **dict.fromkeys(["critic_steps", "critic_width", "discount", "polyak"], task or style),
            **dict.fromkeys(["task_expectile", "bootstrap_truncations", "task_weight"], task),
            **dict.fromkeys(["label_heads", "q_gradient"], style),
        }
        return {key: value for key, value in settings.items() if needed.get(key, True)}

    def for_criterion(self, settings: dict[str, Any], criterion: Criterion) -> dict[str, Any]:
        return settings | {"relabel": criterion.relabel} if settings.get("relabel") == "default" else settings


class Untempered(Algorithm):
    """One whose weight reads neither `beta` nor `exp`."""

    tempered = False
