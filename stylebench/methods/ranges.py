"""Prompts that are ranges of signals: for each signal, whether it is asked for, and its lowest and highest value."""

import numbers
from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np

from stylebench.criteria.criterion import Criterion, definition_hash
from stylebench.errors import StylebenchError, unknown
from stylebench.schema import Strict

REACH = 2  # a signal is scaled so that nearly all of the data lies within ± this
OPEN = 2.5  # an end of a range that does not bind
NARROW = 0.175  # on either side of a single number


class Signal(Strict):
    name: str
    meaning_hash: str
    low: float  # of the data, but for its rarest values
    high: float

    def scaled(self, values: Any) -> Any:
        return REACH * (2 * (values - self.low) / (self.high - self.low) - 1)

    def prompt(self, low: float | None, high: float | None) -> np.ndarray:
        ends = self.scaled(np.array([-np.inf if low is None else low, np.inf if high is None else high]))
        return np.array([1, *np.clip(ends, -OPEN, OPEN)], np.float32)


def without_bins(criterion: Criterion) -> Criterion:
    """All that is left of it is its signal."""
    blank = {"labels": ("below", "above"), "edges": (0.0,), "range": None, "promptable": None, "window": 1}
    return criterion.model_copy(update=blank | {"description": "", "relabel": "random"})


def signal_hash(criterion: Criterion) -> str:
    return definition_hash(without_bins(criterion), with_file=False)


def label_prompts(signals: Sequence[Signal], criterion: Criterion) -> np.ndarray:
    """(K, 3 S): the ranges that each of its labels stands for."""
    hashes, by_part = [signal.meaning_hash for signal in signals], {}
    for part in criterion.parts or [criterion]:
        if part.signal is None or signal_hash(part) not in hashes:
            names = ", ".join(signal.name for signal in signals)
            raise StylebenchError(f"{part.name} bins none of this policy's signals: {names}.")
        index = hashes.index(signal_hash(part))
        if index in by_part:
            raise StylebenchError(f"{criterion.name} asks for {signals[index].name} twice.")
        edges = [None, *part.bin_edges, None]
        by_part[index] = [signals[index].prompt(low, high) for low, high in pairwise(edges)]
    prompts = np.zeros((len(criterion.labels), len(signals), 3), np.float32)
    prompts[:, list(by_part)] = list(product(*by_part.values()))
    return prompts.reshape(len(prompts), -1)


def asked_prompt(signals: Sequence[Signal], ranges: Mapping[str, Any]) -> np.ndarray:
    """(3 S,), from a pair or a number for some of the signals' names."""
    names = [signal.name for signal in signals]
    if not ranges:
        raise StylebenchError(f"give a range for at least one of {', '.join(names)}.")
    prompt = np.zeros((len(signals), 3), np.float32)
    for name, asked in ranges.items():
        if name not in names:
            raise unknown("signal", str(name), names)
        signal = signals[names.index(name)]
        prompt[names.index(name)] = signal.prompt(*_checked(signal, asked))
    return prompt.ravel()


def parse_ranges(text: str) -> dict[str, Any]:
    """As typed: `speed=3.7,torso_height=:0.55`, in which a missing end is open."""
    ranges: dict[str, Any] = {}
    for part in text.split(","):
        name, _, value = (word.strip() for word in part.partition("="))
        if name in ranges:
            raise StylebenchError(f"--range {text} asks for {name} twice.")
        try:
            if ":" in value:
                ranges[name] = tuple(float(end) if end.strip() else None for end in value.split(":"))
            else:
                ranges[name] = float(value)
        except ValueError:
            raise StylebenchError(f"--range takes SIGNAL=NUMBER or SIGNAL=LOW:HIGH, not {part!r}.") from None
    return ranges


def _checked(signal: Signal, asked: Any) -> tuple[float | None, float | None]:
    margin = 0.0
    if isinstance(asked, numbers.Real):
        asked, margin = (asked, asked), NARROW * (signal.high - signal.low) / (2 * REACH)
    try:
        low, high = asked
        low, high = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    except (TypeError, ValueError):
        raise StylebenchError(f"a range of {signal.name} is a number or a pair (low, high), not {asked!r}.") from None
    if not low - margin < high + margin:
        raise StylebenchError(f"a range of {signal.name} must increase, unlike {asked!r}.")
    if low > signal.high or high < signal.low:
        raise StylebenchError(f"the data shows {signal.name} only from {signal.low:.3g} to {signal.high:.3g}.")
    return low - margin, high + margin
