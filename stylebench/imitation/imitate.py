"""`imitate`: choose the demonstrations, run what is not cached, and record the scores."""

import importlib.util
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from stylebench.criteria.criterion import definition_hash
from stylebench.envs.rollout import make_env
from stylebench.errors import TrainingError, check_count, unknown
from stylebench.files import check_writable, digest
from stylebench.harness import cache
from stylebench.harness.evaluate import seed_range
from stylebench.harness.hardware import find_hardware
from stylebench.harness.local import run_locally
from stylebench.harness.outputs import LIBRARIES, file_name, now, weights_name
from stylebench.harness.records import IMITATION_FILE, ImitationRecord, held_records, save_record
from stylebench.harness.request import CriterionLike
from stylebench.harness.source import Source
from stylebench.harness.stages import Stage
from stylebench.imitation.demonstrations import Demonstrations, find_demonstrator
from stylebench.imitation.divergence import LEAST_PAIRS, Densities, Embedding, pairs_of
from stylebench.imitation.online import Imitation
from stylebench.imitation.settings import MAX_DEMOS, METHODS, resolve
from stylebench.machine import versions
from stylebench.progress import duration, notice
from stylebench.tensors import load_tensors, save_tensors


def imitate(
    algorithms: str | Iterable[str],
    dataset: str | None = None,
    criterion: CriterionLike | None = None,
    label: str | int | None = None,
    *,
    demos_from: str | None = None,
    demos: int | None = None,
    seeds: int | None = None,
    first_seed: int = 0,
    preset: str = "fast",
    settings: Mapping[str, Any] | None = None,
    out: str | Path = "results",
    device: str = "auto",
    jobs: int | None = None,
) -> pd.DataFrame:
    """Learn from demonstrated states, as `stylebench imitate` does. Returns a row for each algorithm and seed."""
    task = Task(dataset, criterion, label, demos_from, demos, preset, settings or {})
    return imitation_frame(task.run(algorithms, seeds, first_seed, Path(out), device, jobs))


def imitation_frame(records: Iterable[ImitationRecord]) -> pd.DataFrame:
    rows = [
        record.model_dump(include={"algorithm", "seed", "transition_kl", "prediction_gap"})
        | {"task": record.task, "return": np.mean(record.returns), "alignment": np.mean(record.alignments or np.nan)}
        for record in sorted(records, key=lambda record: record.identity)
    ]
    scores = ["return", "alignment", "transition_kl", "prediction_gap"]
    return pd.DataFrame(rows, columns=["task", "algorithm", "seed", *scores]).astype(dict.fromkeys(scores, float))


class Task:
    """What to imitate, and with which settings."""

    def __init__(
        self,
        dataset: str | None,
        criterion: CriterionLike | None,
        label: str | int | None,
        demos_from: str | None,
        demos: int | None,
        preset: str,
        overrides: Mapping[str, Any],
    ) -> None:
        environment, self._choose = find_demonstrator(dataset, criterion, label, demos_from)
        changes = dict(overrides) | ({} if demos is None else {"demos": check_count("--demos", demos, MAX_DEMOS)})
        self.preset, (usual, self._seeds) = preset, resolve(preset, environment, {})
        self.settings, _ = resolve(preset, environment, changes)
        # Only real changes count, so that naming a default leads to the same record.
        chosen, defaults = (each.model_dump(mode="json") for each in (self.settings, usual))
        self.overrides = {key: value for key, value in chosen.items() if value != defaults[key]}
        self.densities: dict[Path, Densities] = {}  # of the runs that were just measured, by their imitator's file

    @cached_property
    def demonstrations(self) -> Demonstrations:
        chosen = self._choose(self.settings.demos)
        chosen.check(self.settings.multi_step)
        return chosen

    def run(
        self,
        algorithms: str | Iterable[str],
        seeds: int | None,
        first_seed: int,
        out: Path,
        device: str,
        jobs: int | None,
    ) -> Iterator[ImitationRecord]:
        """Each record, as soon as it is saved. Raises at the end if a run failed."""
        names, numbers = _method_names(algorithms), seed_range(self._seeds if seeds is None else seeds, first_seed)
        hardware = find_hardware(device, jobs)
        check_writable(out)
        held, stages = held_records(out, IMITATION_FILE), []
        for stage in (self._stage(name, seed, hardware.platform) for name in names for seed in numbers):
            record = held.get((self.demonstrations.title, self.preset, digest(self.overrides), stage.kind, stage.seed))
            if record and self._is_complete(record, stage):
                yield record
            else:
                stages.append(stage)
        yield from (self._record(stage, out) for stage in stages if cache.is_done(stage.key))
        batches: list[Any] = [[stage] for stage in stages if not cache.is_done(stage.key)]
        seconds = sum(map(hardware.seconds, batches)) / max(1, min(hardware.workers, len(batches)))
        notice(f"Runs: {len(names) * len(numbers)}, of which {len(batches)} to train. About {duration(seconds)}.")
        causes = ""
        for [ended], failures in run_locally(batches, hardware):
            if failures:
                causes += f"\n  {ended.title}: {failures[ended.key]}"
            else:
                yield self._record(ended, out)
        if causes:
            raise TrainingError(f"these runs failed:{causes}")

    def _stage(self, name: str, seed: int, salt: str) -> Imitation:
        demos, env = self.demonstrations, make_env(self.demonstrations.spec)
        sizes = gym.spaces.flatdim(env.observation_space), gym.spaces.flatdim(env.action_space)
        scoring = demos.criterion and (definition_hash(demos.criterion), demos.label)
        return Imitation(
            kind=name,
            source=Source(demos.source, demos.content_hash, sum(map(len, demos.episodes)), *sizes),
            seed=seed,
            criterion=demos.criterion,
            determinants=(salt, name, self.settings.model_dump(mode="json"), scoring),
            demonstrations=demos,
            settings=self.settings,
        )

    def _is_complete(self, record: ImitationRecord, stage: Imitation) -> bool:
        settings = self.settings.model_dump(mode="json", include=set(record.settings))
        measurable = record.transition_kl is None and cache.is_done(stage.key) and self._embedding
        return (record.demonstrations_hash, record.settings) == (stage.source.content_hash, settings) and not measurable

    @cached_property
    def _embedding(self) -> Embedding | None:
        if not self.settings.transition_kl:
            return None
        pairs = pairs_of(self.demonstrations.episodes)
        if len(pairs) >= LEAST_PAIRS and importlib.util.find_spec("umap"):
            return Embedding(pairs)
        notice(f"No transition KL: it needs the `imitation` extra, and {LEAST_PAIRS} demonstrated steps.")
        return None

    def _record(self, stage: Stage, out: Path) -> ImitationRecord:
        arrays, header = load_tensors(cache.result_path(stage.key))
        tested = [arrays.pop(name) for name in sorted(arrays) if name.startswith("episodes/")]
        folder = file_name(self.demonstrations.title.replace(",", "").replace("/", " "))
        path = out / "imitators" / folder / weights_name(stage.kind, self.preset, self.overrides, stage.seed)
        save_tensors(path, arrays, header["card"])
        if self._embedding:
            self.densities[path] = self._embedding.densities(pairs_of(tested))
        record = ImitationRecord(
            dataset=self.demonstrations.source,
            criterion=self.demonstrations.criterion_name,
            label=self.demonstrations.label_name,
            algorithm=stage.kind,
            seed=stage.seed,
            preset=self.preset,
            overrides=self.overrides,
            settings=self.settings.model_dump(mode="json"),
            demonstrations_hash=stage.source.content_hash,
            transition_kl=round(self.densities[path].kl, 4) if path in self.densities else None,
            curve=header["curve"],
            versions=versions(*LIBRARIES),
            device=header["device"],
            seconds=round(header["seconds"], 1),
            created=now(),
            **header["scores"],
        )
        save_record(record, out)
        return record


def _method_names(wanted: str | Iterable[str]) -> list[str]:
    words = [wanted] if isinstance(wanted, str) else list(wanted)
    names = list(dict.fromkeys(name for word in words for name in (METHODS if word == "all" else [word])))
    for name in (name for name in names or [""] if name not in METHODS):
        raise unknown("imitation algorithm", name, ["all", *METHODS])
    return names
