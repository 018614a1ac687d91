"""The stage that calls a user's training function."""

import copy
import pickle
import uuid
from collections.abc import Callable
from contextlib import chdir, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from stylebench.code.pickling import Packed
from stylebench.code.seeding import seeded
from stylebench.engine.cache import Folder
from stylebench.envs.environment import PolicyFunction
from stylebench.errors import StylebenchError
from stylebench.machine import processor_name
from stylebench.methods.own.task import Logbook, Task
from stylebench.methods.trial import TrialStage
from stylebench.progress import Progress, notice

_unpicklable: dict[str, PolicyFunction] = {}  # by its stage's key, for the protocols that follow in this process


@dataclass(frozen=True, kw_only=True, eq=False)
class OwnTraining(TrialStage):
    """Each protocol gets a fresh copy of its policy. One that cannot be pickled is scored where it was trained."""

    train: Callable[[Task], PolicyFunction]
    settings: dict[str, Any]
    colocated = True

    def run(self, folder: Folder, progress: Progress) -> None:
        own = folder.path / "own"
        own.mkdir(parents=True, exist_ok=True)
        logbook = Logbook(folder, resumed=any(own.iterdir()))
        task = Task(self.trial, copy.deepcopy(self.settings), own, logbook)
        with chdir(Path.cwd()), seeded(task.seed), logbook.stopwatch.running():  # it may leave this folder
            policy = self.train(task)
        if not callable(policy):
            raise StylebenchError(f"`train` returned {policy!r:.60}, not a policy: (observations, labels) -> actions.")
        if self.trial.score_every and not logbook.scores:
            notice(f"--score-every gives no curve of {self.trial.run.algorithm}, which never calls `task.score`.")
        pickled = _pickled(policy)
        if not pickled:
            _unpicklable[self.key] = policy
        header = logbook.header() | {"device": processor_name(), "kept": bool(pickled)}
        if not pickled:
            header["state"] = uuid.uuid4().hex  # its protocols share one object, so no other run repeats its records
        folder.finish({"policy": np.frombuffer(pickled, np.uint8)}, header)

    @cached_property
    def outdated(self) -> bool:
        return super().outdated or (self.done and not self.folder.header["kept"])

    def policy(self) -> PolicyFunction:
        if self.key not in _unpicklable and not self.folder.header["kept"]:  # as after a job was pre-empted
            notice(f"The {self.title} could not be kept as a pickle, so it trains again.")
            self.run(self.folder, lambda fraction: None)
        if self.key in _unpicklable:
            return _unpicklable[self.key]
        with pickle.loads(self.folder.arrays()["policy"].tobytes()).opened() as policy:
            return policy


def _pickled(policy: PolicyFunction) -> bytes:
    """Empty unless all of it comes back."""
    with suppress(Exception):  # an object can refuse in any way
        packed = Packed(policy)
        with packed.opened():
            return pickle.dumps(packed) if packed.whole else b""
    return b""
