"""BCO, GAIfO and DPO as methods."""

from dataclasses import dataclass
from pathlib import Path

from stylebench.engine.stage import Cost
from stylebench.envs.environment import PolicyFunction, environment_hash
from stylebench.methods.jax_mode import current_mode
from stylebench.methods.method import BaseMethod
from stylebench.methods.state_only.imitator import make_imitator
from stylebench.methods.state_only.online import Imitation, ImitationCell, imitator_card
from stylebench.methods.state_only.settings import BcoSettings, DpoSettings, GaifoSettings, OnlineSettings
from stylebench.tensors import save_tensors


@dataclass(frozen=True)
class StateOnly(BaseMethod):
    presets = ("imitation",)
    model: type[OnlineSettings] = OnlineSettings
    passes: int = 0  # through a network in one update, roughly; for the time estimate

    def stage(self, cell: ImitationCell) -> Imitation:
        demos, settings, name = cell.demonstrations, cell.settings, cell.column.name
        scoring = demos.criterion_hash, demos.label, environment_hash(demos.spec), *["falls"] * demos.can_fall
        mode, updates = current_mode(), settings["rounds"] * settings["round_updates"]
        weights = sum(width**2 for width in settings["hidden"])  # twice the real count, as small layers are slower
        learned_by = settings | {"transition_kl": None}  # which is measured afterwards
        return Imitation(
            kind=name,
            about=f"{demos.title}, seed {cell.seed}",
            determinants=(self.version, name, demos.content_hash, learned_by, scoring, cell.seed, mode),
            variant=cell.device,
            cost=Cost(flops=2 * self.passes * weights * settings["batch_size"] * updates, steps=updates),
            cell=cell,
            mode=mode,
        )

    def load(self, cell: ImitationCell) -> PolicyFunction:
        imitator = make_imitator(imitator_card(cell), cell.trained.folder.arrays())
        return lambda observations, labels: imitator(observations)

    def save(self, cell: ImitationCell, path: Path) -> None:
        arrays = {name: rows for name, rows in cell.trained.folder.arrays().items() if not name.startswith("episodes/")}
        save_tensors(path, arrays, imitator_card(cell).model_dump(mode="json"))


METHODS = {"dpo": StateOnly(DpoSettings, 32), "gaifo": StateOnly(GaifoSettings, 20), "bco": StateOnly(BcoSettings, 7)}
