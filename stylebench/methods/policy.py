"""A trained policy, which runs on numpy alone, and the file that holds it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from stylebench.criteria.combination import factors
from stylebench.criteria.criterion import Criterion, label_index
from stylebench.envs.environment import features_named, find_features, make_env
from stylebench.errors import StylebenchError
from stylebench.learning.relabelling import label_codes
from stylebench.schema import Strict, check_header, parse
from stylebench.tensors import load_tensors, save_tensors

if TYPE_CHECKING:
    from stylebench.methods.method import OfflineCell

FORMAT, VERSION = "stylebench-policy", 1

Prompt = int | str | Sequence[int | str] | np.ndarray


class PolicyCard(Strict):
    format: Literal["stylebench-policy"] = "stylebench-policy"
    version: Literal[1] = 1
    algorithm: str
    dataset: str
    criterion: str
    seed: int
    env_spec: str  # Gymnasium's JSON
    plane: tuple[int, int] | None
    labels: tuple[str, ...]
    prompts: list[int]
    features: str | None = None  # what the network sees in place of an observation


class Policy:
    """`policy(observation, "slow")` is an action. It takes a batch too, with one label or one for each row."""

    def __init__(self, arrays: dict[str, np.ndarray], card: PolicyCard) -> None:
        self._arrays, self.card = arrays, card
        self._features = features_named(card.features) if card.features else None
        self.dataset: str = card.dataset
        self.criterion: str = card.criterion
        self.prompts: list[str] = [card.labels[index] for index in card.prompts]
        layers = [*(f"layer{i}" for i in range(len(arrays)) if f"layer{i}/kernel" in arrays), "output"]
        self._layers = [(arrays[f"{layer}/kernel"], arrays[f"{layer}/bias"]) for layer in layers]

    def __repr__(self) -> str:
        return f"<Policy {self.card.algorithm} for {self.criterion} on {self.dataset}: {', '.join(self.prompts)}>"

    def __call__(self, observations: np.ndarray, labels: Prompt) -> np.ndarray:
        arrays, observations = self._arrays, np.asarray(observations, np.float32)
        width = self._features.observation_size if self._features else len(arrays["centre"])
        if observations.ndim not in (1, 2) or observations.shape[-1] != width:
            raise StylebenchError(f"observations must have {width} columns, not {observations.shape}.")
        indices = self._indices(labels, observations.shape[:-1])
        x = self._features.function(observations) if self._features else observations
        x = (x - arrays["centre"]) / arrays["spread"]
        if "embeddings" in arrays:
            x = np.concatenate([x, arrays["embeddings"][indices]], axis=-1)
        for kernel, bias in self._layers[:-1]:
            x = np.maximum(x @ kernel + bias, 0)
        kernel, bias = self._layers[-1]
        return np.clip(x @ kernel + bias, arrays["action_low"], arrays["action_high"])

    def save(self, path: Path) -> None:
        save_tensors(path, self._arrays, self.card.model_dump(mode="json"))

    def reprompted(self, criterion: Criterion, embeddings: np.ndarray) -> "Policy":
        """The same network for another criterion, with a row of `embeddings` for each of its labels."""
        named = {"criterion": criterion.name, "labels": criterion.labels, "prompts": criterion.prompts}
        return Policy(self._arrays | {"embeddings": embeddings}, self.card.model_copy(update=named))

    def _indices(self, labels: Prompt, shape: tuple[int, ...]) -> np.ndarray:
        given = np.asarray(labels, object)
        if given.shape not in ((), shape):
            raise StylebenchError(f"give one label, or one for each observation; not {given.size}.")
        index = {label: label_index(label, self.card.labels, self.card.prompts) for label in set(given.flat)}
        return np.broadcast_to(np.reshape([index[label] for label in given.flat], given.shape), shape)


def make_policy(cell: "OfflineCell", arrays: dict[str, np.ndarray]) -> Policy:
    """From a network's layers and the scale of its inputs."""
    criterion = cell.criterion
    if "embeddings" in arrays and criterion.parts:
        arrays = arrays | {"embeddings": label_codes(factors(criterion)) @ arrays["embeddings"]}
    features = find_features(cell.card.environment, cell.source.observation_size)
    card = PolicyCard(
        algorithm=cell.column.name,
        dataset=cell.card.name,
        criterion=criterion.name,
        seed=cell.seed,
        env_spec=cell.source.env_spec,
        plane=cell.card.plane,
        labels=criterion.labels,
        prompts=criterion.prompts,
        features=features.name if features and cell.settings.get("features") else None,
    )
    space = make_env(cell.source.spec).action_space
    return Policy(arrays | {"action_low": space.low, "action_high": space.high}, card)


def read_policy(path: Path) -> Policy:
    arrays, header = load_tensors(path)
    check_header(header, FORMAT, VERSION, path, "`evaluate` saves them under results/policies/.")
    try:
        return Policy(arrays, parse(PolicyCard, header, path))
    except (KeyError, IndexError) as error:
        raise StylebenchError(f"{path} is damaged: it lacks {error}.") from None
