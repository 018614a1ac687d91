"""Several criteria as one, whose labels are every combination of theirs."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from stylebench.criteria.criterion import MAX_LABELS, Criterion, joint_labels
from stylebench.errors import StylebenchError


def combine(parts: Sequence[Criterion]) -> Criterion:
    name, count = "+".join(part.name for part in parts), math.prod(len(part.labels) for part in parts)
    if len({part.name for part in parts}) < len(parts):
        raise StylebenchError(f"{name} names a criterion twice.")
    if count > MAX_LABELS:
        raise StylebenchError(f"{name} has {count} combinations, and the limit is {MAX_LABELS}. Combine fewer.")
    relabellings = {part.relabel for part in parts}
    return Criterion(
        name=name,
        labels=["+".join(names) for names in product(*(part.labels for part in parts))],
        promptable=["+".join(names) for names in product(*(part.promptable or part.labels for part in parts))],
        relabel=relabellings.pop() if len(relabellings) == 1 else "random",
        function=joint_labels,
        parameters={"parts": tuple(parts)},
    )


def factors(criterion: Criterion) -> tuple[int, ...]:
    """How many labels each part has; empty for a single criterion."""
    return tuple(len(part.labels) for part in criterion.parts)


def split(criterion: Criterion, labels: np.ndarray | int) -> dict[str, np.ndarray]:
    """Each part's own labels, by its name; empty for a single criterion."""
    columns = np.unravel_index(labels, factors(criterion)) if criterion.parts else ()
    return {part.name: np.asarray(column) for part, column in zip(criterion.parts, columns, strict=True)}


def part_codes(criteria: Sequence[Criterion], asked: Criterion) -> np.ndarray:
    """For each label of `asked`, or of each of its parts in turn, a one-hot row over all the labels of `criteria`."""
    places = [(criterion.name, label) for criterion in criteria for label in criterion.labels]
    rows = [places.index((part.name, label)) for part in asked.parts or (asked,) for label in part.labels]
    return np.eye(len(places), dtype=np.float32)[rows]
