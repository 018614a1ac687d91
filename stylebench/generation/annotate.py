"""Publishing a labelled copy of any local Minari dataset."""

import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
import numpy as np

from stylebench.criteria.criterion import Criterion
from stylebench.data import store
from stylebench.data.arrays import PER_TRANSITION, flatten
from stylebench.data.cards import DatasetCard, load_criterion
from stylebench.data.registry import shipped_variant
from stylebench.envs.rollout import make_env
from stylebench.errors import StylebenchError, check_count, unknown
from stylebench.generation.publish import publish
from stylebench.generation.recipes import MAX_SEED, MAX_STORED_EPISODES
from stylebench.schema import parse
from stylebench.trajectory import Trajectory, repeat_last

MAX_STEPS = 10_000_000
MAX_VALUES = 1_000_000_000  # steps times the widths of an observation and an action


def annotate(
    minari_id: str,
    criteria: Iterable[str | Path | Criterion],
    *,
    name: str | None = None,
    reference_returns: tuple[float, float] | None = None,
    label_noise: float = 0.0,
    seed: int = 0,
    force: bool = False,
) -> str:
    """Publish and register a labelled copy, leaving the original as it is. Returns the copy's name."""
    wanted = [criteria] if isinstance(criteria, str | Path | Criterion) else list(criteria)
    if not wanted:
        raise StylebenchError("give at least one --criterion: a TOML file, module:name or a shipped card.")
    storable = [_storable(load_criterion(source)) for source in wanted]
    if not 0 <= label_noise <= 1:
        raise StylebenchError(f"--label-noise must be from 0 to 1, not {label_noise}.")
    check_count("--seed", seed, MAX_SEED, least=0)
    source = _open(minari_id)
    assert source.env_spec
    name = store.check_name(name or re.sub(r"-v(\d+)$", r"-labelled-v\1", minari_id.replace("/", "-")))
    if shipped_variant(name) or minari_id == f"{store.NAMESPACE}/{name}":
        raise StylebenchError(f"{name} is the name of a shipped dataset or of the original. Choose another --name.")
    words = ["stylebench", "annotate", minari_id, f"--name={name}"]
    words += [f"--criterion={c if isinstance(c, str | Path) else c.name}" for c in wanted]
    words += ["--reference-returns", *map(str, reference_returns)] if reference_returns else []
    words += [f"--label-noise={label_noise}", f"--seed={seed}"] if label_noise else []
    with store.locked(name):
        if store.exists(name) and not force:
            raise StylebenchError(f"{name} exists already. Add --force to replace it, or choose another --name.")
        trajectories = _read_episodes(source)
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
    if criterion._parts:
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


def _open(minari_id: str) -> minari.MinariDataset:
    try:
        source = minari.load_dataset(minari_id)
    except FileNotFoundError:
        raise unknown("local Minari dataset", minari_id, minari.list_local_datasets()) from None
    except Exception as error:
        raise StylebenchError(f"Minari cannot open {minari_id}: {type(error).__name__}: {error}") from error
    if not source.total_episodes:
        raise StylebenchError(f"{minari_id} has no episodes.")
    spaces = {"observation": source.observation_space, "action": source.action_space}
    for kind, space in spaces.items():
        if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1:
            raise StylebenchError(f"{minari_id} has the {kind} space {space}; stylebench needs flat Box spaces.")
    if source.env_spec is None:
        raise StylebenchError(f"{minari_id} names no environment, so no policy could be evaluated on it.")
    values = source.total_steps * sum(gym.spaces.flatdim(space) for space in spaces.values())
    sizes = [(source.total_steps, MAX_STEPS, "steps"), (source.total_episodes, MAX_STORED_EPISODES, "episodes")]
    for size, limit, unit in [*sizes, (values, MAX_VALUES, "values")]:
        if size > limit:
            raise StylebenchError(f"{minari_id} has {size:,} {unit}, and the limit is {limit:,}.")
    env = make_env(source.env_spec)
    if (env.observation_space.shape, env.action_space.shape) != tuple(space.shape for space in spaces.values()):
        raise StylebenchError(f"the spaces of {minari_id} differ from those of its environment, {source.env_spec.id}.")
    return source


def _read_episodes(source: minari.MinariDataset) -> list[Trajectory]:
    try:
        episodes = [flatten(episode) for episode in source.storage.get_episodes(source.episode_indices)]
    except (OSError, KeyError, ValueError) as error:
        raise StylebenchError(f"{source.id} is damaged: {error}") from error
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
