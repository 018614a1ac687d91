"""What the methods' settings share: their types, their presets, and how users spell them."""

import functools
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from stylebench.envs.environment import find_environment
from stylebench.errors import StylebenchError, unknown
from stylebench.files import digest, shipped
from stylebench.schema import Strict, read_toml

MAX_STEPS = 100_000_000
MAX_EPISODES = 100

Steps = Annotated[int, Field(ge=1, le=MAX_STEPS, strict=True)]
Episodes = Annotated[int, Field(ge=1, le=MAX_EPISODES, strict=True)]
Width = Annotated[int, Field(ge=1, le=4096, strict=True)]
Rate = Annotated[float, Field(gt=0)]
Layers = Annotated[
    tuple[Width, ...], Field(min_length=1, max_length=8), BeforeValidator(lambda n: [n] if isinstance(n, int) else n)
]


class BaseSettings(Strict):
    episodes: Episodes  # of evaluation, for each label


def read_preset(file: str, name: str, scopes: Sequence[str] = ()) -> dict[str, Any]:
    """From baselines/FILE.toml, and the environment's changes to it. `scopes` are an environment and a dataset."""
    sources = read_toml(shipped("baselines") / f"{file}.toml"), find_environment([*scopes, ""][0]).presets.get(file, {})
    tables = (source.get(preset, {}) for preset in ("paper", name) for source in sources)
    return {key: value for table in tables for key, value in in_scope(table, scopes).items()}


def check_preset(file: str, name: str) -> None:
    if name not in (presets := read_toml(shipped("baselines") / f"{file}.toml")):
        raise unknown("preset", name, presets)


def in_scope(table: Mapping[str, Any], scopes: Sequence[str]) -> dict[str, Any]:
    """A sub-table that is named after an environment or a dataset applies there alone. The later scope wins."""
    common = {key: value for key, value in table.items() if not isinstance(value, dict)}
    return common | {key: value for scope in scopes for key, value in table.get(scope, {}).items()}


@functools.cache
def preset_hash(name: str, scopes: tuple[str, str]) -> str:
    """Of what it changes from `paper`, so that a new setting leaves the hash alone unless the preset uses it."""
    paper = read_preset("presets", "paper")
    return digest({key: value for key, value in read_preset("presets", name, scopes).items() if value != paper[key]})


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
