"""One resumable phase of SAC on HalfCheetah, with Stable-Baselines3. Needs the `sac` extra."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv

from stylebench.envs import halfcheetah
from stylebench.files import atomic
from stylebench.generation.sac_recipe import Archetype, SacSettings

BUFFER_ARRAYS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")
STATES_LENT = 50_000


@dataclass(frozen=True)
class Phase:
    name: str
    checkpoint: Path
    seed: int
    updates: int
    archetype: Archetype | None = None  # None trains on the plain task
    parent: "Phase | None" = None
    lenders: "tuple[Phase, ...]" = ()  # phases whose states some episodes start from


class ArchetypeTask(gym.Wrapper):
    """The archetype's reward, borrowed start states, and an end to the episode on falling over."""

    def __init__(self, archetype: Archetype, starts: np.ndarray, settings: SacSettings) -> None:
        super().__init__(halfcheetah.make_env(max_episode_steps=settings.episode_steps))
        self.archetype, self.starts, self.borrowed = archetype, starts, settings.borrowed_starts

    def reset(self, **kwargs: Any) -> tuple[np.ndarray, dict[str, Any]]:  # type: ignore[override]
        observation, info = self.env.reset(**kwargs)
        if self.np_random.random() < self.borrowed:
            observation = self.np_random.choice(self.starts).astype(np.float64)
            halfcheetah.set_state(self.env, observation)
        return observation, info

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        observation, task_reward, _, truncated, info = self.env.step(action)
        reward = float(self.archetype.reward(observation, action, np.asarray(task_reward)))
        return observation, reward, bool(halfcheetah.upside_down(observation)), truncated, info


def train(phase: Phase, settings: SacSettings, progress: Callable[[int], None]) -> dict[str, np.ndarray]:
    """Bring the phase's checkpoint up to its number of updates, and return the actor's weights."""
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    model = _new_model(phase, settings)
    done = 0
    if phase.checkpoint.exists():
        done = _restore(model, phase.checkpoint)
    elif phase.parent:
        _restore(model, phase.parent.checkpoint)
        if phase.archetype and not phase.parent.archetype:
            _recompute_rewards(model, phase.archetype)
    while done < phase.updates:
        progress(done)
        updates = min(settings.checkpoint_updates, phase.updates - done)
        # Every chunk reseeds and resets, so that a resumed run equals an uninterrupted one.
        model.set_random_seed(int(np.random.SeedSequence([phase.seed, done]).generate_state(1)[0]) // 2)
        model._last_obs = None
        model.learn(updates * settings.steps_per_update, reset_num_timesteps=False, log_interval=None)
        done += updates
        _save(model, done, phase.checkpoint)
    progress(done)
    return actor_weights(model)


def actor_weights(model: SAC) -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in model.actor.state_dict().items()}


def _new_model(phase: Phase, settings: SacSettings) -> SAC:
    make: Callable[[], gym.Env] = halfcheetah.make_env
    if phase.archetype:
        starts = np.concatenate([_recent_states(lender.checkpoint) for lender in phase.lenders])
        make = partial(ArchetypeTask, phase.archetype, starts, settings)
    model = SAC(
        "MlpPolicy",
        DummyVecEnv([make] * settings.environments),
        learning_rate=settings.learning_rate,
        buffer_size=settings.buffer_size,
        learning_starts=settings.warmup_steps,
        tau=settings.polyak,
        gamma=settings.discount,
        gradient_steps=max(1, settings.environments // settings.steps_per_update),
        policy_kwargs={"optimizer_kwargs": {"fused": True}},
        seed=phase.seed,
        device="cpu",
    )
    model.set_logger(Logger(None, []))
    return model


def _recent_states(checkpoint: Path) -> np.ndarray:
    saved = torch.load(checkpoint, weights_only=True, mmap=True)
    rows = saved["buffer"]["observations"].numpy()
    if saved["full"]:
        rows = np.roll(rows, -saved["position"], axis=0)
    else:
        rows = rows[: saved["position"]]
    states = rows.reshape(-1, rows.shape[-1])[-STATES_LENT:]
    return states[~halfcheetah.upside_down(states)]


def _recompute_rewards(model: SAC, archetype: Archetype) -> None:
    buffer: Any = model.replay_buffer
    buffer.rewards[:] = archetype.reward(buffer.next_observations, buffer.actions, buffer.rewards)
    fallen = halfcheetah.upside_down(buffer.next_observations)
    buffer.dones[fallen], buffer.timeouts[fallen] = 1, 0


def _save(model: SAC, done: int, path: Path) -> None:
    buffer: Any = model.replay_buffer
    saved = {
        "done": done,
        "timesteps": model.num_timesteps,
        "parameters": model.get_parameters(),
        "log_entropy_weight": model.log_ent_coef,
        "buffer": {name: torch.from_numpy(getattr(buffer, name)) for name in BUFFER_ARRAYS},
        "position": buffer.pos,
        "full": buffer.full,
    }
    with atomic(path) as draft, draft.open("wb") as file:
        torch.save(saved, file)


def _restore(model: SAC, path: Path) -> int:
    saved = torch.load(path, weights_only=True)  # tensors and numbers only: no code is unpickled
    model.set_parameters(saved["parameters"])
    assert model.log_ent_coef is not None
    model.log_ent_coef.data.copy_(saved["log_entropy_weight"])
    model.num_timesteps = saved["timesteps"]
    buffer: Any = model.replay_buffer
    for name, tensor in saved["buffer"].items():
        getattr(buffer, name)[:] = tensor.numpy()
    buffer.pos, buffer.full = saved["position"], saved["full"]
    return int(saved["done"])
