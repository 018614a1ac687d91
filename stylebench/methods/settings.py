"""What the methods' settings share: their types, their presets, and how users spell them."""

import json
from collections.abc import Iterable, Mapping, Sequence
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


def preset_hash(name: str, scopes: Sequence[str]) -> str:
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
        key, value = key.lower().replace("-", "_"), _parse_value(text)
        if overrides.setdefault(key, value) != value:
            raise StylebenchError(f"--set gives {key} two values. Run the command once for each.")
    return overrides


def _parse_value(text: str) -> Any:
    with suppress(ValueError, OverflowError):
        number = float(text)
        return int(number) if number == int(number) else number
    with suppress(ValueError):
        return json.loads(f"[{text.strip('[]()').rstrip(',')}]" if "," in text else text)
    return text
