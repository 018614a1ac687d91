"""`stylebench expert`: train SAC on any Gymnasium task, and publish its episodes to imitate. Needs the `sac` extra."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from minari.storage.datasets_root_dir import get_dataset_path

from stylebench.data import staging, store
from stylebench.data.arrays import nest, pack, split
from stylebench.envs.environment import make_env, requirements
from stylebench.envs.rollout import episode_steps, make_batch, roll_out
from stylebench.errors import StylebenchError
from stylebench.files import cache_root, digest
from stylebench.generation import sac
from stylebench.generation.sac_recipe import load_recipe
from stylebench.progress import bar, notice
from stylebench.trajectory import Trajectory


def publish_expert(environment: str, updates: int, episodes: int, seed: int, name: str | None, force: bool) -> str:
    spec = _find_spec(environment)
    name = store.check_name(name or f"{spec.name.lower()}-expert-v0")
    if get_dataset_path(name).exists() and not force:
        raise StylebenchError(f"{name} exists already. Add --force to replace it, or choose another --name.")
    settings = load_recipe().sac
    checkpoint = cache_root() / "archetypes" / f"expert-{digest([spec.id, seed, updates, settings.model_dump()])}.pt"
    phase = sac.Phase(name, spec.id, checkpoint, seed, updates)
    with bar(f"Training SAC on {spec.id}") as progress:
        for goal in [*range(settings.checkpoint_updates, updates, settings.checkpoint_updates), updates]:
            sac.train(replace(phase, updates=goal), settings)
            progress(goal / updates)
    model = sac.new_model(phase, settings)
    sac.restore(model, checkpoint)
    batch = make_batch(spec, range(seed, seed + episodes))
    trajectories = roll_out(batch, lambda states, _: model.predict(states)[0], episode_steps(spec))
    mean = np.mean([trajectory.rewards.sum() for trajectory in trajectories])
    _publish(name, spec, trajectories, f"Sampled actions of SAC after {updates:,} updates, seed {seed}.")
    notice(f"Published {name}: {episodes} episodes with a mean return of {mean:,.1f}")
    return name


def _find_spec(environment: str) -> gym.envs.registration.EnvSpec:
    try:
        spec = gym.spec(environment)
    except gym.error.Error as error:
        raise StylebenchError(str(error)) from None
    env = make_env(spec)
    if not all(
        isinstance(each, gym.spaces.Box) and len(each.shape) == 1 for each in (env.observation_space, env.action_space)
    ):
        raise StylebenchError(f"{environment} must have flat Box spaces, for its observations and its actions.")
    return spec


def _publish(name: str, spec: gym.envs.registration.EnvSpec, trajectories: list[Trajectory], description: str) -> None:
    """Outside our namespace, as it has no labels."""
    env, place = make_env(spec), get_dataset_path(name)
    with staging.locked(place), staging.drafting(place) as draft:
        storage = MinariStorage.new(draft / "data", env.observation_space, env.action_space, spec, data_format="hdf5")
        storage.update_episodes(
            EpisodeBuffer(id=row, **nest(each)) for row, each in enumerate(split(pack(trajectories)))
        )
        about = {"dataset_id": name, "description": description, "requirements": requirements(spec)}
        storage.update_metadata(about | {"minari_version": store.MINARI_STAMP})
