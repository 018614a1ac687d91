"""Dict and Tuple observations. Everything inside stylebench sees them flattened, as Gymnasium flattens them."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, WrapperSpec

from stylebench.errors import StylebenchError

NESTED = gym.spaces.Dict, gym.spaces.Tuple
FLATTEN = WrapperSpec("FlattenObservation", f"{gym.wrappers.FlattenObservation.__module__}:FlattenObservation", {})

Keys = dict[str, tuple[int, int]]  # by a key's path, such as "arm/angles": its first column, and the one after its last


def flattening(spec: EnvSpec) -> EnvSpec:
    return replace(spec, additional_wrappers=(*spec.additional_wrappers, FLATTEN))


def nested_space(env: Any) -> Any:
    """The space that its last wrapper flattens, if that is what it does."""
    is_flattened = isinstance(env, gym.wrappers.FlattenObservation) and isinstance(env.env.observation_space, NESTED)
    return env.env.observation_space if is_flattened else None


def leaves(space: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each plain space in it with its path, in the order of their columns."""
    if not isinstance(space, NESTED):
        yield path, space
        return
    for key, inner in space.items() if isinstance(space, gym.spaces.Dict) else enumerate(space):
        yield from leaves(inner, (*path, key))


def keys_of(space: Any) -> Keys:
    keys, first = {}, 0
    for path, leaf in leaves(space) if isinstance(space, NESTED) else ():
        keys[path_name(path)] = first, first + gym.spaces.flatdim(leaf)
        first += gym.spaces.flatdim(leaf)
    return keys


def path_name(path: tuple[Any, ...]) -> str:
    return "/".join(map(str, path))


def flat_rows(space: Any, observations: Any) -> np.ndarray:
    """From one observation to (D,), or from a batch of them, with a row in each leaf, to (N, D)."""
    columns = []
    for path, leaf in leaves(space):
        try:
            values = observations
            for key in path:
                values = values[str(key) if isinstance(values, dict) and key not in values else key]  # as files do
            columns.append(_flat_leaf(leaf, np.asarray(values)))
        except (LookupError, TypeError, ValueError) as error:
            raise StylebenchError(f"the observations lack {path_name(path)}, of the space {leaf} ({error}).") from None
    if len({each.shape[:-1] for each in columns}) > 1:
        raise StylebenchError(f"the keys {', '.join(keys_of(space))} of the observations differ in their rows.")
    return np.concatenate(columns, axis=-1)


def flattened(space: Any, observations: Any) -> Any:
    """The same, and also of a list of observations. Those that are flat already stay as they are."""
    if isinstance(observations, list):
        return [flattened(space, each) for each in observations]
    return flat_rows(space, observations) if isinstance(observations, dict | tuple) else observations


def space_as_json(space: Any) -> str:
    """Minari's, which keeps the order of a Dict's keys."""
    from minari.serialization import serialize_space  # which tables need not wait for

    return serialize_space(space)


def space_from_json(text: str) -> Any:
    from minari.serialization import deserialize_space

    return _in_order(deserialize_space(text), json.loads(text))


def _in_order(space: Any, stored: Any) -> Any:
    """Gymnasium may have sorted the keys of a Dict that was read."""
    if isinstance(space, gym.spaces.Dict):
        return gym.spaces.Dict([(key, _in_order(space[key], inner)) for key, inner in stored["subspaces"].items()])
    if isinstance(space, gym.spaces.Tuple):
        return gym.spaces.Tuple(map(_in_order, space, stored["subspaces"]))
    return space


def _flat_leaf(leaf: Any, values: np.ndarray) -> np.ndarray:
    rows = values.shape[: values.ndim - len(leaf.shape)]
    if values.shape != (*rows, *leaf.shape):
        raise ValueError(f"it has the shape {values.shape}")
    if isinstance(leaf, gym.spaces.Box):
        return values.reshape(*rows, -1)
    distinct, places = np.unique(values.reshape(-1, *leaf.shape), axis=0, return_inverse=True)
    for each in distinct:
        if (each % 1).any() or each.astype(leaf.dtype) not in leaf:
            raise ValueError(f"it holds {each}")
    return np.array([gym.spaces.flatten(leaf, each.astype(leaf.dtype)) for each in distinct])[places.reshape(rows)]
