"""From trajectories to a labelled Minari dataset."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.criteria.criterion import definition_hash
from stylebench.data import staging, store
from stylebench.data.arrays import content_hash, pack
from stylebench.data.cards import DatasetCard
from stylebench.data.dataset import cache_arrays
from stylebench.data.label_noise import label_noise, with_noise
from stylebench.data.metadata import Metadata
from stylebench.data.names import shipped_variant
from stylebench.envs.environment import make_env
from stylebench.errors import StylebenchError
from stylebench.machine import versions
from stylebench.progress import bar, notice
from stylebench.trajectory import Trajectory


def label(trajectories: Sequence[Trajectory], card: DatasetCard, recipe: dict[str, Any]) -> list[Trajectory]:
    noise = label_noise(card, map(len, trajectories), recipe)
    labelled = []
    for trajectory in trajectories:
        labels = {criterion.name: criterion(trajectory) for criterion in card.criteria}
        if recipe["label_noise"]:
            for name, shifts in next(noise).items():
                labels[name] = with_noise(labels[name], shifts, card.by_name[name])
        labelled.append(replace(trajectory, labels=labels))
    return labelled


def publish(
    trajectories: Sequence[Trajectory],
    card: DatasetCard,
    spec: EnvSpec,
    recipe: dict[str, Any],
    command: str,
    beside: store.Beside | None = None,
) -> Metadata:
    """Label and write a dataset. Call it under `staging.locked`."""
    trajectories = label(trajectories, card, recipe)
    arrays = pack(trajectories)
    returns = [trajectory.total_reward for trajectory in trajectories]
    shares = {}
    for criterion in card.criteria:
        labels = np.concatenate([trajectory.labels[criterion.name] for trajectory in trajectories])
        shares[criterion.name] = (np.bincount(labels, minlength=len(criterion.labels)) / len(labels)).tolist()
    metadata = Metadata(
        card=card,
        env_spec=spec.to_json(),
        ref_min_score=card.reference_returns[0],
        ref_max_score=card.reference_returns[1],
        label_legend={criterion.name: list(criterion.labels) for criterion in card.criteria},
        label_shares=shares,
        criterion_hashes={criterion.name: definition_hash(criterion) for criterion in card.criteria},
        returns={"worst": min(returns), "mean": float(np.mean(returns)), "best": max(returns)},
        total_episodes=len(trajectories),
        total_steps=len(arrays["actions"]),
        recipe=recipe,
        seed=recipe["seed"],
        command=command,
        library_versions=versions("stylebench", "minari", "gymnasium", "mujoco", "numpy"),
        content_hash=content_hash(arrays),
    )
    with bar(f"Writing {card.name}") as progress:
        store.publish(arrays, metadata, make_env(spec), progress, beside)
    cache_arrays(card.name, arrays)
    notice(
        f"Published {store.NAMESPACE}/{card.name}: {metadata.total_steps:,} steps, hash {metadata.content_hash[:12]}"
    )
    return metadata


@contextmanager
def writing(name: str, force: bool) -> Iterator[None]:
    """Be the only writer of a dataset that a user names."""
    if shipped_variant(store.check_name(name)):
        raise StylebenchError(f"{name} is the name of a shipped dataset. Choose another --name.")
    with staging.locked(store.folder(name)):
        if store.exists(name) and not force:
            raise StylebenchError(f"{name} exists already. Add --force to replace it, or choose another --name.")
        yield


def describe_labels(metadata: Metadata) -> None:
    notice("Returns: " + ", ".join(f"{which} {value:,.1f}" for which, value in metadata.returns.items()))
    for criterion in metadata.card.criteria:
        shares = zip(criterion.labels, metadata.label_shares[criterion.name], strict=True)
        notice(f"Labels of {criterion.name}: " + ", ".join(f"{label} {share:.1%}" for label, share in shares))
