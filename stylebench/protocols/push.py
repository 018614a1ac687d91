"""Being shoved."""

from collections.abc import Sequence

from stylebench.errors import check_count
from stylebench.protocols.episodes import Episodes, Unsupported


def push(episodes: Episodes, every: int, spread: Sequence[float]) -> None:
    if check_count("every", every, 10**9) >= (steps := episodes.prompts.shape[1]):
        raise Unsupported(f"its episodes end before step {every}")
    episodes.pushes = {step: episodes.normal(3) * spread for step in range(every, steps, every)}
