"""stylebench: the benchmark for offline reinforcement learning with style.

__init__.pyi lists the public API. Its names load on first use, so that `--help` is quick and the learning core
imports where only JAX is installed.
"""

import importlib
import importlib.util
import re
from pathlib import Path
from typing import Any

_STUB = Path(__file__).with_suffix(".pyi").read_text()
_HOMES = {name: module for module, name in re.findall(r"from (\S+) import (\w+)", _STUB)}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'stylebench' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


if importlib.util.find_spec("gymnasium"):
    _register = importlib.import_module("gymnasium").register
    _register("stylebench/Circle2d-v0", "stylebench.envs.circle2d:Circle2dEnv", max_episode_steps=1000)
    _register("stylebench/Driving-v0", "stylebench.envs.driving:DrivingEnv", max_episode_steps=1500)
