"""Unsteady actuators."""

from stylebench.errors import StylebenchError
from stylebench.protocols.episodes import Episodes, Unsupported


def noise(episodes: Episodes, spread: float) -> None:
    if isinstance(spread, bool) or not isinstance(spread, int | float) or not 0 <= spread < float("inf"):
        raise StylebenchError(f"spread must be a number of at least 0, not {spread!r}.")
    if episodes.discrete:
        raise Unsupported("its actions are discrete")
    episodes.disturb = lambda actions, step: actions + spread * episodes.normal(actions.shape[1])
