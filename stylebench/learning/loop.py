"""The compiled loop. It trains any learner, for one run or for many at once under `vmap`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from stylebench.learning.learner import Inputs, Learner, Metrics, Params
from stylebench.learning.sampling import Transitions

CHUNK_STEPS = 250  # the host hears from the device once a chunk


class State(NamedTuple):
    """All that a run needs to carry on exactly."""

    params: Params
    target: Params
    optimiser: Any
    key: jax.Array  # the chunk that begins at step t draws from fold_in(key, t)
    step: jax.Array


def initial_state(learner: Learner, seed: int, data: Transitions, inputs: Inputs) -> State:
    """On the host, so that a run starts from the same weights on every device."""
    rng = np.random.default_rng(seed)
    params = learner.init(rng, data, inputs)
    optimiser = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(learner.optimiser().init, params))
    key: Any = rng.integers(2**32, size=2, dtype=np.uint32)
    return State(params, learner.next_target(params, None), optimiser, key, np.int32(0))  # type: ignore[arg-type]


def _chunk(learner: Learner, steps: int, data: Transitions, state: State, inputs: Inputs) -> tuple[State, Metrics]:
    def update(state: State, drawn: Any) -> tuple[State, Metrics]:
        gradients, metrics = jax.grad(learner.loss, has_aux=True)(state.params, state.target, data, inputs, drawn)
        updates, optimiser = learner.optimiser().update(gradients, state.optimiser)
        params = optax.apply_updates(state.params, updates)
        return State(params, learner.next_target(params, state.target), optimiser, state.key, state.step + 1), metrics

    # Drawing for the whole chunk at once takes a few wide kernels in place of many tiny ones.
    bits = jax.random.bits(jax.random.fold_in(state.key, state.step), (steps, 3, learner.batch_size), jnp.uint32)
    state, metrics = jax.lax.scan(update, state, jax.vmap(lambda some: learner.draw(some, data, inputs))(bits))
    return state, jax.tree.map(jnp.mean, metrics)


@partial(jax.jit, static_argnums=(0, 1))
def run_chunk(learner: Learner, steps: int, data: Transitions, states: State, inputs: Inputs) -> tuple[State, Metrics]:
    """`steps` updates of stacked runs, and each run's mean losses."""
    chunk: Callable[..., tuple[State, Metrics]] = partial(_chunk, learner, steps, data)
    if len(states.step) > 1:
        return jax.vmap(chunk)(states, inputs)
    # On a CPU, batched products are slower than plain ones, even for a batch of one.
    return jax.tree.map(lambda leaf: leaf[None], chunk(*jax.tree.map(lambda leaf: leaf[0], (states, inputs))))


def train(
    learner: Learner, data: Transitions, states: Sequence[State], inputs: Sequence[Inputs]
) -> Iterator[tuple[int, State, dict[str, np.ndarray]]]:
    """Train runs that stand at the same step. After each chunk: the step, the stacked states and losses."""
    step = int(states[0].step)
    stacked, stacked_inputs = stack(states), stack(inputs)
    while step < learner.steps:
        steps = min(CHUNK_STEPS, learner.steps - step)
        stacked, metrics = run_chunk(learner, steps, data, stacked, stacked_inputs)
        step += steps
        yield step, stacked, jax.device_get(metrics)


@partial(jax.jit, static_argnums=0)
def tabulate(learner: Learner, state: State, data: Transitions, inputs: Inputs) -> jax.Array | None:
    return learner.tabulate(state.params, state.target, data, inputs)


def stack(trees: Sequence[Any]) -> Any:
    return jax.device_put(jax.tree.map(lambda *leaves: np.stack(leaves), *trees))


def unstack(tree: Any) -> list[Any]:
    leaves, structure = jax.tree.flatten(jax.device_get(tree))
    return [jax.tree.unflatten(structure, run) for run in zip(*leaves, strict=True)]
