"""The episodes that a protocol asks for."""

from functools import cached_property

import numpy as np

from stylebench.criteria.criterion import Criterion
from stylebench.data.dataset import Dataset, open_planned, planned_dataset
from stylebench.envs.horizon import episode_steps
from stylebench.envs.rollout import Disturbance
from stylebench.errors import StylebenchError
from stylebench.methods.trial import TaskData


class Unsupported(StylebenchError):
    """This protocol cannot run on this dataset or criterion. The message says why."""


class Episodes:
    """They begin as `hold`'s, and a protocol's function changes them. Each label has `each` rows, one after another."""

    def __init__(self, task: TaskData, seed: int, each: int, trusted: bool) -> None:
        """Only a `trusted` function shares the dataset with other work. Any other gets a copy, which it may edit."""
        self._source, self._open = task.source, planned_dataset if trusted else open_planned
        self.criterion: Criterion = task.criterion
        self.labels: np.ndarray = task.labels.copy()  # of the dataset's steps
        self.choices: list[int] = [label for label in task.criterion.prompts if label not in task.unseen]
        self.discrete: bool = task.source.discrete  # whether an action is one of several choices
        self.each: int = each
        self.rng: np.random.Generator = np.random.default_rng([seed, 1])
        asked = np.repeat(task.criterion.prompts, each)
        self.prompts: np.ndarray = np.tile(asked[:, None], episode_steps(task.source.spec))  # (episodes, steps)
        self.starts: np.ndarray | None = None  # (episodes, observation size)
        self.pushes: dict[int, np.ndarray] = {}  # by step, (episodes, 3)
        self.disturb: Disturbance | None = None
        self.settled: int = 10  # steps in a row with its label, after which a new prompt counts as followed

    @cached_property
    def dataset(self) -> Dataset:
        return self._open(self._source.dataset, self._source.content_hash)

    def normal(self, size: int) -> np.ndarray:
        """Standard normal draws (episodes, size), of which every label gets the same."""
        return np.tile(self.rng.standard_normal((self.each, size)), (len(self.criterion.prompts), 1))

    @property
    def abilities(self) -> set[str]:
        """What they ask of the environment."""
        return {name for name, used in (("start", self.starts is not None), ("push", self.pushes)) if used}
