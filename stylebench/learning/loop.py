"""The compiled loop. It trains any learner, for one run or for many at once under `vmap`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from stylebench.learning.learner import Inputs, Learner, Metrics, Params
from stylebench.learning.sampling import Transitions

CHUNK_STEPS = 250  # the host hears from the device once a chunk


class State(NamedTuple):
    """All that a run needs to carry on exactly."""

    learned: Any  # the learner's own state
    key: jax.Array  # the chunk that begins at step t draws from fold_in(key, t)
    step: jax.Array


def initial_state(learner: Learner, seed: int, data: Transitions, inputs: Inputs) -> State:
    """On the host, so that a run starts from the same weights on every device."""
    rng = np.random.default_rng(seed)
    state: Any = learner.init(rng, data, inputs), rng.integers(2**32, size=2, dtype=np.uint32), np.int32(0)
    return State(*state)


def _chunk(learner: Learner, steps: int, data: Transitions, state: State, inputs: Inputs) -> tuple[State, Metrics]:
    keys = learner.keys(jax.random.fold_in(state.key, state.step), steps, data, inputs)
    learned, metrics = jax.lax.scan(partial(learner.update, data=data, inputs=inputs), state.learned, keys)
    return State(learned, state.key, state.step + steps), jax.tree.map(jnp.mean, metrics)


@partial(jax.jit, static_argnums=(0, 1))
def run_chunk(learner: Learner, steps: int, data: Transitions, states: State, inputs: Inputs) -> tuple[State, Metrics]:
    """`steps` updates of stacked runs, and each run's mean losses. `data` is shared, or stacked too."""
    chunk: Callable[..., tuple[State, Metrics]] = partial(_chunk, learner, steps)
    if len(states.step) > 1:
        return jax.vmap(chunk, (0 if data.rewards.ndim > 1 else None, 0, 0))(data, states, inputs)
    # On a CPU, batched products are slower than plain ones, even for a batch of one.
    return jax.tree.map(lambda leaf: leaf[None], chunk(data, *jax.tree.map(lambda leaf: leaf[0], (states, inputs))))


@partial(jax.jit, static_argnums=(0, 1))
def part_of_chunk(learner: Learner, steps: int, data: Transitions, state: State, inputs: Inputs, first: int) -> State:
    """One run after only the first updates of a chunk. Shortening the chunk itself would change what it draws."""
    keys = learner.keys(jax.random.fold_in(state.key, state.step), steps, data, inputs)

    def update(index: jax.Array, learned: Any) -> Any:
        return learner.update(learned, jax.tree.map(lambda rows: rows[index], keys), data, inputs)[0]

    return State(jax.lax.fori_loop(0, first, update, state.learned), state.key, state.step + first)


def train(
    learner: Learner, data: Transitions, states: Sequence[State], inputs: Sequence[Inputs], until: int | None = None
) -> Iterator[tuple[int, State, dict[str, np.ndarray]]]:
    """Train runs that stand at the same step. After each chunk: the step, the stacked states and losses."""
    step = int(states[0].step)
    stacked, stacked_inputs = stack(states), stack(inputs)
    while step < (until or learner.steps):
        steps = min(CHUNK_STEPS, learner.steps - step)
        stacked, metrics = run_chunk(learner, steps, data, stacked, stacked_inputs)
        step += steps
        yield step, stacked, jax.device_get(metrics)


@partial(jax.jit, static_argnums=0)
def export(learner: Learner, state: State, data: Transitions, inputs: Inputs) -> Params:
    return learner.export(state.learned, data, inputs)


def stack(trees: Sequence[Any]) -> Any:
    """Zeros fill what a tree lacks beside the others: the end of an array, or a whole one. `crop` undoes that."""
    fullest = max(trees, key=lambda tree: len(jax.tree.leaves(tree)))
    by_path = [dict(jax.tree.leaves_with_path(tree)) for tree in trees]

    def stacked(path: Any, _: Any) -> np.ndarray:
        arrays = {row: np.asarray(leaves[path]) for row, leaves in enumerate(by_path) if path in leaves}
        shape = np.max([array.shape for array in arrays.values()], axis=0).astype(int)
        padded = np.zeros((len(trees), *shape), np.result_type(*arrays.values()))
        for row, array in arrays.items():
            padded[row, ...][_corner(array.shape)] = array
        return padded

    return jax.device_put(jax.tree.map_with_path(stacked, fullest))


def crop(tree: Any, like: Any) -> Any:
    leaves = dict(jax.tree.leaves_with_path(tree))
    return jax.tree.map_with_path(lambda path, model: leaves[path][_corner(np.shape(model))], like)


def _corner(shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(map(slice, shape))


def stack_data(datasets: Sequence[Transitions]) -> Transitions:
    """One for each run, all of one size. They are copied only if they differ."""
    if all(data is datasets[0] for data in datasets):
        return datasets[0]
    return jax.tree.map(lambda *columns: jnp.stack(columns), *datasets)


def unstack(tree: Any) -> list[Any]:
    leaves, structure = jax.tree.flatten(jax.device_get(tree))
    return [jax.tree.unflatten(structure, run) for run in zip(*leaves, strict=True)]
