"""One imitation run: rounds of collecting and updating. It depends on the seed and the round alone, and so resumes."""

import time
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np

from stylebench.code.fingerprint import is_of_users_code
from stylebench.code.seeding import seeded
from stylebench.criteria.criterion import percent
from stylebench.data.cards import has_arrived, has_failed
from stylebench.engine.cache import Folder
from stylebench.engine.stage import Stage
from stylebench.envs.environment import find_environment, find_features, make_env
from stylebench.envs.horizon import lost_steps
from stylebench.envs.layout import reads_infos
from stylebench.envs.rollout import make_batch, prompted_episodes, roll_out
from stylebench.errors import TrainingError
from stylebench.learning import loop
from stylebench.learning.learner import Inputs, Learner
from stylebench.methods.jax_mode import in_mode
from stylebench.methods.source import Scale
from stylebench.methods.state_only.demonstrations import Demonstrations
from stylebench.methods.state_only.dpo import Dpo
from stylebench.methods.state_only.imitator import Imitator, ImitatorCard, seen
from stylebench.methods.state_only.replay import Replay
from stylebench.methods.training import device_header
from stylebench.methods.trial import Trial
from stylebench.progress import Progress
from stylebench.results.run import ImitationRun
from stylebench.trajectory import Trajectory

CURVE_POINTS, CURVE_EPISODES = 20, 3


@dataclass(frozen=True, kw_only=True, eq=False)
class ImitationTrial(Trial):
    run: ImitationRun
    method: Any  # a `StateOnly`
    demonstrations: Demonstrations

    @property
    def trains_with_users_code(self) -> bool:
        return is_of_users_code(self.run.criterion_hash) or bool(self.demonstrations.environment_code)


def imitator_card(trial: ImitationTrial) -> ImitatorCard:
    width, name = trial.demonstrations.episodes[0].shape[1], trial.run.algorithm
    features = find_features(trial.demonstrations.spec.id, width) if trial.run.settings["features"] else None
    fields = {"settings": trial.run.settings, "observation_size": width, "features": features and features.name}
    return ImitatorCard.model_validate({"algorithm": name, "task": trial.run.task, **fields})


@dataclass(frozen=True, kw_only=True, eq=False)
class Imitation(Stage):
    """It leaves the imitator, its scores, and the states of its test episodes."""

    trial: ImitationTrial

    def run(self, folder: Folder, progress: Progress) -> None:
        with in_mode(self.trial.run.jax_mode):
            self._train(folder, progress)

    def _train(self, folder: Folder, progress: Progress) -> None:
        trainer = Trainer(self.trial)
        if saved := folder.resume():
            trainer.restore(*saved)
        while trainer.round < trainer.settings.rounds:
            trainer.advance()
            progress(done := trainer.round / trainer.settings.rounds)
            if folder.checkpoint_due:
                folder.checkpoint(jax.tree.leaves(trainer.checkpointed), done, trainer.header())
        folder.finish(*trainer.result())


class Trainer:
    def __init__(self, trial: ImitationTrial) -> None:
        self.trial, self.spec = trial, trial.demonstrations.spec
        self.settings = SimpleNamespace(**trial.run.settings)
        self.learner, self.space = trial.method.make_learner(trial.run.settings), make_env(self.spec).action_space
        self.untrained, self.inputs = self._prepare()
        self.replay = Replay(self.settings.buffer_size, len(self.inputs["step_spread"]), *self.space.shape)
        self.state = loop.initial_state(self.learner, trial.run.seed, self.replay.transitions, self.inputs)
        self.round, self.started = 0, time.perf_counter()
        self.curve: list[dict[str, Any]] = []

    def _prepare(self) -> tuple[Imitator, Inputs]:
        settings, card, space = self.settings, imitator_card(self.trial), self.space
        episodes = [seen(states, card.features) for states in self.trial.demonstrations.episodes]
        scale = Scale.of(np.concatenate(episodes), standardise=True)
        step_spread = Scale.of(np.concatenate([np.diff(scale(each), axis=0) for each in episodes]), True).std
        ahead = np.concatenate([np.arange(len(each))[::-1] for each in episodes])
        inputs = {"demonstrated": scale(np.concatenate(episodes)), "step_spread": step_spread}
        inputs["starts"] = np.flatnonzero(ahead >= settings.multi_step).astype(np.int32)
        action_scale = Scale((space.high + space.low) / 2, (space.high - space.low) / 2)
        return Imitator(card, self.learner, {}, scale, action_scale, step_spread), inputs

    @property
    def imitator(self) -> Imitator:
        return replace(self.untrained, params=jax.device_put(self.state.learned.params))

    @property
    def _needs_infos(self) -> bool:
        card = self.trial.demonstrations.card
        return card is not None and card.needs_infos(self.spec)

    def advance(self) -> None:
        self._collect()
        if not self.round and isinstance(self.learner, Dpo) and self.settings.pretraining_updates:
            initial, updates = self.state, self.settings.pretraining_updates
            self._update(replace(self.learner, pretraining=True, steps=updates), updates)
            self.state = initial._replace(learned=initial.learned._replace(params=self.state.learned.params))
        losses = self._update(self.learner, self.settings.round_updates)
        self.round += 1
        if not (self.settings.rounds - self.round) % -(-self.settings.rounds // CURVE_POINTS):
            scores = self._scores(self._test(CURVE_EPISODES))
            self.curve.append({"steps": self.replay.added, "losses": losses, **scores})

    def _collect(self) -> None:
        """The first round acts at random. The rewards are never read."""
        settings, imitator = self.settings, self.imitator
        rng = np.random.default_rng([self.trial.run.seed, self.round])

        def explore(observations: np.ndarray, t: int) -> np.ndarray:
            shape = len(observations), *self.space.shape
            if not self.round:
                return imitator.in_env_units(rng.uniform(-1, 1, shape))
            actions = imitator.unit_actions(observations, rng.integers(2**32, size=2, dtype=np.uint32))
            return imitator.in_env_units(actions + settings.action_noise * rng.standard_normal(shape))

        with seeded(self.trial.run.seed, self.round):
            seeds = rng.integers(2**32, size=settings.round_episodes).tolist()
            spec = find_environment(self.spec).for_training(self.spec)
            batch = make_batch(spec, seeds, endless=not settings.terminate, infos=self._needs_infos)
            episodes = roll_out(batch, explore, settings.episode_steps)
        for episode in episodes:
            failed = has_failed(episode, self.trial.demonstrations.terminations)
            self.replay.add(imitator.states(episode.observations), imitator.action_scale(episode.actions), failed)

    def _update(self, learner: Learner, updates: int) -> dict[str, float]:
        data, states = jax.device_put(self.replay.transitions), loop.stack([self.state])
        inputs = loop.stack([self.inputs | {"filled": np.int32(self.replay.filled)}])
        for done in range(0, updates, loop.CHUNK_STEPS):
            states, metrics = loop.run_chunk(learner, min(loop.CHUNK_STEPS, updates - done), data, states, inputs)
        [self.state], losses = loop.unstack(states), {name: float(loss[0]) for name, loss in metrics.items()}
        if not np.isfinite(list(losses.values())).all():
            raise TrainingError(f"its loss was not finite in round {self.round + 1}. Try a lower learning_rate.")
        return losses

    def _test(self, episodes: int) -> list[Trajectory]:
        imitator = self.imitator
        criterion, seed = self.trial.demonstrations.criterion, self.trial.run.seed
        infos = self._needs_infos or (criterion is not None and reads_infos(criterion, self.spec))
        return prompted_episodes(lambda states, _: imitator(states), self.spec, [0], seed, episodes, infos=infos)[0]

    def _scores(self, episodes: list[Trajectory]) -> dict[str, Any]:
        demos = self.trial.demonstrations
        aligned = [demos.criterion(episode) == demos.label for episode in episodes] if demos.criterion else []
        if demos.card:
            for episode in episodes:
                demos.card.check_end(episode)
        lost = [lost_steps(episode, self.spec) * has_failed(episode, demos.terminations) for episode in episodes]
        return {
            "returns": [round(episode.total_reward, 4) for episode in episodes],
            "alignments": list(map(percent, aligned, lost)),
            "arrived": [has_arrived(episode, demos.terminations) for episode in episodes] if demos.has_goal else [],
            "prediction_gap": self.imitator.prediction_gap(episodes),
        }

    @property
    def checkpointed(self) -> Any:
        return self.state, self.replay.stored, self.replay.failed

    def header(self) -> dict[str, Any]:
        header: dict[str, Any] = {"round": self.round, "added": self.replay.added, "curve": self.curve}
        header["losses"] = [{"step": point["steps"], **point["losses"]} for point in self.curve]
        header["scores"] = [{"step": point["steps"], "return": np.mean(point["returns"])} for point in self.curve]
        return header | {"seconds": time.perf_counter() - self.started} | device_header()

    def restore(self, arrays: list[np.ndarray], header: dict[str, Any]) -> None:
        structure = jax.tree.structure(self.checkpointed)
        self.state, self.replay.stored, self.replay.failed = jax.tree.unflatten(structure, arrays)
        self.round, self.curve, self.replay.added = header["round"], header["curve"], header["added"]
        self.started -= header["seconds"]

    def result(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        episodes = self._test(self.settings.episodes)
        states = {f"episodes/{index}": each.observations.astype(np.float32) for index, each in enumerate(episodes)}
        scores = self._scores(episodes) | {"curve": self.curve}
        return self.imitator.arrays() | states, self.header() | {"outcome": scores}
