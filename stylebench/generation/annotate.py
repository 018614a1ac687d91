"""Publishing a labelled copy of any local Minari dataset."""

import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import minari
import numpy as np

from stylebench.criteria.criterion import Criterion
from stylebench.data import staging, store
from stylebench.data.arrays import PER_TRANSITION
from stylebench.data.cards import CriterionLike, DatasetCard, load_criterion
from stylebench.data.foreign import open_minari, read_episodes
from stylebench.data.registry import shipped_variant
from stylebench.errors import StylebenchError, check_count
from stylebench.generation.publish import publish
from stylebench.generation.recipes import MAX_SEED
from stylebench.schema import parse, plain
from stylebench.trajectory import Trajectory, repeat_last


def annotate(
    minari_id: str,
    criteria: Iterable[CriterionLike],
    *,
    name: str | None = None,
    reference_returns: tuple[float, float] | None = None,
    label_noise: float = 0.0,
    seed: int = 0,
    force: bool = False,
) -> str:
    """Publish and register a labelled copy, leaving the original as it is. Returns the copy's name."""
    wanted = [criteria] if isinstance(criteria, CriterionLike) else list(criteria)
    if not wanted:
        raise StylebenchError("give at least one --criterion: a TOML file, module:name or a shipped card.")
    storable = [_storable(load_criterion(source)) for source in wanted]
    if not 0 <= label_noise <= 1:
        raise StylebenchError(f"--label-noise must be from 0 to 1, not {label_noise}.")
    label_noise, seed = plain(label_noise), check_count("--seed", seed, MAX_SEED, least=0)
    source = open_minari(minari_id)
    assert source.env_spec
    name = store.check_name(name or re.sub(r"-v(\d+)$", r"-labelled-v\1", minari_id.replace("/", "-")))
    if shipped_variant(name) or minari_id == f"{store.NAMESPACE}/{name}":
        raise StylebenchError(f"{name} is the name of a shipped dataset or of the original. Choose another --name.")
    reference_returns = None if reference_returns is None else plain(tuple(reference_returns))
    words = ["stylebench", "annotate", minari_id, f"--name={name}"]
    words += [f"--criterion={c if isinstance(c, str | Path) else c.name}" for c in wanted]
    words += ["--reference-returns", *map(str, reference_returns)] if reference_returns else []
    words += [f"--label-noise={label_noise}", f"--seed={seed}"] if label_noise else []
    with staging.locked(store.folder(name)):
        if store.exists(name) and not force:
            raise StylebenchError(f"{name} exists already. Add --force to replace it, or choose another --name.")
        trajectories = _trajectories(source)
        authors = ", ".join(sorted(source.storage.metadata.get("author", [])))
        fields = {
            "name": name,
            "description": f"A labelled copy of {minari_id}{f', by {authors}' if authors else ''}.",
            "environment": source.env_spec.id,
            "reference_returns": reference_returns or _reference_returns(source, trajectories),
            "criteria": storable,
        }
        recipe = {"source": minari_id, "label_noise": label_noise, "seed": seed}
        publish(trajectories, parse(DatasetCard, fields, name), source.env_spec, recipe, shlex.join(words))
    return name


def _storable(criterion: Criterion) -> Criterion:
    """A card is JSON, so it can only name a function, for evaluation to import later."""
    if criterion.parts:
        raise StylebenchError(f"store the parts of {criterion.name} one by one; `evaluate` can then combine them.")
    field = "function" if criterion.function else "signal"
    function: Any = getattr(criterion, field)
    if isinstance(function, str):
        return criterion
    module, name = getattr(function, "__module__", "__main__"), getattr(function, "__name__", "")
    if module == "__main__" or getattr(sys.modules.get(module), name, None) is not function:
        raise StylebenchError(
            f"criterion {criterion.name!r} cannot be stored with a dataset: its function must be a `def` at the "
            "top of an importable module, not a lambda or part of the running script."
        )
    return criterion.model_copy(update={field: f"{module}:{name}"})


def _trajectories(source: minari.MinariDataset) -> list[Trajectory]:
    episodes = read_episodes(source)
    kept = set.intersection(*(_per_step_infos(episode) for episode in episodes))
    trajectories = []
    for index, episode in enumerate(episodes):
        steps = len(episode["observations"]) - 1
        if steps < 1 or any(len(episode[name]) != steps for name in PER_TRANSITION):
            raise StylebenchError(f"episode {index} of {source.id} is empty, or its arrays differ in length.")
        core = [episode[name] for name in ("observations", "actions", "rewards")]
        if not all(np.isfinite(rows).all() for rows in core):
            raise StylebenchError(f"episode {index} of {source.id} holds values that are not finite.")
        infos = {k.removeprefix("infos/"): episode[k] for k in sorted(kept)}
        infos = {k: rows if len(rows) > steps else repeat_last(rows) for k, rows in infos.items()}
        trajectories.append(Trajectory(*core, terminated=bool(episode["terminations"][-1]), infos=infos))  # type: ignore[misc, arg-type]
    return trajectories


def _per_step_infos(episode: dict[str, np.ndarray]) -> set[str]:
    steps = len(episode["actions"])
    return {
        name
        for name, rows in episode.items()
        if name.startswith("infos/") and name.split("/")[1] != "labels"
        if rows.dtype.kind in "biuf" and rows.shape[:1] in ((steps,), (steps + 1,))
    }


def _reference_returns(source: minari.MinariDataset, trajectories: list[Trajectory]) -> tuple[float, float]:
    """The original's own, or else its worst and best episodes."""
    metadata = source.storage.metadata
    returns = [float(trajectory.rewards.sum()) for trajectory in trajectories]
    low, high = metadata.get("ref_min_score", min(returns)), metadata.get("ref_max_score", max(returns))
    if not low < high:
        raise StylebenchError(f"cannot tell the reference returns of {source.id}. Give --reference-returns LOW HIGH.")
    return low, high
