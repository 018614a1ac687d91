"""Tasks: datasets with their criteria. Every name is checked before anything is generated."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from stylebench.criteria.criterion import Criterion, definition_hash
from stylebench.data import store
from stylebench.data.arrays import content_hash
from stylebench.data.cards import CriterionLike, DatasetCard, is_custom, parts_of
from stylebench.data.dataset import Dataset, labels_of
from stylebench.data.registry import find_card, pinned_hashes
from stylebench.data.suites import Suite
from stylebench.errors import StylebenchError, unknown
from stylebench.generation.generate import load_dataset
from stylebench.generation.planned import plan_dataset
from stylebench.methods.source import Source
from stylebench.methods.trial import TaskData

Tasks = list[tuple[DatasetCard, list[Criterion]]]


def find_tasks(datasets: Sequence[str], criteria: Sequence[CriterionLike]) -> Tasks:
    """Every criterion on every dataset. Without criteria, each dataset has those on its card."""
    cards = {card.name: card for card in map(find_card, datasets)}
    return [
        (card, _distinct(list(map(card.criterion, criteria)), card) or list(card.criteria)) for card in cards.values()
    ]


def tasks_of(suite: Suite, criteria: Sequence[CriterionLike]) -> Tasks:
    """Each of these criteria, or else of the suite's own, on those of its datasets that have it."""
    cards, wanted = list(map(find_card, suite.datasets)), criteria or suite.criteria
    known = list(dict.fromkeys(name for card in cards for name in card.by_name))

    def fits(criterion: CriterionLike, card: DatasetCard) -> bool:
        return all(is_custom(part) or part in card.by_name for part in parts_of(criterion))

    for criterion in wanted:
        for part in parts_of(criterion):
            if not is_custom(part) and part not in known:
                raise unknown("criterion", str(part), known)
        if not any(fits(criterion, card) for card in cards):
            raise StylebenchError(f"no dataset has all of {criterion}. `stylebench list` names each one's criteria.")
    tasks = []
    for card in cards:
        fitting = [criterion for criterion in wanted if fits(criterion, card)]
        if fitting or not wanted:
            tasks += find_tasks([card.name], fitting)
    return tasks


def _distinct(criteria: list[Criterion], card: DatasetCard) -> list[Criterion]:
    """Records know a criterion by its name, so two different ones cannot share it."""
    by_name = card.by_name
    for criterion in criteria:
        other = by_name.setdefault(criterion.name, criterion)
        if other != criterion and _definition(other) != _definition(criterion):
            raise StylebenchError(f"{card.name} has another criterion named {criterion.name!r}. Rename yours.")
    return list({criterion.name: criterion for criterion in criteria}.values())


def _definition(criterion: Criterion) -> Any:
    return definition_hash(criterion), criterion.prompts


def load_tasks(card: DatasetCard, criteria: list[Criterion], generate: bool = True) -> list[TaskData]:
    """Without `generate`, a dataset that is not there is described by its recipe."""
    dataset = load_dataset(card.name) if generate or store.exists(card.name) else None
    source = Source.of(dataset) if dataset else _planned_source(card)
    tasks = []
    for criterion in criteria:
        definition = definition_hash(criterion)
        labels = labels_of(dataset, criterion) if dataset else np.zeros(0, np.int8)
        labels_hash = content_hash({"labels": labels}) if dataset else definition
        unseen = _unseen(dataset, criterion, labels) if dataset else []
        meaning = definition_hash(criterion, with_file=False)
        tasks.append(TaskData(card, source, criterion, definition, meaning, labels, labels_hash, unseen))
    return tasks


def _unseen(dataset: Dataset, criterion: Criterion, labels: np.ndarray) -> list[int]:
    """The combinations that no step has. A single criterion's prompts must all occur."""
    for part in criterion.parts:
        _unseen(dataset, part, labels_of(dataset, part))
    counts = np.bincount(labels, minlength=len(criterion.labels))
    unseen = [label for label in criterion.prompts if not counts[label]]
    if unseen == criterion.prompts or (unseen and not criterion.parts):
        names = " or ".join(repr(criterion.labels[label]) for label in unseen)
        raise StylebenchError(
            f"no step of {dataset.name} has the {criterion.name} label {names}, so no policy "
            "can learn it. Use more data, change the bins, or leave it out of `promptable`."
        )
    return unseen


def _planned_source(card: DatasetCard) -> Source:
    planned, spec = plan_dataset(card.name), gym.spec(card.environment).to_json()
    sizes = planned.samples, planned.observation_size, planned.action_size
    return Source(
        card.name,
        pinned_hashes().get(card.name, f"{card.name}, not generated"),
        spec,
        *sizes,
        steps_hash=planned.steps_hash,
    )
