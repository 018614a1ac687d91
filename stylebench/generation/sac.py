"""One resumable phase of SAC, with Stable-Baselines3. Needs the `sac` extra."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import jax
import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv

from stylebench.envs.body import Body
from stylebench.envs.environment import make_env
from stylebench.errors import StylebenchError
from stylebench.files import atomic, cache_root, digest, exclusive
from stylebench.generation.sac_recipe import Archetype, SacSettings, find_body
from stylebench.generation.sac_update import CompiledSac

BUFFER_ARRAYS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")
STATES_LENT = 50_000
CHECKPOINT_FORMAT = 2


@dataclass(frozen=True)
class Phase:
    name: str
    environment: str
    checkpoint: Path
    seed: int
    updates: int
    archetype: Archetype | None = None  # None trains on the plain task
    parent: "Phase | None" = None
    lenders: "tuple[Phase, ...]" = ()  # phases whose states some episodes start from


class ArchetypeTask(gym.Wrapper):
    """The archetype's reward, borrowed start states, and an end to the episode on falling over."""

    def __init__(self, body: Body, archetype: Archetype, starts: np.ndarray, settings: SacSettings) -> None:
        super().__init__(body.make(gym.spec(body.id), max_episode_steps=settings.episode_steps))
        self.body, self.archetype, self.starts, self.borrowed = body, archetype, starts, settings.borrowed_starts

    def reset(self, **kwargs: Any) -> tuple[np.ndarray, dict[str, Any]]:  # type: ignore[override]
        observation, info = self.env.reset(**kwargs)
        if len(self.starts) and self.np_random.random() < self.borrowed:
            observation = self.np_random.choice(self.starts).astype(np.float64)
            self.body.set_state(self.env, observation)
        return observation, info

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        observation, task_reward, _, truncated, _ = self.env.step(action)
        reward = float(self.archetype.reward(self.body, observation, action, np.asarray(task_reward)))
        return observation, reward, bool(self.body.fallen(observation)), truncated, {}


def train(phase: Phase, settings: SacSettings) -> None:
    """Bring the phase's checkpoint up to its number of updates."""
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    phase.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    with exclusive(phase.checkpoint.with_suffix(".lock"), "training the same actor"):
        done = updates_done(phase)
        if done >= phase.updates:
            return
        model = new_model(phase, settings)
        if done:
            restore(model, phase.checkpoint)
        elif phase.parent:
            restore(model, phase.parent.checkpoint)
            if phase.archetype and not phase.parent.archetype:
                _recompute_rewards(model, find_body(phase.environment), phase.archetype)
            elif phase.archetype:
                buffer: Any = model.replay_buffer
                buffer.rewards -= phase.archetype.excess_cost(find_body(phase.environment), buffer.next_observations)
        while done < phase.updates:
            updates = min(settings.checkpoint_updates, phase.updates - done)
            # Every chunk reseeds and resets, so that on a CPU a resumed run equals an uninterrupted one.
            model.set_random_seed(int(np.random.SeedSequence([phase.seed, done]).generate_state(1)[0]) // 2)
            model._last_obs = None  # noqa: SLF001
            model.learn(updates * settings.steps_per_update, reset_num_timesteps=False, log_interval=None)
            _truncate(model.replay_buffer)
            done += updates
            _save(model, done, phase.checkpoint)


def checkpoint_path(name: str, determinants: Any) -> Path:
    return cache_root() / "archetypes" / f"{name.replace(' ', '-')}-{digest([CHECKPOINT_FORMAT, determinants])}.pt"


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        return torch.load(path, "cpu", weights_only=True, mmap=True)  # tensors and numbers: no code is unpickled
    except (RuntimeError, OSError) as error:
        raise StylebenchError(f"the checkpoint {path} is damaged ({error}). Delete it and run again.") from None


def updates_done(phase: Phase) -> int:
    return read_checkpoint(phase.checkpoint)["done"] if phase.checkpoint.exists() else 0


def actor_weights(saved: dict[str, Any]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in saved["actor"].items()}


def new_model(phase: Phase, settings: SacSettings) -> CompiledSac:
    make: Callable[[], gym.Env] = partial(make_env, gym.spec(phase.environment))
    if phase.archetype:
        body = find_body(phase.environment)
        make = partial(ArchetypeTask, body, phase.archetype, _lent_states(body, phase.lenders), settings)
    model = CompiledSac(
        "MlpPolicy",
        DummyVecEnv([make] * settings.environments),
        learning_rate=settings.learning_rate,
        buffer_size=settings.buffer_size,
        learning_starts=settings.warmup_steps,
        tau=settings.polyak,
        gamma=settings.discount,
        target_entropy="auto" if settings.target_entropy is None else settings.target_entropy,
        observation_spreads=settings.observation_spreads,
        n_steps=settings.backup_steps,
        gradient_steps=max(1, settings.environments // settings.steps_per_update),
        policy_kwargs={"net_arch": [settings.hidden] * 2},
        seed=phase.seed,
        device="cpu",
    )
    model.set_logger(Logger(None, []))
    return model


def _lent_states(body: Body, lenders: tuple[Phase, ...]) -> np.ndarray:
    if not lenders:
        return np.empty(0)
    states = np.concatenate([_recent_states(lender.checkpoint) for lender in lenders])
    return states[~body.fallen(states)]


def _recent_states(checkpoint: Path) -> np.ndarray:
    saved = read_checkpoint(checkpoint)
    rows = saved["buffer"]["observations"].numpy()
    rows = np.roll(rows, -saved["position"], axis=0) if saved["full"] else rows[: saved["position"]]
    return rows.reshape(-1, rows.shape[-1])[-STATES_LENT:]


def _recompute_rewards(model: CompiledSac, body: Body, archetype: Archetype) -> None:
    buffer: Any = model.replay_buffer
    buffer.rewards[:] = archetype.reward(body, buffer.next_observations, buffer.actions, buffer.rewards)
    fallen = body.fallen(buffer.next_observations)
    buffer.dones[fallen], buffer.timeouts[fallen] = 1, 0


def _truncate(buffer: Any) -> None:
    """Ends the running episodes, so that no backup reaches across the reset that begins the next chunk."""
    running = buffer.dones[buffer.pos - 1] == 0
    buffer.dones[buffer.pos - 1, running] = buffer.timeouts[buffer.pos - 1, running] = 1


def _save(model: CompiledSac, done: int, path: Path) -> None:
    buffer: Any = model.replay_buffer
    saved = {
        "done": done,
        "timesteps": model.num_timesteps,
        "actor": model.actor.state_dict(),
        "state": [torch.from_numpy(np.array(array)) for array in jax.tree.leaves(model.state)],
        "buffer": {name: torch.from_numpy(getattr(buffer, name)) for name in BUFFER_ARRAYS},
        "position": buffer.pos,
        "full": buffer.full,
    }
    with atomic(path) as draft, draft.open("wb") as file:
        torch.save(saved, file)


def restore(model: CompiledSac, path: Path) -> None:
    saved = read_checkpoint(path)
    arrays = [jax.numpy.array(tensor.numpy()) for tensor in saved["state"]]
    model.adopt(jax.tree.unflatten(jax.tree.structure(model.state), arrays))
    model.num_timesteps = saved["timesteps"]
    buffer: Any = model.replay_buffer
    for name, tensor in saved["buffer"].items():
        getattr(buffer, name)[:] = tensor.numpy()
    buffer.pos, buffer.full = saved["position"], saved["full"]
