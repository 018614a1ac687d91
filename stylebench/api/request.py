"""What the two tracks' requests share: seeds, a preset and settings, and where to run them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from stylebench.api.grid import Grid
from stylebench.engine.hardware import find_hardware
from stylebench.engine.slurm import Cluster
from stylebench.errors import StylebenchError, check_count, unknown
from stylebench.files import check_writable
from stylebench.generation.recipes import MAX_SEED
from stylebench.methods.method import Column
from stylebench.methods.settings import check_preset, read_preset
from stylebench.progress import notice
from stylebench.results.entries import Entry

MAX_SEEDS = 100


@dataclass(frozen=True, kw_only=True)
class Request(ABC):
    seeds: int | None = None
    first_seed: int = 0
    preset: str = "fast"
    settings: Mapping[str, Any] = field(default_factory=dict)
    presets: ClassVar[str]  # the track's file in baselines/

    @abstractmethod
    def entries(self, device: str, generate: bool = True) -> list[Entry]: ...

    def grid(
        self, out: Path, device: str, jobs: int | None, cluster: Cluster | None = None, generate: bool = True
    ) -> Grid:
        hardware = cluster.hardware(device, jobs) if cluster else find_hardware(device, jobs)
        check_writable(out)
        entries = self.entries(hardware.platform, generate)
        for key in (key for key in self.settings if not any(key in entry.cell.settings for entry in entries)):
            notice(f"warning: no chosen method uses {key}={self.settings[key]}, so it changes nothing.")
        return Grid(entries, out, hardware, cluster)

    def checked_seeds(self, chosen: list[Column], shipped: Iterable[Column]) -> range:
        """Checks the names of the preset and of the settings too."""
        if not chosen:
            raise StylebenchError("name at least one algorithm.")
        check_preset(self.presets, self.preset)
        known = dict.fromkeys(key for column in (*chosen, *shipped) for key in column.method.keys)
        for key in (key for key in self.settings if key not in known):
            raise unknown("setting", key, known)
        count = read_preset(self.presets, self.preset)["seeds"] if self.seeds is None else self.seeds
        first = check_count("--first-seed", self.first_seed, MAX_SEED - MAX_SEEDS, least=0)
        return range(first, first + check_count("--seeds", count, MAX_SEEDS))
