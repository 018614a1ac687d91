"""Reading the settings of a family of methods from baselines/presets, where common.toml explains the layout."""

import functools
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import gymnasium as gym

from stylebench.data.cards import shipped_cards
from stylebench.data.registry import dataset_names, find_card
from stylebench.envs.environment import find_environment
from stylebench.errors import unknown
from stylebench.files import shipped
from stylebench.schema import read_toml

COMMON, DEFAULTS = "common", "defaults"

Table = Mapping[str, Any]


def read_preset(family: str, preset: str, scopes: Sequence[str] = (), algorithm: str = "") -> dict[str, Any]:
    """`scopes` are an environment and a dataset."""
    if preset not in preset_names():
        raise unknown("preset", preset, preset_names())
    file = _read(family)
    settings = {} if family == COMMON else read_preset(file.get("base", COMMON), preset, scopes, algorithm)
    changes = _changes(family, scopes)
    for table in (file.get(DEFAULTS, {}), changes.get("paper", {}), file.get(preset, {}), changes.get(preset, {})):
        settings |= _settings_in(table, scopes)
        if algorithm in shipped_names():
            for narrower in (table, *(table.get(scope, {}) for scope in scopes)):
                settings |= narrower.get(algorithm, {})
    return settings


def check_presets(family: str, scopes: Sequence[str], keys: Mapping[str, Collection[str]]) -> None:
    """That nothing in a family's file would be dropped in silence. `keys` are those of each of its algorithms."""
    shared = dict.fromkeys(key for own in keys.values() for key in own)
    places = dict.fromkeys([*gym.registry, *shipped_cards()])

    def check(table: Table, where: str, known: Collection[str]) -> None:
        for name, value in table.items():
            if not isinstance(value, dict):
                if name not in known:
                    raise unknown(f"setting in {where}]:", name, known)
            elif name in keys or name in places:
                check(value, f"{where}.{name}", keys.get(name, known))
            else:
                raise unknown(f"algorithm, environment or dataset in {where}]:", name, [*keys, *places])

    for name, table in _read(family).items():
        if name in (DEFAULTS, *preset_names()):
            check(table, f"{family}.toml [{name}", shared)
        elif name != "base":
            raise unknown(f"preset in {family}.toml:", name, preset_names())
    for name, table in _changes(family, scopes).items():
        check(_settings_in(table, scopes), f"the presets.toml of {scopes[0]} [{name}", [*shared, "seeds"])


def in_scope(table: Table, scopes: Sequence[str]) -> dict[str, Any]:
    """A sub-table that is named after an environment or a dataset applies there alone. The later scope wins."""
    tables = [table, *(table.get(scope, {}) for scope in scopes)]
    return {key: value for each in tables for key, value in each.items() if not _is_scope(key, value, scopes)}


def check_scopes(table: Table, scopes: Sequence[str], what: str) -> None:
    """That no sub-table is for a place that does not exist."""
    for name, value in table.items():
        if _is_scope(name, value, scopes) and name not in (*scopes, *gym.registry):
            places = dict.fromkeys(place for each in dataset_names() for place in find_card(each).scopes)
            if name not in places:
                raise unknown(f"environment or dataset in {what}:", name, places)


def _is_scope(name: str, value: Any, scopes: Sequence[str]) -> bool:
    return isinstance(value, dict) and (name in scopes or bool(re.search(r"-v\d+$", name)))


def preset_names() -> list[str]:
    return [name for name in _read(COMMON) if name != DEFAULTS]


@functools.cache
def shipped_names() -> list[str]:
    """Of the algorithms in baselines/."""
    return sorted(path.stem.replace("_", "-") for path in shipped("baselines").glob("*.py"))


def _settings_in(table: Table, scopes: Sequence[str]) -> dict[str, Any]:
    """Without the tables of single algorithms."""
    return {key: value for key, value in in_scope(table, scopes).items() if not isinstance(value, dict)}


def _changes(family: str, scopes: Sequence[str]) -> Table:
    """Those of another package's environment. Its file has the paper's algorithms under `presets`."""
    presets = find_environment(scopes[0]).presets if scopes else {}
    return presets.get("presets" if family == "weighted" else family, {})


@functools.cache
def _read(family: str) -> Table:
    return read_toml(shipped("baselines") / "presets" / f"{family}.toml")
