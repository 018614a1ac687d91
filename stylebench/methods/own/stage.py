"""The stage that calls a user's training function."""

import copy
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from stylebench.code.pickling import pack, unpack
from stylebench.engine.cache import Folder
from stylebench.envs.environment import PolicyFunction
from stylebench.errors import StylebenchError
from stylebench.machine import processor_name
from stylebench.methods.own.task import Task
from stylebench.methods.trial import TrialStage
from stylebench.progress import Progress, notice

_latest: dict[str, PolicyFunction] = {}  # the policy that this process trained last, by its stage's key


@dataclass(frozen=True, kw_only=True, eq=False)
class OwnTraining(TrialStage):
    """Its policy can be any object, so it is scored where it was trained. A pickle serves later protocols."""

    train: Callable[[Task], PolicyFunction]
    settings: dict[str, Any]
    colocated = True

    def run(self, folder: Folder, progress: Progress) -> None:
        _latest.clear()
        started, task = time.perf_counter(), Task(self.trial, copy.deepcopy(self.settings), folder)
        policy = self.train(task)
        if not callable(policy):
            raise StylebenchError(f"`train` returned {policy!r:.60}, not a policy: (observations, labels) -> actions.")
        header = task.curves | {"seconds": time.perf_counter() - started, "device": processor_name()}
        if self.trial.score_every and not task.curves["scores"]:
            notice(f"--score-every gives no curve of {self.trial.run.algorithm}, which never calls `task.score`.")
        packed = b""
        with suppress(Exception):  # an object can refuse to be pickled in any way
            packed = pack(policy, checked=True)
        _latest[self.key] = policy
        folder.finish({"policy": np.frombuffer(packed, np.uint8)}, header)

    def policy(self) -> PolicyFunction:
        if self.key not in _latest:
            with suppress(Exception):
                return unpack(self.folder.arrays()["policy"].tobytes())
            notice(f"The {self.title} could not be kept as a pickle, so it trains again.")
            self.run(self.folder, lambda fraction: None)
        return _latest[self.key]
