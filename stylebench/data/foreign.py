"""Reading a local Minari dataset that may be anyone's."""

import gymnasium as gym
import minari

from stylebench.data.arrays import Arrays, flatten
from stylebench.envs.environment import make_env
from stylebench.errors import StylebenchError, unknown

MAX_STEPS = 10_000_000
MAX_STORED_EPISODES = 100_000  # HDF5 takes about 10 ms for each
MAX_VALUES = 1_000_000_000  # steps times the widths of an observation and an action


def open_minari(minari_id: str) -> minari.MinariDataset:
    try:
        source = minari.load_dataset(minari_id)
    except FileNotFoundError:
        raise unknown("local Minari dataset", minari_id, minari.list_local_datasets()) from None
    except Exception as error:
        raise StylebenchError(f"Minari cannot open {minari_id}: {type(error).__name__}: {error}") from error
    if not source.total_episodes:
        raise StylebenchError(f"{minari_id} has no episodes.")
    spaces = {"observation": source.observation_space, "action": source.action_space}
    for kind, space in spaces.items():
        if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1:
            raise StylebenchError(f"{minari_id} has the {kind} space {space}; stylebench needs flat Box spaces.")
    if source.env_spec is None:
        raise StylebenchError(f"{minari_id} names no environment, so no policy could be evaluated on it.")
    values = source.total_steps * sum(gym.spaces.flatdim(space) for space in spaces.values())
    sizes = [(source.total_steps, MAX_STEPS, "steps"), (source.total_episodes, MAX_STORED_EPISODES, "episodes")]
    for size, limit, unit in [*sizes, (values, MAX_VALUES, "values")]:
        if size > limit:
            raise StylebenchError(f"{minari_id} has {size:,} {unit}, and the limit is {limit:,}.")
    env = make_env(source.env_spec)
    if (env.observation_space.shape, env.action_space.shape) != tuple(space.shape for space in spaces.values()):
        raise StylebenchError(f"the spaces of {minari_id} differ from those of its environment, {source.env_spec.id}.")
    return source


def read_episodes(source: minari.MinariDataset, count: int | None = None) -> list[Arrays]:
    """The first `count`, or all."""
    try:
        return [flatten(episode) for episode in source.storage.get_episodes(source.episode_indices[:count])]
    except (OSError, KeyError, ValueError) as error:
        raise StylebenchError(f"{source.id} is damaged: {error}") from error
