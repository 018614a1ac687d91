"""Finding oneself in another style."""

import numpy as np

from stylebench.protocols.episodes import Episodes, Unsupported


def start(episodes: Episodes) -> None:
    rows = []
    for label in episodes.criterion.prompts:
        if not len(others := np.flatnonzero(episodes.labels != label)):
            raise Unsupported(f"every step has the label {episodes.criterion.labels[label]!r}")
        rows.append(episodes.rng.choice(others, episodes.each))
    episodes.starts = episodes.dataset.observations[np.concatenate(rows)]
