"""Adding the transition KL to a grid's records. It runs in this process, so that UMAP compiles and fits only once."""

import importlib.util
from functools import cache
from pathlib import Path

import numpy as np

from stylebench.api.grid import Grid
from stylebench.api.outputs import policy_path
from stylebench.data.dataset import labels_of, open_dataset
from stylebench.envs.environment import PolicyFunction
from stylebench.envs.rollout import prompted_episodes
from stylebench.errors import StylebenchError
from stylebench.methods.pretrained import load_policy
from stylebench.methods.trial import Trial
from stylebench.progress import bar, notice
from stylebench.protocols.divergence import LEAST_PAIRS, Densities, Embedding, pairs_of
from stylebench.results.files import save_record
from stylebench.results.run import HOLD


def measure_policies(grid: Grid) -> None:
    """Whether a policy that obeys a label still moves like the data of that label. References get no figure."""
    embeddings: dict[tuple[str, int], Embedding | None] = {}
    with bar("Transition KL") as progress:
        for number, (trial, record) in enumerate(grid.records.items()):
            progress(number / len(grid.records))
            path = policy_path(trial, grid.out)
            if (
                record.protocol != HOLD
                or not trial.trained
                or any(result.transition_kl is not None for result in record.labels)
            ):
                continue
            dataset, policy = open_dataset(record.dataset), load_policy(path) if path.exists() else _cached(trial)
            prompts, measured = [result.label for result in record.labels], []
            runs = prompted_episodes(policy, dataset.metadata.spec, prompts, record.seed, record.settings["episodes"])
            for result in record.labels:
                if (key := (record.task, result.label)) not in embeddings:
                    rows = labels_of(dataset, trial.task.criterion) == result.label
                    pairs = np.hstack([dataset.observations[rows], dataset.next_observations[rows]])
                    embeddings[key] = Embedding(pairs) if len(pairs) >= LEAST_PAIRS else None
                moves, embedding = pairs_of(episode.observations for episode in runs[result.label]), embeddings[key]
                kl = embedding and round(embedding.densities(moves).kl, 4)
                measured.append(result.model_copy(update={"transition_kl": kl}))
            grid.records[trial] = record.model_copy(update={"labels": measured})
            save_record(grid.records[trial], grid.out, extended=True)


def _cached(trial: Trial) -> PolicyFunction:
    if not trial.trained.done:
        raise StylebenchError(f"the transition KL needs the {trial.trained.title}, which is gone. Use a new --out.")
    return trial.method.load(trial)


def measure_imitators(grid: Grid) -> dict[Path, Densities]:
    """Returns the densities of the runs that it measured, by their imitator's file."""
    embed, found = cache(lambda demonstrations: _embedding(pairs_of(demonstrations.episodes))), {}
    for trial, record in grid.records.items():
        wanted = trial.run.settings["transition_kl"] and record.transition_kl is None and trial.stage.done
        if wanted and (embedding := embed(trial.demonstrations)):
            arrays = trial.stage.folder.arrays()
            densities = embedding.densities(pairs_of(arrays[k] for k in sorted(arrays) if k.startswith("episodes/")))
            found[policy_path(trial, grid.out)] = densities
            grid.records[trial] = record.model_copy(update={"transition_kl": round(densities.kl, 4)})
            save_record(grid.records[trial], grid.out, extended=True)
    return found


def _embedding(pairs: np.ndarray) -> Embedding | None:
    if len(pairs) >= LEAST_PAIRS and importlib.util.find_spec("umap"):
        return Embedding(pairs)
    notice(f"No transition KL: it needs the `imitation` extra, and {LEAST_PAIRS} demonstrated steps.")
    return None
