"""Datasets with their criteria. Every name is checked before anything is generated."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import gymnasium as gym
import numpy as np

from stylebench.criteria.criterion import Criterion, definition_hash
from stylebench.data import store
from stylebench.data.arrays import content_hash
from stylebench.data.cards import PAPER_DATASETS, CriterionLike, DatasetCard, is_custom, parts_of
from stylebench.data.dataset import Dataset, labels_of
from stylebench.data.registry import find_card
from stylebench.errors import StylebenchError, unknown
from stylebench.generation.generate import load_dataset
from stylebench.generation.planned import plan_dataset
from stylebench.methods.method import OfflineCell
from stylebench.methods.source import Source
from stylebench.progress import notice
from stylebench.protocols.episodes import Unsupported
from stylebench.protocols.protocol import HOLD, ROBUSTNESS, Protocol, protocol_hash, shipped_protocols
from stylebench.results.entries import Entry, offline_entry

Pairs = list[tuple[DatasetCard, list[Criterion]]]


def find_pairs(datasets: Sequence[str], criteria: Sequence[CriterionLike]) -> Pairs:
    """Without datasets, each criterion runs on those of the paper's that have it."""
    cards = list({card.name: card for card in map(find_card, datasets or PAPER_DATASETS)}.values())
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
        if other != criterion and _definition(other) != _definition(criterion):
            raise StylebenchError(f"{card.name} has another criterion named {criterion.name!r}. Rename yours.")
    return list({criterion.name: criterion for criterion in criteria}.values())


def _definition(criterion: Criterion) -> Any:
    return definition_hash(criterion), criterion.prompts


def describe_pairs(card: DatasetCard, criteria: list[Criterion], generate: bool = True) -> list[dict[str, Any]]:
    """For each criterion, what an `OfflineCell` holds on it and on the data."""
    dataset = load_dataset(card.name) if generate or store.exists(card.name) else None
    source, pairs = Source.of(dataset) if dataset else _planned_source(card), []
    for criterion in criteria:
        definition = definition_hash(criterion)
        labels = labels_of(dataset, criterion) if dataset else np.zeros(0, np.int8)
        pairs.append(
            {"card": card, "source": source, "criterion": criterion, "criterion_hash": definition, "labels": labels}
            | {"labels_hash": content_hash({"labels": labels}) if dataset else definition}
            | {"unseen": _unseen(dataset, criterion, labels) if dataset else []}
        )
    return pairs


def with_protocols(cells: list[OfflineCell], protocols: list[tuple[Protocol, bool]]) -> Iterator[Entry]:
    """For the cells of one pair. Trying a protocol's function here shows its faults before any training."""
    first, usable = cells[0], []
    for protocol, named in protocols:
        if not (obstacle := _obstacle(protocol, first)):
            usable.append((protocol, protocol_hash(protocol, first.card.scopes)))
        elif named:
            raise StylebenchError(f"the protocol {protocol.name} cannot run on {first.card.name}: {obstacle}.")
        else:
            notice(f"Skipping the protocol {protocol.name} on {first.card.name}, {first.criterion.name}: {obstacle}.")
    ours = shipped_protocols() if any(protocol.name != HOLD for protocol, _ in usable) else {}
    robustness = [name for name in ROBUSTNESS if name in ours and not _obstacle(ours[name], first)]
    for cell, (protocol, definition) in product(cells, usable):
        yield offline_entry(cell, protocol, definition, () if protocol.name == HOLD else robustness)


def _obstacle(protocol: Protocol, cell: OfflineCell) -> str | None:
    try:
        protocol.episodes(cell)
    except Unsupported as reason:
        return str(reason)
    return None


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
    return Source(card.name, f"{card.name}, not generated", spec, *sizes, steps_hash=planned.steps_hash)
