"""A criterion: named labels, and the one labelling code that datasets and rollouts share."""

import functools
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, PrivateAttr, ValidationError, model_validator

from stylebench.code.fingerprint import UNKNOWN, fingerprint
from stylebench.code.imports import import_object
from stylebench.criteria.columns import FORMS, Infos, MissingInfo, column_reader, flat_source, is_column
from stylebench.criteria.windows import binned, majority, uniform_edges
from stylebench.errors import StylebenchError, unknown
from stylebench.files import digest
from stylebench.schema import Name, Strict, explain, lowercase, parse, read_toml
from stylebench.trajectory import Trajectory

MAX_LABELS = 127  # labels are stored as int8
LEARNED = "stylebench.criteria.learned:classify"
# Stored cards and hashes know an environment's signals as `stylebench.criteria.NAME`.
_STORED_NAME = functools.partial(re.compile(r"^stylebench\.envs\.(\w+)\.signals:").sub, r"stylebench.criteria.\1:")
_IMPORTED_NAME = functools.partial(re.compile(r"^stylebench\.criteria\.(\w+):").sub, r"stylebench.envs.\1.signals:")

Source = str | Callable[..., Any]


class Criterion(Strict):
    """Gives each transition a label: by a `function` of the trajectory, or by binning a `signal`."""

    name: Name
    labels: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], Field(min_length=2, max_length=MAX_LABELS)]
    description: str = ""
    function: Source | None = None
    signal: Source | None = None
    range: tuple[float, float] | None = None  # split evenly among the labels
    edges: tuple[float, ...] | None = None
    parameters: dict[str, Any] = Field(default_factory=dict)  # keyword arguments of the function or signal
    window: Annotated[int, Field(ge=1, le=100_001)] = 1  # of the majority vote
    promptable: tuple[str, ...] | None = None  # all labels by default
    relabel: Annotated[Literal["current", "future", "random"], BeforeValidator(lowercase)] = "random"
    _folder: Path | None = PrivateAttr(None)  # where a card's `module:name` may also live

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise StylebenchError(f"criterion {fields.get('name')!r}: {explain(Criterion, error)}") from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.name == "all":
            raise ValueError("tables use the name `all` for the mean over criteria")
        if (self.function is None) == (self.signal is None):
            raise ValueError("give either `function` or `signal`")
        if (self.range is not None) + (self.edges is not None) != (self.signal is not None):
            raise ValueError("a `signal` needs either `range` or `edges`, and a `function` takes neither")
        if self.edges is not None and len(self.edges) != len(self.labels) - 1:
            raise ValueError(f"{len(self.labels)} labels need {len(self.labels) - 1} edges, not {len(self.edges)}")
        if (np.diff(self.range or self.edges or []) <= 0).any():
            raise ValueError("`range` and `edges` must increase")
        if self.window % 2 == 0:
            raise ValueError("`window` must be odd")
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("`labels` must all differ")
        if self.promptable is not None and not (self.promptable and set(self.promptable) <= set(self.labels)):
            raise ValueError(f"`promptable` must name some of the labels {', '.join(self.labels)}")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        criterion = parse(cls, {"name": path.stem} | read_toml(path), path)
        criterion._folder = path.absolute().parent  # noqa: SLF001
        return criterion

    def __getstate__(self) -> dict[Any, Any]:
        """A worker gets the function that this process imported, and not whatever its file holds by then."""
        state, field = super().__getstate__(), "function" if self.function else "signal"
        if isinstance(source := getattr(self, field), str) and not _is_built_in(source):
            with suppress(StylebenchError):  # a card may list one that is not in use
                state["__dict__"] = state["__dict__"] | {field: self.resolved}
        return state

    def __call__(self, trajectory: Trajectory) -> np.ndarray:
        """One int8 label per transition."""
        values = self.values(trajectory)
        if self.signal is not None:
            values = binned(values, self.bin_edges)
        undeclared = values[(values < 0) | (values >= len(self.labels)) | (values % 1 != 0)]
        if len(undeclared):
            raise StylebenchError(
                f"criterion {self.name!r} returned the undeclared label {undeclared[0]}. "
                f"Its labels are 0 to {len(self.labels) - 1} ({', '.join(self.labels)})."
            )
        return majority(values.astype(np.int64), self.window).astype(np.int8)

    def values(self, trajectory: Trajectory) -> np.ndarray:
        """What its signal or its function gives for each transition."""
        function = self.resolved
        try:
            values = np.asarray(function(_bare(trajectory), **self.parameters))
        except MissingInfo:
            raise
        except Exception as error:
            raise StylebenchError(f"criterion {self.name!r} failed: {type(error).__name__}: {error}") from error
        if values.shape != (len(trajectory),):
            raise StylebenchError(
                f"criterion {self.name!r} returned shape {values.shape} for an episode of {len(trajectory)} "
                "transitions. It must return one value per transition; `observations` has one row more."
            )
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise StylebenchError(f"criterion {self.name!r} returned values that are not finite numbers.")
        return values

    @property
    def bin_edges(self) -> np.ndarray:
        """Of its signal: the inner ones."""
        return uniform_edges(*self.range, len(self.labels)) if self.range else np.array(self.edges)

    def on_columns(self, keys: Mapping[str, tuple[int, int]]) -> Self:
        """With the column that its signal means, if that names a key of the observations."""
        field = "function" if self.function else "signal"
        source = getattr(self, field)
        flat = flat_source(source, keys) if reads_a_column(self) else source
        return self if flat is source else self.model_copy(update={field: flat})

    @property
    def is_learned(self) -> bool:
        return self.function == LEARNED or any(part.is_learned for part in self.parts)

    @property
    def prompts(self) -> list[int]:
        """The labels that a policy can be asked for."""
        return [index for index, name in enumerate(self.labels) if name in (self.promptable or self.labels)]

    @property
    def parts(self) -> tuple["Criterion", ...]:
        """Of a combination; empty for a single criterion."""
        return self.parameters["parts"] if self.function is joint_labels else ()

    @property
    def resolved(self) -> Callable[..., Any]:
        """Its function or its signal."""
        source = self.function or self.signal
        assert source is not None
        return _resolve(source, self._folder) if isinstance(source, str) else source


def definition_hash(criterion: Criterion, with_file: bool = True) -> str:
    """Changes whenever its labels may, and `with_file` when its function's file does."""
    if criterion.parts:
        hashes = [definition_hash(part, with_file) for part in criterion.parts]
        sources, _, values = zip(*(each.partition("-") for each in hashes), strict=True)
        return digest(sources) + (f"-{UNKNOWN * (UNKNOWN in str(values))}{digest(values)}" if any(values) else "")
    fields = criterion.model_dump(include={"labels", "range", "edges", "parameters", "window"})
    source = criterion.function or criterion.signal
    if isinstance(source, str) and _is_built_in(source):
        return digest([fields, _STORED_NAME(source)])
    fields["parameters"] = json.loads(json.dumps(criterion.parameters, default=lambda value: None))  # the rest: below
    return fingerprint(criterion.resolved, [fields], criterion.parameters, with_file)


def join(parts: Sequence[Criterion], labels: Sequence[np.ndarray]) -> np.ndarray:
    return np.ravel_multi_index(tuple(labels), [len(part.labels) for part in parts]).astype(np.int8)


def joint_labels(trajectory: Trajectory, parts: Sequence[Criterion]) -> np.ndarray:
    return join(parts, [part(trajectory) for part in parts])


def percent(aligned: np.ndarray, lost: int = 0) -> float:
    """The steps that were `lost` to a fall count as not aligned."""
    return round(100 * float(aligned.sum() / (len(aligned) + lost)), 4)


def label_index(label: int | str, names: tuple[str, ...], prompts: list[int]) -> int:
    """The index of a promptable label, given by name or by number."""
    choices = {str(index): index for index in prompts} | {names[index]: index for index in prompts}
    if str(label) not in choices:
        raise unknown("promptable label", str(label), [names[index] for index in prompts])
    return int(label) if not isinstance(label, str) else choices[label]


def reads_a_column(criterion: Criterion) -> bool:
    source = criterion.function or criterion.signal
    return isinstance(source, str) and is_column(source)


def _is_built_in(source: str) -> bool:
    return source.startswith("stylebench.") or is_column(source)


def _bare(trajectory: Trajectory) -> Trajectory:
    """Copies, so that a function that writes to them changes neither the data nor another criterion's labels.

    Stored labels are hidden, because rollouts would not have them.
    """
    observations, actions, rewards = map(np.array, (trajectory.observations, trajectory.actions, trajectory.rewards))
    return Trajectory(observations, actions, rewards, trajectory.terminated, Infos(trajectory.infos))


def _resolve(source: str, folder: Path | None) -> Callable[..., Any]:
    if is_column(source):
        return column_reader(source)
    if ":" not in source:
        raise StylebenchError(f"{source!r} is none of {FORMS} and module:function.")
    found = import_object(source if source == LEARNED else _IMPORTED_NAME(source), folder)
    return found.resolved if isinstance(found, Criterion) else found
