"""What each of scmb's stages gives its learner."""

from dataclasses import dataclass

import jax
import numpy as np
from flax.traverse_util import unflatten_dict

from stylebench.criteria.combination import part_codes
from stylebench.criteria.criterion import Criterion
from stylebench.data.dataset import Dataset, labels_of
from stylebench.engine.cache import Arrays
from stylebench.envs.environment import find_features
from stylebench.learning import loop
from stylebench.learning.learner import Inputs, Params
from stylebench.methods.loading import Loaded
from stylebench.methods.model_based import prompts, review
from stylebench.methods.model_based.dynamics import walls
from stylebench.methods.policy import Policy, make_policy
from stylebench.methods.training import Training
from stylebench.trajectory import Trajectory

DRAWN_ROWS = 16384  # a fixed count, so that runs on different datasets can share a batch
LAUNCH_STEPS = 20
RARE_CHANGES = 5e-4  # of the data, at each end. Impacts are rare, and yet ordinary.


@dataclass(frozen=True, kw_only=True, eq=False)
class DynamicsStage(Training):
    def inputs(self, data: Loaded) -> Inputs:
        rows = jax.device_get(data.transitions)
        outcomes = np.column_stack([rows.next_observations - rows.observations, rows.rewards]).astype(np.float64)
        resets = reset_rows(data.dataset)
        offsets = np.random.default_rng(0).integers(np.minimum(LAUNCH_STEPS, data.steps_left[resets] + 1))
        units = {"mean": outcomes.mean(0), "std": outcomes.std(0) + 1e-6}
        return {"early": np.int32(resets + offsets)} | {name: row.astype(np.float32) for name, row in units.items()}


@dataclass(frozen=True, kw_only=True, eq=False)
class CloningStage(Training):
    criteria: tuple[Criterion, ...]

    def inputs(self, data: Loaded) -> Inputs:
        return {"model": self._given("dynamics")} | self.judged(data)

    def judged(self, data: Loaded) -> Inputs:
        """What it learns of the style of the data's steps."""
        labels = np.stack([labels_of(data.dataset, criterion) for criterion in self.criteria], axis=1)
        return {"labels": labels, "subsets": prompts.subsets(self.criteria)}

    def result(self, exported: Params, data: Loaded) -> Params:
        return {"networks": exported}

    def _given(self, name: str) -> Params:
        return unflatten_dict(self.needs[name].folder.arrays(), sep="/")


@dataclass(frozen=True, kw_only=True, eq=False)
class ImaginationStage(CloningStage):
    reward_weight: float
    rare_share: float  # of the data, at each end of a column, which counts as outside its range
    revised_every = loop.CHUNK_STEPS

    def inputs(self, data: Loaded) -> Inputs:
        inputs, start, rows = super().inputs(data), self._given("start"), jax.device_get(data.transitions)
        inputs |= self.practice(data, inputs)
        known = [self.rare_share, 1 - self.rare_share]
        fell = self.trial.task.can_fall & rows.terminated.astype(bool)
        memories = self.learner.dynamics.recalled(inputs["model"], rows, np.arange(len(fell)))
        return inputs | {
            "model": inputs["model"] | {"walls": walls(rows.next_observations, fell)},
            "start": start["networks"],
            "review": start.get("review") or inputs["review"],
            "resets": reset_rows(data.dataset),
            "reward_weight": np.float32(self.reward_weight),
            "state_range": np.quantile(rows.observations, known, axis=0).astype(np.float32),
            "memory_range": np.quantile(memories, [RARE_CHANGES, 1 - RARE_CHANGES], axis=0).astype(np.float32),
            "action_range": np.stack([rows.actions.min(0), rows.actions.max(0)]),
            "reward_range": reward_range(rows.rewards, known),
        }

    def practice(self, data: Loaded, inputs: Inputs) -> Inputs:
        practised, odds = prompts.practised(self.criteria, inputs["labels"])
        return {"prompts": practised, "odds": odds, "review": review.blank(self.learner, data.transitions)}

    def revise(self, state: loop.State, data: Loaded, inputs: Inputs) -> loop.State:
        environment = self.trial.task.card.environment
        features = self.source.features and find_features(environment, self.source.observation_size)
        observations_of = features.inverse if features and features.inverse else np.asarray

        def judge(states: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> list[np.ndarray]:
            observations = observations_of(data.states.restore(states))
            earned = rewards / data.reward_scale + data.reward_shift
            episode = Trajectory(observations, data.actions.restore(actions), earned)
            return [criterion(episode) for criterion in self.criteria]

        rng = np.random.default_rng([*state.key, state.step])
        can_fall = self.trial.task.can_fall
        found = review.reviewed(self.learner, state.learned, data.transitions, inputs, judge, can_fall, rng)
        return state._replace(learned=state.learned._replace(review=found))

    def result(self, exported: Params, data: Loaded) -> Params:
        return exported


@dataclass(frozen=True, kw_only=True, eq=False)
class AscentStage(ImaginationStage):
    gives_policy = True

    def result(self, exported: Params, data: Loaded) -> Params:
        return exported | {"policy": data.in_own_units(exported["networks"]["policy"])}

    def policy(self, result: Arrays) -> Policy:
        embeddings = part_codes(self.criteria, self.trial.task.criterion)
        return make_policy(self.trial, self.layers(result) | {"embeddings": embeddings})

    def layers(self, result: Arrays) -> Arrays:
        return {name.removeprefix("policy/"): array for name, array in result.items() if name.startswith("policy/")}


def reward_range(rewards: np.ndarray, shares: list[float]) -> np.ndarray:
    """Where nearly every step earns the same, quantiles would magnify the model's errors."""
    low, high = np.quantile(rewards, shares)
    return np.array([low, high] if high > low else [low, low + (np.ptp(rewards) or np.inf)], np.float32)


def reset_rows(dataset: Dataset) -> np.ndarray:
    """The first rows of episodes, over and over. One that only carries on where another ended is no reset."""
    firsts, lasts = dataset.episode_bounds[:-1], dataset.episode_bounds[1:] - 1
    ends = {row.tobytes() for row in dataset.next_observations[lasts]}
    resets = [row for row in firsts if dataset.observations[row].tobytes() not in ends] or list(firsts)
    return np.resize(np.array(resets, np.int32), DRAWN_ROWS)
