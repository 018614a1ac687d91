"""stylebench: the benchmark for offline reinforcement learning with style.

The names in `__all__` are the whole public API. They load on first use, so that `--help` is quick and the
learning core imports where only JAX is installed.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stylebench.criteria.criterion import Criterion
    from stylebench.data.dataset import Dataset
    from stylebench.errors import StylebenchError
    from stylebench.generation.annotate import annotate
    from stylebench.generation.generate import generate, load_dataset
    from stylebench.harness.algorithm import Algorithm, Samples
    from stylebench.harness.evaluate import evaluate
    from stylebench.harness.external import evaluate_policy
    from stylebench.harness.policy import Policy, load_policy
    from stylebench.harness.wrapper import StyleWrapper
    from stylebench.imitation.imitate import imitate
    from stylebench.imitation.imitator import load_imitator
    from stylebench.report.leaderboard import leaderboard
    from stylebench.trajectory import Trajectory

__all__ = [
    "Algorithm",
    "Criterion",
    "Dataset",
    "Policy",
    "Samples",
    "StyleWrapper",
    "StylebenchError",
    "Trajectory",
    "annotate",
    "evaluate",
    "evaluate_policy",
    "generate",
    "imitate",
    "leaderboard",
    "load_dataset",
    "load_imitator",
    "load_policy",
]

_HOMES = {
    "criteria.criterion": ["Criterion"],
    "data.dataset": ["Dataset"],
    "errors": ["StylebenchError"],
    "generation.annotate": ["annotate"],
    "generation.generate": ["generate", "load_dataset"],
    "harness.algorithm": ["Algorithm", "Samples"],
    "harness.evaluate": ["evaluate"],
    "harness.external": ["evaluate_policy"],
    "harness.policy": ["Policy", "load_policy"],
    "harness.wrapper": ["StyleWrapper"],
    "imitation.imitate": ["imitate"],
    "imitation.imitator": ["load_imitator"],
    "report.leaderboard": ["leaderboard"],
    "trajectory": ["Trajectory"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"stylebench.{home}"), name)
    raise AttributeError(f"module 'stylebench' has no attribute {name!r}")


if importlib.util.find_spec("gymnasium"):
    importlib.import_module("gymnasium").register(
        "stylebench/Circle2d-v0", "stylebench.envs.circle2d:Circle2dEnv", max_episode_steps=1000
    )
