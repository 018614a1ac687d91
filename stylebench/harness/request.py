"""From what a user asked for to table cells. Every name is checked before anything is generated."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from stylebench.criteria.criterion import Criterion, definition_hash
from stylebench.data import store
from stylebench.data.cards import DatasetCard, is_custom, parts_of, shipped_cards
from stylebench.data.dataset import Dataset, labels_of
from stylebench.data.registry import find_card
from stylebench.envs.rollout import make_env
from stylebench.errors import StylebenchError, unknown
from stylebench.generation.generate import find_recipe, load_dataset
from stylebench.harness.algorithm import Column
from stylebench.harness.plan import Cell
from stylebench.harness.settings import resolve
from stylebench.harness.source import Source

CriterionLike = str | Path | Criterion
Pairs = list[tuple[DatasetCard, list[Criterion]]]


def find_pairs(datasets: Sequence[str], criteria: Sequence[CriterionLike]) -> Pairs:
    """Without datasets, each criterion runs on the shipped ones that have it."""
    cards = list({card.name: card for card in map(find_card, datasets or shipped_cards())}.values())
    if not datasets:
        known = list(dict.fromkeys(name for card in cards for name in card.by_name))
        for wanted in (part for each in criteria for part in parts_of(each)):
            if is_custom(wanted):
                raise StylebenchError("a criterion of your own needs a --dataset to label.")
            if wanted not in known:
                raise unknown("criterion", str(wanted), known)
    pairs = []
    for card in cards:
        fitting = [each for each in criteria if datasets or set(parts_of(each)) <= set(card.by_name)]
        found = [card.criterion(wanted) for wanted in fitting]
        if chosen := _distinct(found, card) if criteria else list(card.criteria):
            pairs.append((card, chosen))
    if not pairs:
        raise StylebenchError(f"no dataset has all of {criteria[0]}. `stylebench list` names each one's criteria.")
    return pairs


def _distinct(criteria: list[Criterion], card: DatasetCard) -> list[Criterion]:
    """Records know a criterion by its name, so two different ones cannot share it."""
    by_name = card.by_name
    for criterion in criteria:
        other = by_name.setdefault(criterion.name, criterion)
        if (definition_hash(other), other.prompts) != (definition_hash(criterion), criterion.prompts):
            raise StylebenchError(f"{card.name} has another criterion named {criterion.name!r}. Rename yours.")
    return list({criterion.name: criterion for criterion in criteria}.values())


def cells_of(
    pairs: Pairs, columns: list[Column], seeds: range, preset: str, overrides: dict[str, Any], salt: str, generate: bool
) -> Iterator[Cell]:
    settings = {
        (card.name, column.name): resolve(preset, card.scopes, column.algorithm.settings, overrides)
        for card, _ in pairs
        for column in columns
    }
    for column in columns:
        if not any(column.covers(card, criterion) for card, criteria in pairs for criterion in criteria):
            raise StylebenchError(f"{column.name} covers none of these criteria. `stylebench list` says what it is.")
    for card, criteria in pairs:
        covered = [criterion for criterion in criteria if any(column.covers(card, criterion) for column in columns)]
        if not covered:
            continue
        dataset = load_dataset(card.name) if generate or store.exists(card.name) else None
        source = Source.of(dataset) if dataset else _planned_source(card)
        for criterion in covered:
            criterion_hash, unseen = definition_hash(criterion), unseen_prompts(dataset, criterion) if dataset else []
            for seed, column in product(seeds, (column for column in columns if column.covers(card, criterion))):
                chosen = settings[card.name, column.name].for_criterion(criterion)
                yield Cell(
                    card=card,
                    source=replace(source, standardise=chosen.standardise, features=chosen.features),
                    criterion=criterion,
                    criterion_hash=criterion_hash,
                    unseen=unseen,
                    column=column,
                    seed=seed,
                    preset=preset,
                    overrides=overrides,
                    settings=chosen,
                    salt=salt,
                )


def unseen_prompts(dataset: Dataset, criterion: Criterion) -> list[int]:
    """The combinations that no step has. A single criterion's prompts must all occur."""
    for part in criterion._parts:
        unseen_prompts(dataset, part)
    counts = np.bincount(labels_of(dataset, criterion), minlength=len(criterion.labels))
    unseen = [label for label in criterion.prompts if not counts[label]]
    if unseen == criterion.prompts or (unseen and not criterion._parts):
        names = " or ".join(repr(criterion.labels[label]) for label in unseen)
        raise StylebenchError(
            f"no step of {dataset.name} has the {criterion.name} label {names}, so no policy "
            "can learn it. Use more data, change the bins, or leave it out of `promptable`."
        )
    return unseen


def _planned_source(card: DatasetCard) -> Source:
    env, recipe = make_env(gym.spec(card.environment)), find_recipe(card.name, None, None)[1]
    sizes = gym.spaces.flatdim(env.observation_space), gym.spaces.flatdim(env.action_space)
    return Source(card.name, "not generated", recipe.episodes * recipe.steps, *sizes)
