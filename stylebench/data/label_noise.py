"""Wrong labels on purpose. The noise depends on the recipe alone, so it can be put on new labels too."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from stylebench.criteria.criterion import Criterion
from stylebench.data.cards import DatasetCard


def label_noise(card: DatasetCard, lengths: Iterable[int], recipe: dict[str, Any]) -> Iterator[dict[str, np.ndarray]]:
    """For each episode and criterion, how far each step's label is shifted; mostly by 0."""
    rng, chance = np.random.default_rng([recipe["seed"], 1]), recipe["label_noise"]
    for length in lengths:
        yield {
            criterion.name: (rng.random(length) < chance) * rng.integers(1, len(criterion.labels), length)
            for criterion in card.criteria
        }


def with_noise(labels: np.ndarray, shifts: np.ndarray, criterion: Criterion) -> np.ndarray:
    return ((labels + shifts) % len(criterion.labels)).astype(np.int8)
