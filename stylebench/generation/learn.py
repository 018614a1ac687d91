"""`learn-criterion`: from marked clips to a card whose function is a small classifier."""

import json
import warnings
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec
from minari.storage.datasets_root_dir import get_dataset_path
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from stylebench.criteria.criterion import LEARNED, Criterion
from stylebench.criteria.learned import window_features
from stylebench.data import store
from stylebench.data.foreign.minari_dataset import ForeignDataset
from stylebench.data.names import shipped_variant, stored_name
from stylebench.errors import StylebenchError
from stylebench.files import check_writable, write_text
from stylebench.generation.clips import Clip, read_clips
from stylebench.generation.generate import load_dataset
from stylebench.schema import MAX_CARD_BYTES
from stylebench.trajectory import Trajectory

WINDOWS = 1, 9, 31  # steps
FOLDS = 5
MOST_STEPS = 4000  # that a fit sees


class Learned(NamedTuple):
    path: Path
    labels: list[str]
    confusion: np.ndarray  # of clips that were held out: by their own label, and then by that of most of their steps
    step_agreement: float  # in percent


class Steps(NamedTuple):
    """Of the clips."""

    features: dict[int, np.ndarray]  # by window
    labels: np.ndarray
    episodes: np.ndarray
    clips: np.ndarray

    def rows(self, index: np.ndarray) -> "Steps":
        features = {window: rows[index] for window, rows in self.features.items()}
        return Steps(features, self.labels[index], self.episodes[index], self.clips[index])


def learn_criterion(dataset: str, clips_file: Path, name: str, force: bool = False) -> Learned:
    """Writes NAME.toml. Each choice of a model is made without the episodes that then test it."""
    name = Criterion(name=name.removesuffix(".toml"), labels=["a", "b"], function=LEARNED).name
    path = Path(f"{name}.toml")
    if path.exists() and not force:
        raise StylebenchError(f"{path} exists already. Add --force to replace it, or choose another --name.")
    check_writable(path.parent)
    episodes, spec = _episodes_of(dataset)
    clips = read_clips(clips_file, list(map(len, episodes)))
    labels = sorted({clip.label for clip in clips})
    steps = _steps_of(clips, episodes, labels)
    guesses = np.zeros_like(steps.labels)
    with warnings.catch_warnings(), threadpool_limits(1):
        for category in (ConvergenceWarning, UserWarning, RuntimeWarning):  # such as on columns that are constant
            warnings.simplefilter("ignore", category)
        for fitted, held_out in _folds(steps, FOLDS):
            window, model = _best_fit(steps.rows(fitted))
            guesses[held_out] = model.predict(steps.features[window][held_out])
        window, model = _best_fit(steps)
    confusion = np.zeros((len(labels), len(labels)), int)
    for index, clip in enumerate(clips):
        confusion[labels.index(clip.label), np.bincount(guesses[steps.clips == index]).argmax()] += 1
    description = f"Learned from {len(clips)} clips of {dataset}, in {clips_file.name}."
    card = _card(description, labels, window, _layers(model), spec)
    if len(card.encode()) > MAX_CARD_BYTES:
        raise StylebenchError(f"{dataset} has too many columns for a card, whose limit is {MAX_CARD_BYTES:,} bytes.")
    write_text(path, card)
    return Learned(path, labels, confusion, 100 * float(np.mean(guesses == steps.labels)))


def _episodes_of(dataset: str) -> tuple[list[Trajectory], EnvSpec]:
    """Of one of ours, or of a Minari dataset that has no labels yet."""
    is_ours = shipped_variant(dataset) or store.exists(stored_name(dataset))
    if not is_ours and get_dataset_path(dataset).is_dir():
        recording = ForeignDataset(dataset).recording()
        return recording.trajectories, recording.spec
    data = load_dataset(dataset)
    return list(data.episodes()), data.metadata.spec


def _steps_of(clips: list[Clip], episodes: Sequence[Trajectory], labels: list[str]) -> Steps:
    """A long clip gives only some of its steps. No window is much longer than the clips are."""
    usual = np.median([clip.end - clip.start for clip in clips])
    most = max(1, MOST_STEPS // len(clips))
    taken = [np.unique(np.linspace(clip.start, clip.end - 1, most).round().astype(int)) for clip in clips]
    windows = [window for window in WINDOWS if window <= usual]
    features = {}
    for window in windows:
        rows = [window_features(episodes[clip.episode], window)[own] for clip, own in zip(clips, taken, strict=True)]
        features[window] = np.concatenate(rows)
    owners = np.repeat(np.arange(len(clips)), list(map(len, taken)))
    numbers = np.array([(labels.index(clip.label), clip.episode) for clip in clips])[owners]
    return Steps(features, numbers[:, 0], numbers[:, 1], owners)


def _folds(steps: Steps, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    splitter = StratifiedGroupKFold(min(count, len(set(steps.episodes))))
    folds = splitter.split(steps.labels, steps.labels, steps.episodes)
    return [(fitted, held) for fitted, held in folds if len(held) and len(set(steps.labels[fitted])) > 1]


def _best_fit(steps: Steps) -> tuple[int, Any]:
    """The window and the model that agree best with other episodes; of equals, the simplest."""
    folds = _folds(steps, 3)

    def agreement(candidate: tuple[Any, int]) -> float:
        model, rows = candidate[0], steps.features[candidate[1]]
        fits = ((clone(model).fit(rows[fitted], steps.labels[fitted]), held) for fitted, held in folds)
        return sum((fit.predict(rows[held]) == steps.labels[held]).sum() for fit, held in fits)

    model, window = max(product(_models(), steps.features), key=agreement)
    return window, clone(model).fit(steps.features[window], steps.labels)


def _models() -> list[Any]:
    """A style often rests on a few columns, which a model of all of them finds only with many clips."""
    linear = LogisticRegression(max_iter=100)
    network = MLPClassifier((16,), solver="lbfgs", alpha=1, max_iter=60, random_state=0)
    choices = [(1, linear), (4, linear), ("all", linear), (8, network), ("all", network)]
    return [make_pipeline(StandardScaler(), SelectKBest(k=count), model) for count, model in choices]


def _layers(pipeline: Any) -> list[tuple[np.ndarray, np.ndarray]]:
    """Kernels and biases, with the scaling and the choice of columns inside the first."""
    scaler, selection, model = (step for _, step in pipeline.steps)
    if isinstance(model, MLPClassifier):
        layers = list(zip(model.coefs_, model.intercepts_, strict=True))
    else:
        layers = [(model.coef_.T, model.intercept_)]
    kernel = selection.inverse_transform(layers[0][0].T).T / scaler.scale_[:, None]
    layers[0] = kernel, layers[0][1] - scaler.mean_ @ kernel
    kernel, bias = layers[-1]
    if len(bias) == 1:  # of two labels, scikit-learn scores only the second
        layers[-1] = np.hstack([0 * kernel, kernel]), np.append(0, bias)
    return layers


def _card(description: str, labels: list[str], window: int, layers: list[Any], spec: EnvSpec) -> str:
    """JSON's strings and lists are TOML's too."""

    def lines(**fields: Any) -> str:
        return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())

    text = lines(description=description, labels=labels, function=LEARNED)
    text += "\n[parameters]\n" + lines(window=window, environment=spec.to_json())
    for kernel, bias in layers:
        text += "\n[[parameters.layers]]\n" + lines(kernel=kernel.tolist(), bias=bias.tolist())
    return text
