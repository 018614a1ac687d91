"""`stylebench expert`: train SAC on any Gymnasium task, and publish its episodes to imitate. Needs the `sac` extra."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean

import gymnasium as gym
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from minari.storage.datasets_root_dir import get_dataset_path

from stylebench.data import staging, store
from stylebench.data.arrays import nest, pack, split
from stylebench.envs.environment import make_env, requirements
from stylebench.errors import StylebenchError
from stylebench.files import check_writable
from stylebench.generation import sac
from stylebench.generation.actors import Actor, save_actor
from stylebench.generation.demonstrators import demonstrate
from stylebench.generation.sac_recipe import SacSettings
from stylebench.machine import versions
from stylebench.progress import bar, notice
from stylebench.trajectory import Trajectory

MEASURED_EPISODES = 20


def publish_expert(
    environment: str,
    settings: SacSettings,
    updates: int,
    episodes: int,
    seed: int,
    name: str | None,
    force: bool,
    out: Path | None,
) -> str:
    spec = _find_spec(environment)
    name = store.check_name(name or f"{spec.name.lower()}-expert-v0")
    if get_dataset_path(name).exists() and not force:
        raise StylebenchError(f"{name} exists already. Add --force to replace it, or choose another --name.")
    if out:
        check_writable(out)
    checkpoint = sac.checkpoint_path("expert", [spec.id, seed, updates, settings.model_dump()])
    phase = sac.Phase(name, spec.id, checkpoint, seed, updates)
    with bar(f"Training SAC on {spec.id}") as progress:
        for goal in [*range(settings.checkpoint_updates, updates, settings.checkpoint_updates), updates]:
            sac.train(replace(phase, updates=goal), settings)
            progress(goal / updates)
    weights = sac.actor_weights(sac.read_checkpoint(checkpoint))
    trajectories = demonstrate(Actor(weights), spec, range(seed, seed + episodes))
    if out:
        _save(phase, settings, weights, out)
    mean = np.mean([trajectory.rewards.sum() for trajectory in trajectories])
    _publish(name, spec, trajectories, f"Sampled actions of SAC after {updates:,} updates, seed {seed}.")
    notice(f"Published {name}: {episodes} episodes with a mean return of {mean:,.1f}")
    return name


def _save(phase: sac.Phase, settings: SacSettings, weights: dict[str, np.ndarray], out: Path) -> None:
    episodes = demonstrate(Actor(weights), gym.spec(phase.environment), range(MEASURED_EPISODES))
    card = {
        "name": phase.name,
        "environment": phase.environment,
        "seed": phase.seed,
        "sac": settings.model_dump(
            exclude={"episode_steps", "borrowed_starts"}, exclude_none=True
        ),  # those are an archetype's
        "updates": phase.updates,
        "environment_steps": phase.updates * settings.steps_per_update,
        "measured": {"episodes": len(episodes), "return": round(fmean(each.total_reward for each in episodes), 3)},
        "versions": versions("stable-baselines3", "torch", "gymnasium", "mujoco"),
    }
    save_actor(phase.name, weights, card, out)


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
