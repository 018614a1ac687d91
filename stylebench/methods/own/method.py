"""`stylebench.Method`: a training function with its settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter, ValidationError

from stylebench.assignments import value_of
from stylebench.code.fingerprint import fingerprint
from stylebench.criteria.criterion import Criterion
from stylebench.data.cards import DatasetCard
from stylebench.engine.stage import Cost
from stylebench.envs.environment import PolicyFunction
from stylebench.errors import StylebenchError, unknown
from stylebench.files import digest, source_hash
from stylebench.methods.method import SEES, BaseMethod, check_family
from stylebench.methods.own.stage import OwnTraining
from stylebench.methods.own.task import Task
from stylebench.methods.trial import OfflineTrial
from stylebench.schema import as_json


@dataclass(frozen=True)
class Method(BaseMethod):
    """`train(task)` returns a policy, `(observations, labels) -> actions`. `--set` changes the `settings`."""

    train: Callable[[Task], PolicyFunction]
    settings: Mapping[str, Any] = field(default_factory=dict)
    family: str | None = None
    sees: Sequence[str] = ()
    traced = True

    def __post_init__(self) -> None:
        if not callable(self.train):
            raise StylebenchError("a method's `train` must be a function of the task, which returns a policy.")
        if not isinstance(self.settings, Mapping) or not all(isinstance(key, str) for key in self.settings):
            raise StylebenchError('a method\'s `settings` map names to default values, as in {"steps": 1000}.')
        if "episodes" in self.settings:
            raise StylebenchError("`episodes` is the benchmark's own setting, for the evaluation. Rename yours.")
        as_json(dict(self.settings), "a method's `settings`")
        check_family(self.family)
        object.__setattr__(self, "sees", (self.sees,) if isinstance(self.sees, str) else tuple(self.sees or ()))
        for word in self.sees:
            if word not in SEES:
                raise unknown("entry of `sees`", str(word), SEES)

    def stage(self, trial: OfflineTrial) -> OwnTraining:
        run, task = trial.run, trial.task
        settings = {key: run.settings[key] for key in self.settings}
        # Its function can read all that the task offers: the criterion, the names and the environment too.
        data = run.dataset, run.dataset_hash, task.source.env_spec, task.labels_hash, task.card.terminations
        criterion = run.criterion, run.criterion_hash, run.prompts, task.criterion.relabel
        determinants = source_hash(), run.code_hash, settings, data, criterion, run.seed, trial.device
        return OwnTraining(
            kind=f"{run.algorithm} policy",
            about=trial.about(),
            determinants=determinants,
            owner=digest(determinants),  # a process of its own, which no earlier run has changed
            cost=Cost(shared_bytes=trial.task.source.bytes, timed=False),
            trial=trial,
            train=self.train,
            settings={key: tuple(v) if isinstance(self.settings[key], tuple) else v for key, v in settings.items()},
        )

    def load(self, trial: OfflineTrial) -> PolicyFunction:
        return trial.trained.policy()

    @property
    def code_hash(self) -> str:
        return fingerprint(self.train, with_file=False)

    @property
    def keys(self) -> list[str]:
        return [*self.settings, *super().keys]

    def seen(self, settings: Mapping[str, Any]) -> list[str]:
        return sorted(set(self.sees))

    def context(self, card: DatasetCard, criterion: Criterion) -> list[Any]:
        return [] if criterion.relabel == "random" else [criterion.relabel]

    def resolve(self, name: str, preset: str, scopes: Sequence[str], overrides: Mapping[str, Any]) -> dict[str, Any]:
        """A preset says only how many seeds and episodes it gets."""
        own = {key: _like(usual, overrides.get(key, usual), key) for key, usual in self.settings.items()}
        return own | super().resolve(name, preset, scopes, overrides)


def _like(usual: Any, value: Any, key: str) -> Any:
    """A value as JSON, in the type of the default. Whole numbers and others may stand for each other."""
    usual, value = as_json([usual, value_of(value, usual)], f"the setting {key}")
    if isinstance(usual, list):
        return value if isinstance(value, list) else [value]
    if usual is None or value is None or (isinstance(usual, str) and not isinstance(value, list | dict)):
        return str(value) if isinstance(usual, str) and value is not None else value
    kind = float if type(usual) is int and isinstance(value, float) and value % 1 else type(usual)
    try:
        return as_json(TypeAdapter(kind).validate_python(value), f"the setting {key}")
    except ValidationError:
        raise StylebenchError(f"the setting {key} must be like its default, {usual!r}, and not {value!r}.") from None
