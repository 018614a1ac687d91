"""Settings as users spell them, in `--set` and `--sweep`."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from stylebench.errors import StylebenchError

_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}


class Typed(str):
    """A value from the command line. Only its setting can tell what it means: `1.10` is a number, or a release."""


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """From the KEY=VALUE words of `--set`."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise StylebenchError(f"--set takes KEY=VALUE, as in --set beta=1, not {assignment!r}.")
        if value_of(overrides.setdefault(key, Typed(text))) != value_of(Typed(text)):
            raise StylebenchError(f"--set gives {key} two values. Use --sweep {key}=A,B to run both.")
    return overrides


def parse_sweep(words: Iterable[str]) -> dict[str, list[Any]]:
    """From the KEY=A,B words of `--sweep`. A value that is a list goes in brackets."""
    sweep: dict[str, list[Any]] = {}
    for word in words:
        key, _, text = (part.strip() for part in word.partition("="))
        values = _split(text)
        if not values:
            raise StylebenchError(f"--sweep takes KEY=A,B, as in --sweep beta=1,3, not {word!r}.")
        sweep.setdefault(key, []).extend(map(Typed, values))
    return sweep


def spell_keys(given: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Letter case and hyphens matter only where a method's own keys have them."""
    spelt = {key if key in known else str(key).lower().replace("-", "_"): value for key, value in given.items()}
    if len(spelt) < len(given):
        raise StylebenchError(f"two of {', '.join(given)} name the same setting.")
    return spelt


def value_of(given: Any, usual: Any = None) -> Any:
    """What a value means. One that was typed stays text where the `usual` value is text."""
    if not isinstance(given, Typed):
        return given
    text = str(given)
    if isinstance(usual, str):
        return text
    if isinstance(usual, list | tuple) and usual and all(isinstance(each, str) for each in usual):
        return [word.strip().strip("\"'") for word in text.strip("[]()").split(",") if word.strip()]
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError, OverflowError):
        number = float(text)
        return int(number) if number == int(number) and (usual is not None or "e" in text.lower()) else number
    with suppress(ValueError):
        return json.loads(text)
    if text[:1] in ("[", "(") or "," in text:
        return [value_of(Typed(word)) for word in _split(text[1:-1] if text[0] in "[(" else text)]
    return text.strip("'")


def _split(text: str) -> list[str]:
    """At the commas outside brackets."""
    words = re.findall(r"(?:\[[^]]*]|\([^)]*\)|\{[^}]*}|[^,])+", text)
    return [word.strip() for word in words if word.strip()]


def assignments(overrides: Mapping[str, Any]) -> list[str]:
    """As `--set` takes them."""
    return [f"{key}={_as_typed(overrides[key])}" for key in sorted(overrides)]


def _as_typed(value: Any) -> str:
    if isinstance(value, list) and not any(isinstance(each, list) for each in value):
        return ",".join(map(_as_typed, value))
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
