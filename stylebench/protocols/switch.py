"""New orders in mid-stride."""

import numpy as np

from stylebench.errors import check_count
from stylebench.protocols.episodes import Episodes, Unsupported


def switch(episodes: Episodes, every: int, settled: int) -> None:
    """Each new prompt is drawn evenly from the other labels that the data shows."""
    prompts, choices = episodes.prompts, np.array(episodes.choices)
    episodes.settled = check_count("settled", settled, check_count("every", every, 10**9))
    if len(choices) < 2:
        raise Unsupported(f"{episodes.criterion.name} has only one label to prompt")
    if every >= prompts.shape[1]:
        raise Unsupported(f"its episodes end before step {every}")
    for step in range(every, prompts.shape[1], every):
        lots = episodes.rng.random((len(prompts), len(choices))) + (choices == prompts[:, step, None])
        prompts[:, step:] = choices[lots.argmin(axis=1), None]
