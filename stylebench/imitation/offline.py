"""`evaluate --transition-kl`: whether an offline policy that obeys a label still moves like the data of that label."""

from pathlib import Path

import numpy as np

from stylebench.data.dataset import labels_of, open_dataset
from stylebench.harness.outputs import identity, policy_path
from stylebench.harness.plan import Cell
from stylebench.harness.policy import load_policy
from stylebench.harness.records import LabelResult, Record, save_record
from stylebench.harness.scoring import prompted_episodes
from stylebench.imitation.divergence import LEAST_PAIRS, Embedding, pairs_of
from stylebench.progress import bar


def with_transition_kl(cells: list[Cell], records: list[Record], out: Path) -> list[Record]:
    """Saves each record again. The references have no policy, and get no figure."""
    by_identity = {record.identity: record for record in records}
    embeddings: dict[tuple[str, str, int], Embedding | None] = {}
    with bar("Transition KL") as progress:
        for number, cell in enumerate(cells):
            record = by_identity.get(identity(cell))
            if record and not cell.column.reference and all(each.transition_kl is None for each in record.labels):
                labels = _measured(cell, record.labels, policy_path(cell, out), embeddings)
                by_identity[record.identity] = record.model_copy(update={"labels": labels})
                save_record(by_identity[record.identity], out)
            progress((number + 1) / len(cells))
    return list(by_identity.values())


def _measured(
    cell: Cell, results: list[LabelResult], path: Path, embeddings: dict[tuple[str, str, int], Embedding | None]
) -> list[LabelResult]:
    dataset = open_dataset(cell.card.name)
    prompts = [result.label for result in results]
    runs = prompted_episodes(load_policy(path), dataset._metadata.spec, prompts, cell.seed, cell.settings.episodes)
    measured = []
    for result in results:
        key = dataset.name, cell.criterion.name, result.label
        if key not in embeddings:
            rows = labels_of(dataset, cell.criterion) == result.label
            pairs = np.hstack([dataset.observations[rows], dataset.next_observations[rows]])
            embeddings[key] = Embedding(pairs) if len(pairs) >= LEAST_PAIRS else None
        if embedding := embeddings[key]:
            kl = embedding.densities(pairs_of(episode.observations for episode in runs[result.label])).kl
            result = result.model_copy(update={"transition_kl": round(kl, 4)})
        measured.append(result)
    return measured
