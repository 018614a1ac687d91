"""What planar MuJoCo bodies share. An observation is the positions after x, and then the velocities."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar

import gymnasium as gym
import mujoco
import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.envs import opengl
from stylebench.envs.batch import Batch, Step, played
from stylebench.envs.environment import Environment
from stylebench.errors import StylebenchError
from stylebench.machine import core_count
from stylebench.trajectory import Trajectory

_DIVERGED = [int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{part}")) for part in ("QPOS", "QVEL", "QACC")]


class Body(Environment, ABC):
    name: ClassVar[str]  # of its folder of criterion cards
    terminations = "failure"
    standing_height: ClassVar[float]  # the torso's, where the first observation is 0
    control_weight: ClassVar[float]
    healthy_reward: ClassVar[float] = 0  # for each step that does not end in a fall
    top_velocity: ClassVar[float] = np.inf  # at which observations clip the velocities

    @abstractmethod
    def fallen(self, observations: np.ndarray) -> np.ndarray: ...

    def control_cost(self, actions: np.ndarray) -> np.ndarray:
        return self.control_weight * np.square(actions).sum(-1)

    def cost(self, actions: np.ndarray, next_states: np.ndarray) -> np.ndarray:
        """A transition's reward is its forward velocity less this."""
        cost = self.control_cost(actions)
        return cost - self.healthy_reward * ~self.fallen(next_states) if self.healthy_reward else cost

    def velocities(self, trajectory: Trajectory) -> np.ndarray:
        """The forward velocity of each transition, which the reward holds."""
        return trajectory.rewards + self.cost(trajectory.actions, trajectory.observations[1:])

    def observed(self, states: np.ndarray) -> np.ndarray:
        """From rows of all the positions and velocities."""
        positions, velocities = np.split(states, 2, axis=1)
        return np.hstack([positions[:, 1:], velocities.clip(-self.top_velocity, self.top_velocity)])

    def pitch(self, observations: np.ndarray) -> np.ndarray:
        return (observations[..., 1] + np.pi) % (2 * np.pi) - np.pi

    def torso_height(self, observations: np.ndarray) -> np.ndarray:
        return self.standing_height + observations[..., 0]

    def foot_height(self, observations: np.ndarray, geom: str) -> np.ndarray:
        """World z of the lowest point of a foot's capsule.

        MuJoCo's own positions lag the observation by a substep, so this follows the planar chain itself.
        """
        model = self.plain.model

        def rise(offset: np.ndarray, angle: np.ndarray) -> np.ndarray:
            return offset[2] * np.cos(angle) - offset[0] * np.sin(angle)

        foot = model.geom(geom)
        chain = [model.body(foot.bodyid[0])]
        while chain[0].parentid != model.body("torso").id:
            chain.insert(0, model.body(chain[0].parentid[0]))
        height, angle = self.torso_height(observations), observations[..., 1]
        for part in chain:
            hinge = model.joint(part.jntadr[0])
            height = height + rise(part.pos + hinge.pos, angle)
            angle = angle + float(hinge.axis[1]) * observations[..., hinge.qposadr[0] - 1]
            height = height - rise(hinge.pos, angle)
        tilt = 2 * np.arctan2(foot.quat[2], foot.quat[0])
        radius, half_length = foot.size[:2]
        return height + rise(foot.pos, angle) - half_length * np.abs(np.cos(angle + tilt)) - radius

    def set_state(self, env: Any, observation: np.ndarray, x_position: float = 0.0) -> None:
        env.unwrapped.set_state(*np.split(np.r_[x_position, observation], 2))

    def batch(self, spec: EnvSpec, seeds: Sequence[int], endless: bool = False) -> Batch:
        return BodyBatch(self, spec, seeds, endless)

    def frames(self, spec: EnvSpec, trajectory: Trajectory, size: int, seed: int | None) -> Iterator[np.ndarray]:
        env: Any = self.make(spec, render_mode="rgb_array", width=size, height=size).unwrapped
        env.model.vis.quality.shadowsize = env.model.vis.quality.offsamples = 0  # most of a software renderer's time
        env.model.mat_reflectance[:] = 0
        places = self.derived_infos(trajectory)["x_position"]
        with closing(env):
            for observation, x in zip(trajectory.observations, places, strict=True):
                self.set_state(env, observation, x % 20)  # the floor's pattern ends after 40 m
                yield opengl.picture(env)

    def signal_steps(self, parameters: Mapping[str, Any]) -> int:
        return 1

    def derived_infos(self, trajectory: Trajectory) -> dict[str, np.ndarray]:
        return {"x_position": self.plain.dt * np.append(0, np.cumsum(self.velocities(trajectory), dtype=np.float64))}

    def plain_twin(self, env: Any, actions: np.ndarray, seed: int) -> tuple[Trajectory, Trajectory] | None:
        """Read off `env`'s own simulator, so that another version, reset or time step of this body is no obstacle."""
        body, plain = env.unwrapped, self.plain.model
        if not np.array_equal(getattr(getattr(body, "model", None), "body_pos", ()), plain.body_pos):
            return None
        states: list[np.ndarray] = []
        data = body.data
        reported = played(env, actions, seed, lambda: states.append(np.r_[data.qpos, data.qvel, data.time, data.ctrl]))
        whole, time, controls = np.split(np.array(states), [2 * plain.nq, 2 * plain.nq + 1], axis=1)
        observations, velocities = self.observed(whole), np.diff(whole[:, 0]) / np.diff(time[:, 0])
        return reported, Trajectory(observations, controls[1:], velocities - self.cost(controls[1:], observations[1:]))

    @cached_property
    def plain(self) -> Any:
        """Gymnasium's environment, for its model."""
        return self.make(gym.spec(self.id)).unwrapped


class BodyBatch(Batch):
    """Each episode keeps its own MjData, and with it the solver's warm start, as Gymnasium's does. One that has
    fallen stands still.

    (`mujoco.rollout` cannot hand the warm start from one call to the next.)
    """

    abilities = frozenset(["start", "push"])

    def __init__(self, body: Body, spec: EnvSpec, seeds: Sequence[int], endless: bool) -> None:
        env: Any = body.make(spec).unwrapped
        self._body, self._model, self._seconds, self._substeps = body, env.model, env.dt, env.frame_skip
        self._datas = [mujoco.MjData(env.model) for _ in seeds]
        for data, seed in zip(self._datas, seeds, strict=True):
            env.reset(seed=int(seed))
            data.qpos[:], data.qvel[:] = env.data.qpos, env.data.qvel
            mujoco.mj_forward(env.model, data)
        self._controls = [data.ctrl for data in self._datas]
        self._states = [view for data in self._datas for view in (data.qpos, data.qvel)]
        self._warnings = [data.warning.number for data in self._datas]
        self._falls, self._fallen = body.terminates and not endless, np.zeros(len(seeds), bool)
        self._workers = min(core_count(), len(seeds))
        self._pool = ThreadPoolExecutor(self._workers)
        self._observe()

    def step(self, actions: np.ndarray) -> Step:
        for control, action in zip(self._controls, actions, strict=True):
            control[:] = action
        before, moving = self._x, list(compress(self._datas, ~self._fallen))
        list(self._pool.map(self._advance, [moving[first :: self._workers] for first in range(self._workers)]))
        self._observe()
        # MuJoCo resets a diverged simulation and only counts a warning.
        if np.array(self._warnings)[:, _DIVERGED].any() or not np.isfinite(self.observations).all():
            raise StylebenchError(f"the {self._body.id} simulation diverged. Check the policy and the MuJoCo install.")
        self._fallen = self._falls & self._body.fallen(self.observations)
        return (self._x - before) / self._seconds - self._body.cost(actions, self.observations), self._fallen, False

    def start(self, observations: np.ndarray) -> None:
        for data, observation in zip(self._datas, observations, strict=True):
            data.qpos[1:], data.qvel[:] = np.split(observation, [len(data.qpos) - 1])
            mujoco.mj_forward(self._model, data)
        self._observe()

    def push(self, velocities: np.ndarray) -> None:
        for data, gained in zip(self._datas, velocities, strict=True):
            data.qvel[:3] += gained
        self._observe()

    def infos(self) -> dict[str, np.ndarray]:
        """What the observation lacks of the simulator's state."""
        unclipped = {"qvel": self._whole[:, self._model.nq :]} if self._body.top_velocity < np.inf else {}
        return {"x_position": self._x} | unclipped

    def close(self) -> None:
        self._pool.shutdown()

    def _advance(self, datas: list[Any]) -> None:
        for data in datas:
            mujoco.mj_step(self._model, data, self._substeps)  # releases the GIL

    def _observe(self) -> None:
        self._whole = np.concatenate(self._states).reshape(len(self._datas), -1)
        self._x, self.observations = self._whole[:, 0], self._body.observed(self._whole)
