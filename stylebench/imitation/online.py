"""One imitation run: rounds of collecting and updating. It depends on the seed and the round alone, and so resumes."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from stylebench.envs.features import find_features
from stylebench.envs.rollout import make_batch, make_env, roll_out
from stylebench.errors import TrainingError
from stylebench.harness import cache
from stylebench.harness.scoring import percent, prompted_episodes
from stylebench.harness.source import Scale
from stylebench.harness.stages import Standalone
from stylebench.harness.training import CHECKPOINT_SECONDS, device_name
from stylebench.imitation.demonstrations import Demonstrations
from stylebench.imitation.dpo import Dpo
from stylebench.imitation.imitator import Imitator, ImitatorCard, seen
from stylebench.imitation.replay import Replay
from stylebench.imitation.settings import ImitationSettings
from stylebench.learning import loop
from stylebench.learning.learner import Inputs, Learner
from stylebench.tensors import load_tensors, save_tensors
from stylebench.trajectory import Trajectory

CURVE_POINTS, CURVE_EPISODES = 20, 3
PASSES = {"bco": 7, "gaifo": 20, "dpo": 32}  # through a network in one update, roughly; for the time estimate


@dataclass(frozen=True, kw_only=True, eq=False)
class Imitation(Standalone):
    """Its `kind` is the algorithm. It leaves the imitator, and the states of its test episodes."""

    demonstrations: Demonstrations
    settings: ImitationSettings

    @property
    def flops(self) -> float:
        settings = self.settings
        weights = sum(width**2 for width in settings.hidden)  # twice the real count, as small layers are slower
        return 2 * PASSES[self.kind] * weights * settings.batch_size * settings.rounds * settings.round_updates

    def run(self, progress: Callable[[float], None]) -> None:
        run, saved = Run(self), time.perf_counter()
        if cache.read_header(cache.checkpoint_path(self.key)):
            run.restore()
        while run.round < self.settings.rounds:
            run.advance()
            progress(run.round / self.settings.rounds)
            if time.perf_counter() - saved > CHECKPOINT_SECONDS:
                run.save()
                saved = time.perf_counter()
        run.finish()


class Run:
    def __init__(self, stage: Imitation) -> None:
        self.stage, self.settings, self.spec = stage, stage.settings, stage.demonstrations.spec
        self.method = self.settings.method(stage.kind)
        self.untrained, self.inputs = self._prepare()
        self.replay = Replay(self.settings.buffer_size, len(self.inputs["step_spread"]), stage.source.action_size)
        self.state = loop.initial_state(self.method, stage.seed, self.replay.transitions, self.inputs)
        self.round, self.started = 0, time.perf_counter()
        self.curve: list[dict[str, Any]] = []

    def _prepare(self) -> tuple[Imitator, Inputs]:
        settings, width = self.settings, self.stage.source.observation_size
        features = find_features(self.spec.id, width) if settings.features else None
        name: Any = self.stage.kind
        card = ImitatorCard(
            algorithm=name, settings=settings, observation_size=width, features=features and features.name
        )
        episodes = [seen(states, card.features) for states in self.stage.demonstrations.episodes]
        scale = Scale.of(np.concatenate(episodes), standardise=True)
        step_spread = Scale.of(np.concatenate([np.diff(scale(each), axis=0) for each in episodes]), True).spread
        ahead = np.concatenate([np.arange(len(each))[::-1] for each in episodes])
        inputs = {"demonstrated": scale(np.concatenate(episodes)), "step_spread": step_spread}
        inputs["starts"] = np.flatnonzero(ahead >= settings.multi_step).astype(np.int32)
        space: Any = make_env(self.spec).action_space
        action_scale = Scale((space.high + space.low) / 2, (space.high - space.low) / 2)
        return Imitator(card, self.method, {}, scale, action_scale, step_spread), inputs

    @property
    def imitator(self) -> Imitator:
        return replace(self.untrained, params=jax.device_put(self.state.params))

    def advance(self) -> None:
        self._collect()
        if not self.round and isinstance(self.method, Dpo) and self.settings.pretraining_updates:
            fresh, updates = self.state, self.settings.pretraining_updates
            self._update(replace(self.method, pretraining=True, steps=updates), updates)
            self.state = fresh._replace(params=self.state.params)
        losses = self._update(self.method, self.settings.round_updates)
        self.round += 1
        if not (self.settings.rounds - self.round) % -(-self.settings.rounds // CURVE_POINTS):
            scores = self._scores(self._test(CURVE_EPISODES))
            self.curve.append({"steps": self.round * self.settings.round_steps, "losses": losses, **scores})

    def _collect(self) -> None:
        """The first round acts at random. The rewards are never read."""
        settings, imitator = self.settings, self.imitator
        rng = np.random.default_rng([self.stage.seed, self.round])

        def explore(observations: np.ndarray, t: int) -> np.ndarray:
            shape = len(observations), self.stage.source.action_size
            if not self.round:
                return imitator.in_env_units(rng.uniform(-1, 1, shape))
            actions = imitator.unit_actions(observations, rng.integers(2**32, size=2, dtype=np.uint32))
            return imitator.in_env_units(actions + settings.action_noise * rng.standard_normal(shape))

        batch = make_batch(self.spec, rng.integers(2**32, size=settings.round_episodes).tolist(), endless=True)
        for episode in roll_out(batch, explore, settings.episode_steps):
            self.replay.add(imitator.states(episode.observations), imitator.action_scale(episode.actions))

    def _update(self, method: Learner, updates: int) -> dict[str, float]:
        data, states = jax.device_put(self.replay.transitions), loop.stack([self.state])
        inputs = loop.stack([self.inputs | {"filled": np.int32(self.replay.filled)}])
        for done in range(0, updates, loop.CHUNK_STEPS):
            states, metrics = loop.run_chunk(method, min(loop.CHUNK_STEPS, updates - done), data, states, inputs)
        [self.state], losses = loop.unstack(states), {name: float(loss[0]) for name, loss in metrics.items()}
        if not np.isfinite(list(losses.values())).all():
            raise TrainingError(f"its loss was not finite in round {self.round + 1}. Try a lower learning_rate.")
        return losses

    def _test(self, episodes: int) -> list[Trajectory]:
        imitator = self.imitator
        return prompted_episodes(lambda states, _: imitator(states), self.spec, [0], self.stage.seed, episodes)[0]

    def _scores(self, episodes: list[Trajectory]) -> dict[str, Any]:
        criterion, label = self.stage.demonstrations.criterion, self.stage.demonstrations.label
        return {
            "returns": [round(float(episode.rewards.sum(dtype=np.float64)), 4) for episode in episodes],
            "alignments": [percent(criterion(episode) == label) for episode in episodes] if criterion else [],
            "prediction_gap": self.imitator.prediction_gap(episodes),
        }

    def _header(self) -> dict[str, Any]:
        header = {"title": self.stage.title, "progress": self.round / self.settings.rounds, "curve": self.curve}
        return header | {"seconds": time.perf_counter() - self.started, "device": device_name()}

    def save(self) -> None:
        arrays = {str(index): leaf for index, leaf in enumerate(jax.tree.leaves((self.state, self.replay.stored)))}
        header = self._header() | {"round": self.round, "added": self.replay.added}
        save_tensors(cache.checkpoint_path(self.stage.key), arrays, header)

    def restore(self) -> None:
        arrays, header = load_tensors(cache.checkpoint_path(self.stage.key))
        structure = jax.tree.structure((self.state, self.replay.stored))
        self.state, self.replay.stored = jax.tree.unflatten(structure, [arrays[str(i)] for i in range(len(arrays))])
        self.round, self.curve, self.replay.added = header["round"], header["curve"], header["added"]
        self.started -= header["seconds"]

    def finish(self) -> None:
        episodes, imitator = self._test(self.settings.episodes), self.imitator
        states = {f"episodes/{index}": each.observations.astype(np.float32) for index, each in enumerate(episodes)}
        header = self._header() | {"scores": self._scores(episodes), "card": imitator.card.model_dump(mode="json")}
        save_tensors(cache.result_path(self.stage.key), imitator.arrays() | states, header)
        cache.checkpoint_path(self.stage.key).unlink(missing_ok=True)
