"""A state-only method: a learner, and the settings that it takes."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from stylebench.engine.stage import Cost
from stylebench.envs.environment import PolicyFunction
from stylebench.files import source_hash
from stylebench.methods.method import BaseMethod
from stylebench.methods.state_only.imitator import make_imitator
from stylebench.methods.state_only.learner import OnlineLearner
from stylebench.methods.state_only.online import Imitation, ImitationTrial, imitator_card
from stylebench.methods.state_only.settings import OnlineSettings
from stylebench.tensors import save_tensors


@dataclass(frozen=True, kw_only=True)
class StateOnly(BaseMethod):
    learner: type[OnlineLearner]
    model: type[OnlineSettings]  # type: ignore[misc]
    passes: int  # through a network in one update, roughly; for the time estimate
    presets = "imitation"
    track = "imitate"

    def make_learner(self, settings: dict[str, Any]) -> OnlineLearner:
        given = {field.name: settings[field.name] for field in fields(self.learner) if field.name in settings}
        options: Any = {key: tuple(value) if isinstance(value, list) else value for key, value in given.items()}
        return self.learner(steps=settings["rounds"] * settings["round_updates"], **options)

    def stage(self, trial: ImitationTrial) -> Imitation:
        run, settings = trial.run, trial.run.settings
        updates = settings["rounds"] * settings["round_updates"]
        weights = sum(width**2 for width in settings["hidden"])  # twice the real count, as small layers are slower
        learned_by = settings | {"transition_kl": None}  # which is measured afterwards
        judge = run.criterion_hash, run.label, run.context_hash
        return Imitation(
            kind=run.algorithm,
            about=f"{run.task}, seed {run.seed}",
            determinants=(
                source_hash(),
                run.algorithm,
                run.demonstrations_hash,
                learned_by,
                judge,
                run.seed,
                run.jax_mode,
                trial.device,
            ),
            cost=Cost(flops=2 * self.passes * weights * settings["batch_size"] * updates, steps=updates),
            trial=trial,
        )

    def load(self, trial: ImitationTrial) -> PolicyFunction:
        imitator = make_imitator(imitator_card(trial), trial.trained.folder.arrays())
        return lambda observations, labels: imitator(observations)

    def save(self, trial: ImitationTrial, path: Path) -> None:
        arrays = trial.trained.folder.arrays()
        networks = {name: rows for name, rows in arrays.items() if not name.startswith("episodes/")}
        save_tensors(path, networks, imitator_card(trial).model_dump(mode="json"))
