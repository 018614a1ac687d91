"""A stage that trains a learner in the compiled loop, with checkpoints. One that fails leaves its batch running."""

import dataclasses
import time
from dataclasses import dataclass
from itertools import groupby
from typing import Any, ClassVar, Self

import jax
import numpy as np
from flax.traverse_util import flatten_dict

from stylebench.code.tracebacks import describe
from stylebench.engine.cache import Arrays, Folder
from stylebench.engine.stage import Failures
from stylebench.envs.environment import PolicyFunction, find_features
from stylebench.errors import TrainingError
from stylebench.files import source_hash
from stylebench.learning import loop
from stylebench.learning.learner import Inputs, Learner, Params
from stylebench.learning.sampling import Transitions
from stylebench.machine import processor_name
from stylebench.methods.curves import score_point, score_steps
from stylebench.methods.jax_mode import in_mode
from stylebench.methods.loading import Loaded, load
from stylebench.methods.policy import make_policy
from stylebench.methods.source import Source
from stylebench.methods.trial import OfflineTrial, TrialStage, has_steps
from stylebench.progress import Progress


@dataclass(frozen=True, kw_only=True, eq=False)
class Training(TrialStage):
    learner: Any
    source: Source
    gives_policy: ClassVar[bool] = False
    policy_kind: ClassVar[str | None] = None  # see `PolicyCard`
    revised_every: ClassVar[int] = 0  # steps, in whole chunks; 0 for never

    @classmethod
    def of(
        cls,
        trial: OfflineTrial,
        kind: str,
        learner: Learner,
        source: Source,
        labelled: bool,
        further: Any = None,
        stepwise: bool = False,
        **fields: Any,
    ) -> Self:
        """`further` is whatever else determines its result. A `stepwise` one reads neither rewards nor `steps_left`,
        so it serves every dataset that has the same steps, as stitch has fixed's."""
        run, task = trial.run, trial.task
        scored = score_steps(trial, learner.steps) if cls.gives_policy else ()
        features = find_features(task.card.environment, source.observation_size)
        determinants = {
            "code": source_hash(),
            "data": (source.steps_hash if stepwise and not scored else source.content_hash, source.env_spec),
            "inputs": (source.standardise, source.features, features and features.name, source.goal),
            "labels": task.labels_hash if labelled else None,
            "learner": (type(learner).__name__, dataclasses.asdict(learner)),
            "draws": (run.seed, run.jax_mode, trial.device),
            "judge": (task.criterion_hash, source.env_code, task.can_fall) if scored else None,  # of its curve
            "further": further,
        }
        return cls(
            kind=kind,
            about=trial.about(labelled),
            determinants=determinants,
            trial=trial,
            labelled=labelled,
            score_steps=scored,
            learner=learner,
            source=source,
            **fields,
        )

    @property
    def shape(self) -> Any:
        return self.source.shape, self.learner.program

    @property
    def labels(self) -> np.ndarray:
        return self.trial.task.labels if self.labelled else np.zeros(self.source.samples, np.int8)

    def inputs(self, data: Loaded) -> Inputs:
        return {}

    def result(self, exported: Params, data: Loaded) -> Params:
        return exported

    def revise(self, state: loop.State, data: Loaded, inputs: Inputs) -> loop.State:
        """Work on the host between updates, such as calling a user's function. It depends on its arguments alone."""
        return state

    def policy(self, result: Arrays) -> PolicyFunction:
        return make_policy(self.trial, result, self.policy_kind)

    def run(self, folder: Folder, progress: Progress) -> None:
        for cause in self.run_together([self], progress).values():
            raise TrainingError(cause)

    @classmethod
    def run_together(cls, stages: list[Self], progress: Progress) -> Failures:
        with in_mode(stages[0].trial.run.jax_mode):
            return cls._train(stages, progress)

    @staticmethod
    def _train(stages: list[Any], progress: Progress) -> Failures:
        trainers, failures = [], {}
        loaded = {source: load(source) for source in dict.fromkeys(stage.source for stage in stages)}
        for stage in stages:
            try:
                trainers.append(Trainer(stage, loaded[stage.source]))
            except Exception as error:  # a user's weight function can raise anything
                failures[stage.key] = describe(error)
        trainers.sort(key=lambda trainer: int(trainer.state.step))
        for _, level in groupby(trainers, lambda trainer: int(trainer.state.step)):
            _advance(together := list(level), progress)
            for trainer in together:
                if not trainer.failure:
                    trainer.finish()
        return failures | {trainer.stage.key: trainer.failure for trainer in trainers if trainer.failure}


class Trainer:
    """A stage while it trains."""

    def __init__(self, stage: Training, data: Loaded) -> None:
        started = time.perf_counter()
        self.stage, self.data, self.folder, self.inputs = stage, data, stage.folder, stage.inputs(data)
        self.state = loop.initial_state(stage.learner, stage.trial.run.seed, data.transitions, self.inputs)
        self.header: dict[str, Any] = {"losses": [], "scores": [], "seconds": 0}
        self.failure: str | None = None
        saved = self.folder.resume()
        if saved and has_steps(
            saved[1]["scores"], (n for n in stage.score_steps if n <= saved[1]["losses"][-1]["step"])
        ):
            self.state, self.header = jax.tree.unflatten(jax.tree.structure(self.state), saved[0]), saved[1]
        self.header["seconds"] += time.perf_counter() - started

    def note(self, step: int, losses: dict[str, float], seconds: float) -> None:
        if not self.failure and not np.isfinite(list(losses.values())).all():
            self.failure = f"its loss was not finite by step {step:,}. Try a lower learning_rate."
        self.header["losses"].append({"step": step} | losses)
        self.header["seconds"] += seconds

    def revise(self) -> None:
        started = time.perf_counter()
        self.state = self.stage.revise(self.state, self.data, self.inputs)
        self.header["seconds"] += time.perf_counter() - started

    def score(self, state: loop.State) -> None:
        """At the steps that are due within the chunk that ends in `state`. It leaves the training as it is."""
        start, end = int(self.state.step), int(state.step)
        for step in self.stage.score_steps:
            if self.failure or not start < step <= end:
                continue
            chunk = self.stage.learner, end - start, self.data.transitions, self.state, self.inputs
            policy = self.stage.policy(self._result(state if step == end else loop.part_of_chunk(*chunk, step - start)))
            self.header["scores"].append(score_point(policy, self.stage.trial, step))

    def _result(self, state: loop.State) -> Arrays:
        exported = jax.device_get(loop.export(self.stage.learner, state, self.data.transitions, self.inputs))
        return flatten_dict(self.stage.result(exported, self.data), sep="/")

    def finish(self) -> None:
        started, arrays = time.perf_counter(), self._result(self.state)
        if not all(np.isfinite(array).all() for array in arrays.values()):
            self.failure = "its networks were not finite at the end. Try a lower learning_rate."
            return
        self.header["seconds"] += time.perf_counter() - started
        self.folder.finish(arrays, self.header | device_header())


def device_header() -> dict[str, Any]:
    [device] = jax.numpy.zeros(()).devices()
    return {"device": processor_name() if device.platform == "cpu" else device.device_kind}


def _advance(trainers: list[Trainer], progress: Progress) -> None:
    stage, data = trainers[0].stage, loop.stack_data([trainer.data.transitions for trainer in trainers])
    steps, every = stage.learner.steps, stage.revised_every or stage.learner.steps
    first = int(trainers[0].state.step)
    for start in range(first - first % every, steps, every):
        sound = [trainer for trainer in trainers if not trainer.failure]
        if not sound:
            return
        if start >= first:
            for trainer in sound:
                trainer.revise()
        _train_until(min(start + every, steps), trainers, data, progress)


def _train_until(until: int, trainers: list[Trainer], data: Transitions, progress: Progress) -> None:
    learner = max((trainer.stage.learner for trainer in trainers), key=lambda each: each.labels)
    ticked = time.perf_counter()
    chunks = loop.train(
        learner, data, [trainer.state for trainer in trainers], [trainer.inputs for trainer in trainers], until
    )
    for step, states, losses in chunks:
        before, ticked = ticked, time.perf_counter()
        for index, trainer in enumerate(trainers):
            trainer.note(
                step, {name: float(loss[index]) for name, loss in losses.items()}, (ticked - before) / len(trainers)
            )
        sound = [trainer for trainer in trainers if not trainer.failure]
        if not sound:
            return
        # The last checkpoint spares the training if the process dies while it fills a table.
        due = step == learner.steps or sound[0].folder.checkpoint_due
        if due or step == until or any(trainer.stage.score_steps for trainer in trainers):
            for trainer, padded in zip(trainers, loop.unstack(states), strict=True):
                trainer.score(state := loop.crop(padded, trainer.state))
                trainer.state = state
            ticked = time.perf_counter()  # scoring is no part of the training time
        if due:
            for trainer in sound:
                trainer.folder.checkpoint(jax.tree.leaves(trainer.state), step / learner.steps, trainer.header)
        progress(step / learner.steps)
