"""Settings as users spell them, in `--set` and `--sweep`."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from stylebench.errors import StylebenchError


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """From the KEY=VALUE words of `--set`."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise StylebenchError(f"--set takes KEY=VALUE, as in --set beta=1, not {assignment!r}.")
        if overrides.setdefault(key, value := _parse_value(text)) != value:
            raise StylebenchError(f"--set gives {key} two values. Use --sweep {key}=A,B to run both.")
    return overrides


def parse_sweep(words: Iterable[str]) -> dict[str, list[Any]]:
    """From the KEY=A,B words of `--sweep`. A value that is a list goes in brackets."""
    sweep: dict[str, list[Any]] = {}
    for word in words:
        key, _, text = (part.strip() for part in word.partition("="))
        values = [value.strip() for value in re.findall(r"(?:\[[^]]*]|\([^)]*\)|[^,])+", text) if value.strip()]
        if not values:
            raise StylebenchError(f"--sweep takes KEY=A,B, as in --sweep beta=1,3, not {word!r}.")
        sweep.setdefault(key, []).extend(map(_parse_value, values))
    return sweep


def spell_keys(given: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Letter case and hyphens matter only where a method's own keys have them."""
    spelt = {key if key in known else str(key).lower().replace("-", "_"): value for key, value in given.items()}
    if len(spelt) < len(given):
        raise StylebenchError(f"two of {', '.join(given)} name the same setting.")
    return spelt


def _parse_value(text: str) -> Any:
    with suppress(ValueError, OverflowError):
        number = float(text)
        return int(number) if number == int(number) else number
    with suppress(ValueError):
        return json.loads(f"[{text.strip('[]()').rstrip(',')}]" if "," in text and text[0] != "{" else text)
    return text


def assignments(overrides: Mapping[str, Any]) -> list[str]:
    """As `--set` takes them."""
    spelt = {key: json.dumps(value, separators=(",", ":")).strip('"[]') for key, value in overrides.items()}
    return [f"{key}={spelt[key]}" for key in sorted(spelt)]
