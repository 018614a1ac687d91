"""A trained policy, which runs on numpy alone, and the file that holds it."""

import copy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from stylebench.code.imports import import_object
from stylebench.criteria.combination import factors
from stylebench.criteria.criterion import Criterion, definition_hash, label_index
from stylebench.envs.environment import features_named, find_features, make_env
from stylebench.envs.nested import flattened, nested_space, space_as_json, space_from_json
from stylebench.envs.rollout import actions_of
from stylebench.errors import StylebenchError
from stylebench.learning.relabelling import label_codes
from stylebench.methods.ranges import Signal, asked_prompt
from stylebench.schema import Strict, check_header, parse
from stylebench.tensors import load_tensors, save_tensors

if TYPE_CHECKING:
    from stylebench.methods.trial import OfflineTrial

FORMAT, VERSION = "stylebench-policy", 3

Prompt = int | str | Sequence[int | str] | np.ndarray | Mapping[str, Any]


class PolicyCard(Strict):
    format: Literal["stylebench-policy"] = "stylebench-policy"
    version: Literal[1, 2, 3] = 3  # 1 has no `kind`, and 2 no `meaning_hash`, `observation_space` or `signals`
    algorithm: str
    dataset: str
    criterion: str
    meaning_hash: str | None = None  # of its criterion
    seed: int
    env_spec: str  # Gymnasium's JSON
    plane: tuple[int, int] | None
    labels: tuple[str, ...]
    prompts: list[int]
    features: str | None = None  # what the network sees in place of an observation
    observation_space: str | None = None  # as JSON, where the environment's own is a Dict or a Tuple
    signals: tuple[Signal, ...] = ()  # of a policy whose prompts are ranges of these
    # The folder under methods/ whose policy.py runs it, unless it is one plain network.
    kind: Annotated[str, Field(pattern="^[a-z_]+$")] | None = None


class Policy:
    """`policy(observation, "slow")` is an action. It takes a batch too, with one label or one for each row."""

    def __init__(self, arrays: dict[str, np.ndarray], card: PolicyCard) -> None:
        self._arrays, self.card = arrays, card
        self._features = features_named(card.features) if card.features else None
        self._nested = space_from_json(card.observation_space) if card.observation_space else None
        self.dataset: str = card.dataset
        self.criterion: str = card.criterion
        self.prompts: list[str] = [card.labels[index] for index in card.prompts]
        layers = [*(f"layer{i}" for i in range(len(arrays)) if f"layer{i}/kernel" in arrays), "output"]
        self._layers = [(arrays[f"{layer}/kernel"], arrays[f"{layer}/bias"]) for layer in layers]
        self.reseed(card.seed)
        self.reset()

    def __repr__(self) -> str:
        return f"<Policy {self.card.algorithm} for {self.criterion} on {self.dataset}: {', '.join(self.prompts)}>"

    def __call__(self, observations: Any, labels: Prompt) -> np.ndarray:
        if self._nested is not None:
            observations = flattened(self._nested, observations)
        observations = np.asarray(observations, np.float32)
        if observations.ndim not in (1, 2) or observations.shape[-1] != self.observation_size:
            raise StylebenchError(f"observations must have {self.observation_size} columns, not {observations.shape}.")
        if isinstance(labels, Mapping):
            asked = copy.copy(self)  # far quicker than a new policy, and this runs at every step
            asked._arrays = self._arrays | {"embeddings": self._range_prompt(labels)[None]}  # noqa: SLF001
            return asked.forward(observations, np.zeros(observations.shape[:-1], int))
        return self.forward(observations, self._indices(labels, observations.shape[:-1]))

    @property
    def observation_size(self) -> int:
        return self._features.observation_size if self._features else len(self._arrays["centre"])

    @property
    def embeddings(self) -> np.ndarray:
        """What its network is given for each label."""
        return self._arrays["embeddings"]

    def forward(self, observations: Any, labels: Any) -> Any:
        """From flat observations and the indices of their labels. `export` traces it, so it checks nothing."""
        arrays = self._arrays
        x = self._features.function(observations) if self._features else observations
        outputs = self._act((x - arrays["centre"]) / arrays["spread"], labels)
        if "action_choices" in arrays:
            return np.argmax(outputs, axis=-1) + arrays["action_choices"][0]
        return self._clipped(outputs)

    def reset(self) -> None:
        """Call it before each episode. A policy that keeps a history forgets it."""

    def reseed(self, seed: int) -> None:
        """A policy that samples draws from this seed, which at first is that of its training."""
        self._rng = np.random.default_rng([seed, 2])

    def save(self, path: str | Path) -> None:
        save_tensors(Path(path), self._arrays, self.card.model_dump(mode="json") | {"version": VERSION})

    def with_arrays(self, convert: Callable[[np.ndarray], Any]) -> "Policy":
        return type(self)({name: convert(array) for name, array in self._arrays.items()}, self.card)

    def reprompted(self, criterion: Criterion, embeddings: np.ndarray) -> "Policy":
        """The same network for another criterion, with a row of `embeddings` for each of its labels."""
        named = {"criterion": criterion.name, "labels": criterion.labels, "prompts": criterion.prompts}
        named["meaning_hash"] = definition_hash(criterion, with_file=False)
        return Policy(self._arrays | {"embeddings": embeddings}, self.card.model_copy(update=named))

    def with_ranges(self, named: Mapping[str, Mapping[str, Any]]) -> "Policy":
        """The same network, whose labels are these names, each of which stands for its ranges."""
        embeddings = np.stack([self._range_prompt(ranges) for ranges in named.values()])
        card = {"criterion": "ranges", "meaning_hash": None, "labels": tuple(named), "prompts": list(range(len(named)))}
        return Policy(self._arrays | {"embeddings": embeddings}, self.card.model_copy(update=card))

    def _range_prompt(self, ranges: Mapping[str, Any]) -> np.ndarray:
        if not self.card.signals:
            raise StylebenchError(f"{self.card.algorithm} takes no ranges, but the labels {', '.join(self.prompts)}.")
        return asked_prompt(self.card.signals, ranges)

    def _act(self, states: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """From scaled states (..., D) and the indices of their labels (...)."""
        return self._network(states, labels)

    def _network(self, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
        if "embeddings" in self._arrays:
            x = np.concatenate([x, self._arrays["embeddings"][labels]], axis=-1)
        for kernel, bias in self._layers[:-1]:
            x = np.maximum(x @ kernel + bias, 0)
        kernel, bias = self._layers[-1]
        return x @ kernel + bias

    def _clipped(self, actions: np.ndarray) -> np.ndarray:
        return np.clip(actions, self._arrays["action_low"], self._arrays["action_high"])

    def _noise(self, labels: np.ndarray) -> np.ndarray:
        """Standard normal, in the shape of the actions."""
        return self._rng.standard_normal((*labels.shape, len(self._arrays["action_low"])), np.float32)

    def _indices(self, labels: Prompt, shape: tuple[int, ...]) -> np.ndarray:
        given = np.asarray(labels, object)
        if given.shape not in ((), shape):
            raise StylebenchError(f"give one label, or one for each observation; not {given.size}.")
        index = {label: label_index(label, self.card.labels, self.card.prompts) for label in set(given.flat)}
        return np.broadcast_to(np.reshape([index[label] for label in given.flat], given.shape), shape)


def make_policy(
    trial: "OfflineTrial", arrays: dict[str, np.ndarray], kind: str | None = None, signals: tuple[Signal, ...] = ()
) -> Policy:
    """From a network's layers and the scale of its inputs."""
    criterion = trial.task.criterion
    if "embeddings" in arrays and criterion.parts and not signals:
        arrays = arrays | {"embeddings": label_codes(factors(criterion)) @ arrays["embeddings"]}
    card = policy_card(trial, kind).model_copy(update={"signals": signals})
    return _of_its_kind(arrays | actions_of(trial.task.source.spec).stored(), card)


def policy_card(trial: "OfflineTrial", kind: str | None = None) -> PolicyCard:
    task = trial.task
    features = find_features(task.card.environment, task.source.observation_size)
    nested = nested_space(make_env(task.source.spec)) if task.card.observation_keys else None
    return PolicyCard(
        observation_space=None if nested is None else space_as_json(nested),
        kind=kind,
        algorithm=trial.run.algorithm,
        dataset=task.card.name,
        criterion=task.criterion.name,
        meaning_hash=task.meaning_hash,
        seed=trial.run.seed,
        env_spec=task.source.env_spec,
        plane=task.card.plane,
        labels=task.criterion.labels,
        prompts=task.criterion.prompts,
        features=features.name if features and trial.run.settings.get("features") else None,
    )


def read_policy(path: Path) -> Policy:
    arrays, header = load_tensors(path)
    check_header(header, FORMAT, VERSION, path, "`evaluate` saves them under results/policies/.")
    try:
        return _of_its_kind(arrays, parse(PolicyCard, header, path))
    except (KeyError, IndexError) as error:
        raise StylebenchError(f"{path} is damaged: it lacks {error}.") from None


def _of_its_kind(arrays: dict[str, np.ndarray], card: PolicyCard) -> Policy:
    return (import_object(f"stylebench.methods.{card.kind}.policy:policy_class") if card.kind else Policy)(arrays, card)
