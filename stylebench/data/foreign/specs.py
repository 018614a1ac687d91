"""From a recorded environment to one that any worker can build."""

import dataclasses
import json
import os
import subprocess
import sys
from contextlib import closing
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, WrapperSpec

from stylebench.code.imports import import_module
from stylebench.envs.environment import entry_points, make_env
from stylebench.envs.first_step import try_out
from stylebench.envs.nested import NESTED, flattening
from stylebench.errors import StylebenchError

REMEDY = "Register one in a module of your own, and give it to `annotate` or `import` as --env MODULE:ID."
TRIAL_SECONDS = 300
_LIBRARIES = ("gymnasium.", "minari.", "stable_baselines3.", "stylebench.")
# These only watch or film an episode, or do what a rollout does anyway.
_NEEDLESS = {
    *("RecordEpisodeStatistics", "RecordVideo", "HumanRendering", "RenderCollection", "DataCollector", "Monitor"),
    *("PassiveEnvChecker", "OrderEnforcing", "Autoreset", "AutoResetWrapper", "ClipAction"),
}
_FORGETFUL = {"NormalizeObservation", "NormalizeReward"}


def read_spec(text: str) -> EnvSpec:
    """As any version of Gymnasium wrote it."""
    fields, known = json.loads(text), {field.name for field in dataclasses.fields(EnvSpec) if field.init}
    return EnvSpec.from_json(json.dumps({"additional_wrappers": []} | {k: fields[k] for k in fields.keys() & known}))


def named_spec(environment: str) -> EnvSpec:
    """Of a Gymnasium id, or of `module:id` where that module registers it."""
    module, _, name = environment.strip().rpartition(":")
    if module:
        import_module(module)
    try:
        spec = gym.spec(name)
    except gym.error.Error as error:
        raise StylebenchError(f"--env {environment}: {error} For one of your own, give MODULE:ID.") from None
    if callable(maker := spec.entry_point):
        spec = dataclasses.replace(spec, entry_point=f"{maker.__module__}:{getattr(maker, '__qualname__', maker)}")
    return spec


def usable(source: str, recorded: EnvSpec) -> EnvSpec:
    """Without what served only the recording. It is built and stepped here, so that no worker is the first to try."""
    try:
        wrappers = tuple(filter(None, map(_current, recorded.additional_wrappers)))
        kwargs = {key: value for key, value in recorded.kwargs.items() if key != "render_mode"}
        spec = dataclasses.replace(recorded, kwargs=kwargs, additional_wrappers=wrappers, vector_entry_point=None)
        spec = _through_json(spec)
        for entry in entry_points(spec):
            if str(entry).startswith("__main__:"):
                raise StylebenchError(f"its entry point {entry} is part of a script, which a worker cannot import.")
        with closing(make_env(spec)) as env:
            _check_spaces(env)
            if isinstance(env.observation_space, NESTED):
                spec = flattening(spec)
        try_out(spec)
        if not all(str(entry).startswith(_LIBRARIES) for entry in entry_points(spec)):
            _try_in_new_process(spec)
    except StylebenchError as error:
        raise StylebenchError(
            f"{source} needs another environment than this {recorded.id}: {error} {REMEDY}"
        ) from error
    return spec


def clips_actions(recorded: EnvSpec) -> bool:
    return any(wrapper.name == "ClipAction" for wrapper in recorded.additional_wrappers)


def _current(wrapper: WrapperSpec) -> WrapperSpec | None:
    if not wrapper.entry_point.startswith(_LIBRARIES):
        return wrapper
    if wrapper.name in _FORGETFUL:
        raise StylebenchError(f"the wrapper {wrapper.name} shaped its data with statistics that were not stored.")
    if wrapper.name in _NEEDLESS:
        return None
    moved = getattr(gym.wrappers, wrapper.name, None)  # Gymnasium 1.0 renamed their modules
    return dataclasses.replace(wrapper, entry_point=f"{moved.__module__}:{wrapper.name}") if moved else wrapper


def _through_json(spec: EnvSpec) -> EnvSpec:
    try:
        return EnvSpec.from_json(spec.to_json())
    except (TypeError, ValueError) as error:
        raise StylebenchError(f"its arguments cannot be stored as JSON ({error}).") from None


def _check_spaces(env: Any) -> None:
    seen, space = env.observation_space, env.action_space
    if not (_is_flat(seen) or (isinstance(seen, NESTED) and seen.is_np_flattenable and gym.spaces.flatdim(seen))):
        raise StylebenchError(f"it has the observation space {seen}, and stylebench needs a flat Box, Dict or Tuple.")
    if isinstance(space, gym.spaces.Discrete) and space.n > 1:
        return
    if not _is_flat(space):
        raise StylebenchError(f"it has the action space {space}, and stylebench needs a flat Box or a Discrete.")
    if space.dtype.kind != "f" or (space.low == space.high).any():
        raise StylebenchError(f"it has the action space {space}, and policies need a range of real numbers.")


def _is_flat(space: Any) -> bool:
    return isinstance(space, gym.spaces.Box) and len(space.shape) == 1 and space.shape[0] > 0


def _try_in_new_process(spec: EnvSpec) -> None:
    """This process may hold modules and state that a worker lacks."""
    command = [sys.executable, "-P", "-m", "stylebench.envs.first_step", spec.to_json()]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "capture_output": True, "errors": "replace"}
    try:
        done = subprocess.run(command, env=variables, timeout=TRIAL_SECONDS, **streams)
    except subprocess.TimeoutExpired:
        raise StylebenchError(f"a new process did not finish one step of it in {TRIAL_SECONDS} s.") from None
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"it died with status {done.returncode}."
        raise StylebenchError(f"in a new process, as a worker is, {cause}")
