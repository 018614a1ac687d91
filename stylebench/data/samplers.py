"""Seeded numpy batches, for training loops in any framework."""

from collections.abc import Iterator

import numpy as np

from stylebench.errors import StylebenchError, check_count
from stylebench.learning.relabelling import Mixture, parse_mixture
from stylebench.schema import lowercase

COLUMNS = ("observations", "actions", "rewards", "next_observations", "terminations")
MOST_STEPS = 10_000_000  # in one batch


class Minibatch(dict[str, np.ndarray]):
    """Arrays by name, as `batch.actions` or `batch["actions"]`."""

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in self:
            raise AttributeError(f"a batch has no {name!r}. It has {', '.join(self)}.")
        return self[name]


def sample(
    columns: dict[str, np.ndarray], steps_left: np.ndarray, size: int, seed: int, relabel: str, length: int | None
) -> Iterator[Minibatch]:
    """Checks its arguments at once, and not at the first batch."""
    size, seed = check_count("size", size, MOST_STEPS), check_count("seed", seed, 2**63, least=0)
    length = None if length is None else check_count("length", length, MOST_STEPS // size)
    try:
        mixture = parse_mixture(str(lowercase(relabel)))
    except ValueError as error:
        raise StylebenchError(f"relabel={relabel!r}: {error}.") from None
    columns = columns | {"labels": columns["labels"].astype(np.int64)}  # what embeddings and one-hots take
    return _batches(columns, steps_left, size, np.random.default_rng(seed), mixture, length)


def _batches(
    columns: dict[str, np.ndarray],
    steps_left: np.ndarray,
    size: int,
    rng: np.random.Generator,
    mixture: Mixture,
    length: int | None,
) -> Iterator[Minibatch]:
    while True:
        rows = rng.integers(len(steps_left), size=size)
        if length:
            mask = np.arange(length) <= steps_left[rows, None]
            rows = rows[:, None] + np.arange(length) * mask
        batch = Minibatch({name: column.take(rows, axis=0) for name, column in columns.items()})
        batch["prompts"] = columns["labels"][_label_sources(rng, mixture, rows, steps_left)]
        if length:
            for padded in batch.values():
                padded[~mask] = 0
            batch["mask"] = mask
        yield batch


def _label_sources(rng: np.random.Generator, mixture: Mixture, rows: np.ndarray, steps_left: np.ndarray) -> np.ndarray:
    """For each row, the one that lends its label. An episode's last step has no later one, and is its own future."""
    choice, place = rng.random((2, *rows.shape))
    left = steps_left[rows]
    future = rows + np.minimum(left, 1 + (place * left).astype(np.int64))
    others = np.where(choice < mixture.current + mixture.future, future, (place * len(steps_left)).astype(np.int64))
    return np.where(choice < mixture.current, rows, others)
