"""What each of scmb's stages gives its learner."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import jax
import numpy as np
from flax.traverse_util import unflatten_dict

from stylebench.criteria.criterion import Criterion
from stylebench.data.dataset import Dataset, labels_of
from stylebench.envs.environment import find_features
from stylebench.learning import loop
from stylebench.learning.learner import Inputs, Params
from stylebench.methods.loading import Loaded
from stylebench.methods.model_based import review
from stylebench.methods.training import Training

DRAWN_ROWS = 16384  # a fixed count, so that runs on different datasets can share a batch
LAUNCH_STEPS = 20
PAIR_SHARE = 0.15  # of the prompts, which ask for labels of two criteria
RARE = 1e-3  # a pair of labels with a smaller share of the data is never practised


@dataclass(frozen=True, kw_only=True, eq=False)
class DynamicsStage(Training):
    def inputs(self, data: Loaded) -> Inputs:
        rows = jax.device_get(data.transitions)
        outcomes = np.column_stack([rows.next_observations - rows.observations, rows.rewards]).astype(np.float64)
        resets = reset_rows(data.dataset)
        early = resets + np.arange(len(resets)) // 7 % LAUNCH_STEPS % (data.steps_left[resets] + 1)
        units = {"centre": outcomes.mean(0), "spread": outcomes.std(0) + 1e-6}
        return {name: row.astype(np.float32) for name, row in units.items()} | {"early": early.astype(np.int32)}


@dataclass(frozen=True, kw_only=True, eq=False)
class CloningStage(Training):
    criteria: tuple[Criterion, ...]

    def inputs(self, data: Loaded) -> Inputs:
        owners = np.repeat(np.arange(len(self.criteria)), [len(criterion.labels) for criterion in self.criteria])
        singles = [owners == index for index in range(len(self.criteria))]
        subsets = singles * len(singles) * 2 + [first | second for first, second in combinations(singles, 2)]
        labels = np.stack([labels_of(data.dataset, criterion) for criterion in self.criteria], axis=1)
        return {"model": self._given("dynamics"), "labels": labels, "subsets": np.array(subsets, np.float32)}

    def result(self, exported: Params, data: Loaded) -> Params:
        return {"networks": exported}

    def _given(self, name: str) -> Params:
        return unflatten_dict(self.needs[name].folder.arrays(), sep="/")


@dataclass(frozen=True, kw_only=True, eq=False)
class ImaginationStage(CloningStage):
    task_weight: float
    revised_every = loop.CHUNK_STEPS

    def inputs(self, data: Loaded) -> Inputs:
        inputs, start, rows = super().inputs(data), self._given("start"), jax.device_get(data.transitions)
        sizes = sum(self.learner.networks.counts), len(self.criteria), len(start["networks"]["classifier"]["layer0"]["kernel"])
        blank = review.blank_review(*sizes, self.task_weight)
        return inputs | self._prompts(inputs["labels"]) | {
            "start": start["networks"],
            "review": blank | start.get("review", {}) | {"task_weights": blank["task_weights"]},
            "resets": reset_rows(data.dataset),
            "state_range": np.quantile(rows.observations, [0.001, 0.999], axis=0).astype(np.float32),
            "action_range": np.stack([rows.actions.min(0), rows.actions.max(0)]),
            "reward_range": np.float32(np.quantile(rows.rewards, [0.001, 0.999]) + [0, 1e-6]),
        }

    def revise(self, state: loop.State, data: Loaded, inputs: Inputs) -> loop.State:
        learned, counts = state.learned, self.learner.networks.counts
        rng, found = np.random.default_rng([*state.key, state.step]), dict(learned.review)
        asked = np.repeat(np.arange(sum(counts)), review.EPISODES)
        starts = np.asarray(data.transitions.observations[rng.choice(inputs["resets"], len(asked))])
        key, prompts = rng.integers(2**32, size=2, dtype=np.uint32), np.eye(sum(counts), dtype=np.float32)[asked]
        needed = {name: inputs[name] for name in ("model", "action_range")}
        steps, views, log_chances = jax.device_get(review.imagine(self.learner, learned.params, starts, prompts, key, needed))
        if self.learner.asks_criterion:
            features = self.source.features and find_features(self.cell.card.environment, self.source.observation_size)
            labels = review.true_labels(steps, self.criteria, data, features.inverse if features else np.asarray)
            slots = rng.permutation(review.KEPT)[: review.KEPT // 4 if found["views"].any() else None]
            times, episodes = (rng.integers(size, size=len(slots)) for size in labels.shape[:2])
            for name, rows in {"views": views, "labels": labels}.items():
                found[name] = found[name].copy()
                found[name][slots] = rows[times, episodes]
        else:
            labels = np.stack([part.argmax(-1) for part in np.split(log_chances, np.cumsum(counts)[:-1], -1)], -1)
        aligned = (labels + np.cumsum([0, *counts[:-1]]) == asked[:, None]).any(-1)
        found["alignments"] = aligned[:, ::2].mean(0).reshape(sum(counts), -1).mean(1).astype(np.float32)
        return state._replace(learned=learned._replace(review=found))

    def result(self, exported: Params, data: Loaded) -> Params:
        """With the policy as `Policy` takes it: its output layer takes in the scale of the actions."""
        layers, (centre, spread) = exported["networks"]["policy"], data.actions
        output = {"kernel": layers["output"]["kernel"] * spread, "bias": layers["output"]["bias"] * spread + centre}
        return exported | {"policy": layers | {"output": output} | data.states._asdict()}

    def _prompts(self, labels: np.ndarray) -> Inputs:
        """Every label and every pair of labels. Each criterion has the same odds, as it has in a dataset's score."""
        counts = self.learner.networks.counts
        firsts, codes = np.cumsum([0, *counts]), np.eye(sum(counts), dtype=np.float32)
        wanted = [
            np.isin(np.arange(count), criterion.prompts) & (np.bincount(column, minlength=count) > 0)
            for criterion, count, column in zip(self.criteria, counts, labels.T, strict=True)
        ]
        prompts: list[Any] = list(codes)
        singles, pairs = np.concatenate([each / max(each.sum(), 1) for each in wanted]), []
        for i, j in combinations(range(len(counts)), 2):
            joint = np.bincount(labels[:, i].astype(int) * counts[j] + labels[:, j], minlength=counts[i] * counts[j])
            for (a, b), count in np.ndenumerate(joint.reshape(counts[i], counts[j])):
                prompts.append(codes[firsts[i] + a] + codes[firsts[j] + b])
                pairs.append(wanted[i][a] and wanted[j][b] and count >= RARE * len(labels))
        odds = np.concatenate([(1 - PAIR_SHARE) * singles / singles.sum(), PAIR_SHARE * np.array(pairs) / max(sum(pairs), 1)])
        return {"prompts": np.array(prompts), "odds": (odds / odds.sum()).astype(np.float32)}


def reset_rows(dataset: Dataset) -> np.ndarray:
    """The first rows of episodes, over and over. One that only carries on where another ended is no reset."""
    firsts, lasts = dataset.episode_bounds[:-1], dataset.episode_bounds[1:] - 1
    ends = {row.tobytes() for row in dataset.next_observations[lasts]}
    fresh = [row for row in firsts if dataset.observations[row].tobytes() not in ends] or list(firsts)
    return np.resize(np.array(fresh, np.int32), DRAWN_ROWS)
