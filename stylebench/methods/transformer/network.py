"""The transformer, written once for JAX and for numpy, so that a rollout computes what was trained.

Each layer attends to the last `reach` steps, its own included, and knows only how far back each is. So a step's keys
and values never change, and a rollout that caches them is exact.
"""

from typing import Any

import numpy as np

# Subtracting the highest score would also keep exp finite, but XLA's gradient of a maximum can be NaN.
MOST_SCORE = 20

Array = Any  # of numpy or of JAX
Weights = dict[str, Array]
Cache = list[Array]  # for each layer, the keys and values of earlier steps: (episodes, steps, 2 × width)


def reach_of(context: int, layers: int) -> int:
    """With this many steps for each layer, the last sees at most `context`."""
    return 1 + (context - 1) // layers


def tokens(weights: Weights, states: Array, last_actions: Array, shares: Array, embedded: Array) -> Array:
    """One for each step. states (B, T, D), last_actions (B, T, A), shares (B, T), the label's embedding (B, E)."""
    xp = states.__array_namespace__()
    labels = xp.broadcast_to(embedded[:, None], (*shares.shape, embedded.shape[-1]))
    # Most shares are near 0, where the label says nothing. The product lets it count only as far as it comes true.
    inputs = xp.concat([states, last_actions, shares[..., None], labels, shares[..., None] * labels], axis=-1)
    return _dense(weights, "input", inputs)


def run(weights: Weights, x: Array, present: Array = None, cache: Cache | None = None) -> tuple[Array, Cache]:
    """Actions (B, T, A) for tokens (B, T, W) that follow those in the cache. `present` (B, T) marks the real ones."""
    xp, kept = x.__array_namespace__(), []
    for layer in range(sum(name.endswith("/nearness") for name in weights)):
        block, nearness = f"block{layer}", weights[f"block{layer}/nearness"]  # (heads, reach), added to the scores
        projected = _dense(weights, f"{block}/attention", _normalised(x))
        queries, memory = projected[..., : x.shape[-1]], projected[..., x.shape[-1] :]
        memory = xp.concat([cache[layer], memory], axis=1) if cache else memory
        x = x + _dense(weights, f"{block}/mixed", _attend(queries, memory, nearness, present))
        x = x + _dense(weights, f"{block}/narrow", xp.maximum(_dense(weights, f"{block}/wide", _normalised(x)), 0))
        kept.append(memory[:, max(0, memory.shape[1] - nearness.shape[1] + 1) :])
    return _dense(weights, "output", _normalised(x)), kept


def _attend(queries: Array, memory: Array, nearness: Array, present: Array) -> Array:
    """queries (B, T, W) of the last T among the S steps of memory (B, S, 2W)"""
    xp, (episodes, steps, width), (heads, reach) = queries.__array_namespace__(), queries.shape, nearness.shape
    queries, keys, values = (
        each.reshape(episodes, -1, heads, width // heads).swapaxes(1, 2)
        for each in (queries, memory[..., :width], memory[..., width:])
    )
    back = np.arange(memory.shape[1])[-steps:, None] - np.arange(memory.shape[1])  # (T, S)
    seen = (back >= 0) & (back < reach)
    seen = seen if present is None else seen & present[:, None, None]
    # A product with one-hot distances, since the gradient of an index is a scatter, which is slow on GPUs.
    bias = xp.einsum("hr,tsr->hts", nearness, (back[..., None] == np.arange(reach)).astype(np.float32))
    scores = queries @ keys.swapaxes(-1, -2) * (width // heads) ** -0.5 + bias
    odds = xp.exp(scores.clip(-MOST_SCORE, MOST_SCORE)) * seen
    # The 1 lets a head attend to nothing, where the step that it looks for precedes the episode.
    return (odds / (1 + odds.sum(axis=-1, keepdims=True)) @ values).swapaxes(1, 2).reshape(episodes, steps, width)


def _normalised(x: Array) -> Array:
    """Layer norm. The layer that follows stands in for its scale and bias."""
    x = x - x.mean(axis=-1, keepdims=True)
    return x * ((x * x).mean(axis=-1, keepdims=True) + 1e-6) ** -0.5


def _dense(weights: Weights, name: str, x: Array) -> Array:
    flat = x.reshape(-1, x.shape[-1]) @ weights[f"{name}/kernel"] + weights[f"{name}/bias"]  # one product, not B
    return flat.reshape(*x.shape[:-1], -1)
