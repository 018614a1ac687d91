"""From what a user asked for to table cells. Every name is checked before anything is generated."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from stylebench.criteria.criterion import Criterion, definition_hash
from stylebench.data import store
from stylebench.data.cards import DatasetCard, is_custom, shipped_cards
from stylebench.data.dataset import Dataset, labels_of, open_dataset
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
        for wanted in criteria:
            if is_custom(wanted):
                raise StylebenchError("a criterion of your own needs a --dataset to label.")
            if wanted not in known:
                raise unknown("criterion", str(wanted), known)
    pairs = []
    for card in cards:
        found = [card.criterion(wanted) for wanted in criteria if datasets or wanted in card.by_name]
        if chosen := _distinct(found, card) if criteria else list(card.criteria):
            pairs.append((card, chosen))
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
        (card.name, column.name): resolve(preset, card.environment, column.algorithm.settings, overrides)
        for card, _ in pairs
        for column in columns
    }
    for card, criteria in pairs:
        source = _source(card, criteria, generate)
        for criterion in criteria:
            criterion_hash = definition_hash(criterion)
            for seed in seeds:
                for column in columns:
                    chosen = settings[card.name, column.name].for_criterion(criterion)
                    yield Cell(
                        card=card,
                        source=replace(source, standardise=chosen.standardise),
                        criterion=criterion,
                        criterion_hash=criterion_hash,
                        column=column,
                        seed=seed,
                        preset=preset,
                        overrides=overrides,
                        settings=chosen,
                        salt=salt,
                    )


def check_prompts_occur(dataset: Dataset, criterion: Criterion) -> None:
    counts = np.bincount(labels_of(dataset, criterion), minlength=len(criterion.labels))
    if absent := [criterion.labels[label] for label in criterion.prompts if not counts[label]]:
        raise StylebenchError(
            f"no step of {dataset.name} has the {criterion.name} label {' or '.join(map(repr, absent))}, so no policy "
            "can learn it. Use more data, change the bins, or leave it out of `promptable`."
        )


def _source(card: DatasetCard, criteria: list[Criterion], generate: bool) -> Source:
    if not generate and not store.exists(card.name):
        env, recipe = make_env(gym.spec(card.environment)), find_recipe(card.name, None, None)[1]
        sizes = gym.spaces.flatdim(env.observation_space), gym.spaces.flatdim(env.action_space)
        return Source(card.name, "not generated", recipe.episodes * recipe.steps, *sizes)
    dataset = load_dataset(card.name) if generate else open_dataset(card.name)
    for criterion in criteria:
        check_prompts_occur(dataset, criterion)
    return Source.of(dataset)
