"""Finding methods by name: the files in baselines/, other packages' entry points, and users' own."""

import functools
import importlib.metadata
import runpy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from stylebench.code.imports import import_object
from stylebench.errors import StylebenchError, unknown
from stylebench.files import shipped
from stylebench.methods.method import BaseMethod
from stylebench.methods.presets import COMMON, check_presets, shipped_names

ENTRY_POINTS = "stylebench.algorithms"

Algorithms = str | Iterable[str] | Mapping[str, BaseMethod]


def shipped_algorithms(track: str = "evaluate") -> dict[str, BaseMethod]:
    methods = {name: _run_baseline(name)["algorithm"] for name in shipped_names()}
    return {name: method for name, method in methods.items() if method.track == track}


def check_all_presets(scopes: Sequence[str]) -> None:
    families: dict[str, dict[str, list[str]]] = {}
    for name, method in (shipped_algorithms() | shipped_algorithms("imitate")).items():
        families.setdefault(method.presets, {})[name] = method.keys
    del families[COMMON]
    for family, keys in families.items():
        check_presets(family, scopes, keys)


def installed_algorithms() -> dict[str, str]:
    """Other packages' entry points, as `module:name` by name."""
    return {point.name: point.value for point in importlib.metadata.entry_points(group=ENTRY_POINTS)}


def find_algorithms(wanted: Algorithms, everything: Iterable[str] = ()) -> dict[str, BaseMethod]:
    """Offline methods, by the names that tables give them. `all` stands for `everything`."""
    if isinstance(wanted, Mapping):
        methods = {check_external_name(name): _checked(method, name) for name, method in wanted.items()}
        if len(methods) < len(wanted):
            raise StylebenchError(f"two of {list(wanted)} differ only by the spaces around them.")
        return methods
    if isinstance(wanted, BaseMethod):
        raise StylebenchError('give the method a name for the tables, as in evaluate({"mine": method}, ...).')
    methods, ours = {}, shipped_algorithms()
    for name in spelt_out(wanted, everything):
        if name in ours:
            methods[name] = ours[name]
        elif name in shipped_names():
            raise StylebenchError(f"{name} learns from demonstrations. Run it with `stylebench imitate`.")
        elif source := name if ":" in name else installed_algorithms().get(name):
            methods[check_external_name(name)] = _checked(import_object(source), source)
        else:
            raise unknown("algorithm", name, ["all", *ours, *installed_algorithms()])
    return methods


def spelt_out(wanted: str | Iterable[str], everything: Iterable[str]) -> list[str]:
    """Each name once, with `all` replaced."""
    words = [wanted] if isinstance(wanted, str) else wanted
    return list(dict.fromkeys(name for word in words for name in (everything if word == "all" else [word])))


def check_external_name(name: str) -> str:
    if not isinstance(name, str) or not 0 < len(name.strip()) <= 100 or not name.isprintable():
        raise StylebenchError(f"an algorithm's name has 1 to 100 printable characters, unlike {name!r:.120}.")
    if name.strip().lower() in ("all", *shipped_algorithms()):
        raise StylebenchError(f"{name!r} is the name of a shipped algorithm. Choose another.")
    return name.strip()


def _checked(method: Any, source: str) -> BaseMethod:
    if not isinstance(method, BaseMethod):
        raise StylebenchError(f"{source} is a {type(method).__name__}, not a `stylebench.Method` or `Algorithm`.")
    return method


@functools.cache
def _run_baseline(name: str) -> dict[str, Any]:
    # By path, because a user's project may have a `baselines` package of its own.
    return runpy.run_path(str(shipped("baselines") / f"{name.replace('-', '_')}.py"))
