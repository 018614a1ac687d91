"""Between updates, the host watches whole imagined episodes, and judges how well each label is obeyed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from stylebench.learning.learner import Inputs, Params
from stylebench.learning.sampling import Transitions
from stylebench.methods.model_based.dynamics import Step
from stylebench.methods.model_based.imagination import Imagination, Imagining
from stylebench.methods.model_based.networks import view, view_size

EPISODES, STEPS = 4, 250  # for each label
KEPT = 32768  # imagined steps that the classifier learns from; each review replaces a quarter

Judge = Callable[[np.ndarray, np.ndarray, np.ndarray], list[np.ndarray]]  # from an episode to each criterion's labels


def blank(learner: Imagination, data: Transitions) -> Params:
    kept, counts = KEPT * learner.asks_criterion, learner.networks.counts
    return {
        "views": np.zeros((kept, view_size(*data.sizes)), np.float32),
        "labels": np.zeros((kept, len(counts)), np.int8),
        "alignments": np.zeros(sum(counts), np.float32),
    }


def reviewed(
    learner: Imagination,
    state: Imagining,
    data: Transitions,
    inputs: Inputs,
    judge: Judge,
    can_fall: bool,
    rng: np.random.Generator,
) -> Params:
    """The next `review`. Unless the learner may ask the criterion, the classifier stands in for the `judge`."""
    found, counts = dict(state.review), learner.networks.counts
    asked, firsts = np.repeat(np.arange(sum(counts)), EPISODES), np.cumsum([0, *counts[:-1]])
    starts = np.asarray(data.observations)[rng.choice(inputs["resets"], len(asked))]
    key, needed = rng.integers(2**32, size=2, dtype=np.uint32), {k: inputs[k] for k in ("model", "action_range")}
    steps, views, log_chances = jax.device_get(_imagine(learner, state.params, starts, asked, key, needed))
    if learner.asks_criterion:
        episodes = np.concatenate([steps.states, steps.next_states[-1:]]), steps.actions, steps.rewards
        labels = np.transpose([judge(*(rows[:, i] for rows in episodes)) for i in range(len(asked))], (2, 0, 1))
        slots = rng.permutation(KEPT)[: KEPT // 4 if found["views"].any() else None]
        chosen = tuple(rng.integers(size, size=len(slots)) for size in labels.shape[:2])
        for name, rows in {"views": views, "labels": labels}.items():
            found[name] = found[name].copy()
            found[name][slots] = rows[chosen]
    else:
        labels = np.stack([part.argmax(-1) for part in np.split(log_chances, firsts[1:], -1)], -1)
    # The model runs on after an end. After a fall it earns nothing, and on the way to a goal only an arrival counts.
    running = np.cumprod(1 - (can_fall or learner.goal) * steps.ends, axis=0, dtype=float)
    aligned = (running * (labels + firsts == asked[:, None]).any(-1)).mean(0)
    if learner.goal:
        aligned *= (1 - running[-1]) / (running.mean(0) + 1e-9)
    return found | {"alignments": aligned[::2].reshape(sum(counts), -1).mean(1).astype(np.float32)}


@partial(jax.jit, static_argnums=0)
def _imagine(learner: Imagination, params: Params, starts: Any, asked: Any, key: Any, inputs: Inputs) -> Any:
    """Steps (STEPS, episodes), what the classifier sees of them, and its log-probabilities."""
    networks, (low, high) = learner.networks, inputs["action_range"]
    prompts = jax.nn.one_hot(asked, sum(networks.counts))

    def advance(carried: Any, noise: jax.Array) -> tuple[Any, Step]:
        states, memories = carried
        actions = jnp.clip(networks.act(params["policy"], states, prompts) + noise, low, high)
        step = learner.dynamics.predict(inputs["model"], states, memories, actions)
        return (step.next_states, step.memories), step

    # Every other episode is noisy, so that the classifier sees both sides of a label's edge.
    scales = learner.action_noise * (jnp.arange(len(starts)) % 2)[:, None]
    noise = scales * jax.random.normal(key, (STEPS, len(starts), len(low)))
    memories = jnp.zeros((len(starts), learner.dynamics.memory_size(starts.shape[1])))
    steps = jax.lax.scan(advance, (starts, memories), noise)[1]
    views = view(steps, inputs["model"])
    return steps, views, networks.classify(params["classifier"], views)
