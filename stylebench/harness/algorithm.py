"""What an algorithm is: which stages it needs, how it draws a label, and how it weights a sample."""

import importlib.metadata
import runpy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stylebench.code import fingerprint, import_object
from stylebench.criteria.criterion import Criterion
from stylebench.data.cards import DatasetCard
from stylebench.errors import StylebenchError, unknown
from stylebench.files import digest, shipped
from stylebench.learning import weights
from stylebench.learning.relabelling import label_shares

PAPER_COLUMNS = (
    *("bc", "cbc", "bcpmi", "scbc"),
    *("sorl", "sorl-beta1", "sorl-beta3"),
    *("sciql", "sciql-style-first", "sciql-task-first"),
)
REFERENCES = ("random", "scripted")
LABEL_SOURCES = ("none", "current", "future", "relabelled", "every")
TABLES = ("task_advantage", "style_advantage", "chi", "density_ratio")
ENTRY_POINTS = "stylebench.algorithms"


class Samples:
    """What a weight function sees: all N samples at once, with a column for each of the K labels."""

    def __init__(
        self, tables: Mapping[str, np.ndarray], labels: np.ndarray, count: int, beta: float, max_weight: float
    ) -> None:
        self._tables, self._max_weight = tables, max_weight
        self.labels: np.ndarray = labels  # (N,), each sample's own
        self.shares: np.ndarray = label_shares(labels, count)  # (K,), p(z)
        self.beta: float = beta

    @property
    def task_advantage(self) -> np.ndarray:
        """A_r, (N, 1)"""
        return self._table("task_advantage")

    @property
    def style_advantage(self) -> np.ndarray:
        """A_λ, (N, K)"""
        return self._table("style_advantage")

    @property
    def chi(self) -> np.ndarray:
        """p(z | s, a) by the `estimator` setting, (N, K)"""
        return self._table("chi")

    @property
    def density_ratio(self) -> np.ndarray:
        """exp T = p(z | s, a) / p(z) by the `mine` estimator, (N, K)"""
        return self._table("density_ratio") / np.where(self.shares > 0, self.shares, 1)

    def exp(self, exponent: np.ndarray) -> np.ndarray:
        """The exponential, capped at the `max_weight` setting."""
        return weights.capped_exp(exponent, self._max_weight)

    gate = staticmethod(weights.gate)

    def _table(self, name: str) -> np.ndarray:
        if name not in self._tables:
            raise StylebenchError(f"the algorithm reads {name}, so its `needs` must list {name!r}.")
        return self._tables[name]


@dataclass(frozen=True, kw_only=True)
class Algorithm:
    """A policy that maximises E[w · log π(a | s, z)]."""

    labels: str = "current"  # where z comes from: one of LABEL_SOURCES
    needs: Sequence[str] = ()  # the tables that `weight` reads
    weight: Callable[[Samples], np.ndarray] | None = None  # w as (N, K), (N, 1) or (N,); 1 by default
    settings: Mapping[str, Any] = field(default_factory=dict)  # changes to the preset, or tables of them by environment

    def __post_init__(self) -> None:
        if self.labels not in LABEL_SOURCES:
            raise unknown("value of `labels`", str(self.labels), LABEL_SOURCES)
        object.__setattr__(self, "needs", (self.needs,) if isinstance(self.needs, str) else tuple(self.needs))
        for need in self.needs:
            if need not in TABLES:
                raise unknown("entry of `needs`", str(need), TABLES)
        if self.labels == "none" and set(self.needs) - {"task_advantage"}:
            raise StylebenchError('an algorithm with labels="none" can need only "task_advantage".')
        if self.weight is not None and not callable(self.weight):
            raise StylebenchError("an algorithm's `weight` must be a function of the samples.")


@dataclass(frozen=True, kw_only=True)
class Reference:
    """A column that learns nothing. It shows the floor or the ceiling."""

    policy: Callable[[Criterion, Any, np.random.Generator], Any]  # makes one, given also the action space
    covers: Callable[[DatasetCard, Criterion], bool] = lambda card, criterion: True


@dataclass(frozen=True)
class Column:
    """An algorithm under the name that tables give it."""

    name: str
    algorithm: Algorithm
    external: bool
    reference: Reference | None = None  # acts in place of the algorithm

    @property
    def code_hash(self) -> str:
        if self.reference:
            return fingerprint(self.reference.policy)
        algorithm = self.algorithm
        return digest([algorithm.labels, sorted(algorithm.needs), algorithm.weight and fingerprint(algorithm.weight)])

    def covers(self, card: DatasetCard, criterion: Criterion) -> bool:
        return not self.reference or self.reference.covers(card, criterion)


def shipped_algorithms() -> dict[str, str]:
    """Each one's description, by name, the paper's first."""
    others = sorted(path.stem.replace("_", "-") for path in shipped("baselines").glob("*.py"))
    return {name: _run_baseline(name)["__doc__"].splitlines()[0] for name in dict.fromkeys([*PAPER_COLUMNS, *others])}


def installed_algorithms() -> dict[str, str]:
    """Other packages' entry points, as `module:name` by name."""
    return {point.name: point.value for point in importlib.metadata.entry_points(group=ENTRY_POINTS)}


def find_columns(wanted: Iterable[str] | Mapping[str, Algorithm]) -> list[Column]:
    if isinstance(wanted, Mapping):
        return [_external(name, algorithm, name) for name, algorithm in wanted.items()]
    columns = []
    for name in dict.fromkeys(each for word in wanted for each in (PAPER_COLUMNS if word == "all" else [word])):
        if ":" in name:
            columns.append(_external(name, import_object(name), name))
        elif name in REFERENCES:
            columns.append(Column(name, Algorithm(), external=False, reference=_run_baseline(name)["algorithm"]))
        elif name in shipped_algorithms():
            columns.append(Column(name, _run_baseline(name)["algorithm"], external=False))
        elif source := installed_algorithms().get(name):
            columns.append(_external(name, import_object(source), source))
        else:
            raise unknown("algorithm", name, ["all", *shipped_algorithms(), *installed_algorithms()])
    return columns


def check_external_name(name: str) -> str:
    if not isinstance(name, str) or not 0 < len(name.strip()) <= 100 or not name.isprintable():
        raise StylebenchError(f"an algorithm's name has 1 to 100 printable characters, unlike {name!r:.120}.")
    if name.strip().lower() in ("all", *shipped_algorithms()):
        raise StylebenchError(f"{name!r} is the name of a shipped algorithm. Choose another.")
    return name.strip()


def _external(name: str, algorithm: Any, source: str) -> Column:
    if not isinstance(algorithm, Algorithm):
        raise StylebenchError(f"{source} is a {type(algorithm).__name__}, not a `stylebench.Algorithm`.")
    return Column(check_external_name(name), algorithm, external=True)


def _run_baseline(name: str) -> dict[str, Any]:
    # By path, because a user's project may have a `baselines` package of its own.
    return runpy.run_path(str(shipped("baselines") / f"{name.replace('-', '_')}.py"))
