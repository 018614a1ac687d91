"""Finding offline methods by name: the files in baselines/, other packages' entry points, and users' own."""

import functools
import importlib.metadata
import runpy
from collections.abc import Iterable, Mapping
from typing import Any

from stylebench.code.imports import import_object
from stylebench.errors import StylebenchError, unknown
from stylebench.files import digest, shipped
from stylebench.methods.method import BaseMethod, Column
from stylebench.schema import read_toml

PAPER_COLUMNS = (
    *("bc", "cbc", "bcpmi", "scbc"),
    *("sorl", "sorl-beta1", "sorl-beta3"),
    *("sciql", "sciql-style-first", "sciql-task-first"),
)
REFERENCES = ("random", "scripted")
ENTRY_POINTS = "stylebench.algorithms"

Algorithms = str | Iterable[str] | Mapping[str, BaseMethod]


def shipped_algorithms() -> dict[str, str]:
    """Each one's description, by name, the paper's first."""
    others = sorted(path.stem.replace("_", "-") for path in shipped("baselines").glob("*.py"))
    return {name: _run_baseline(name)["__doc__"].splitlines()[0] for name in dict.fromkeys([*PAPER_COLUMNS, *others])}


def installed_algorithms() -> dict[str, str]:
    """Other packages' entry points, as `module:name` by name."""
    return {point.name: point.value for point in importlib.metadata.entry_points(group=ENTRY_POINTS)}


def find_columns(wanted: Algorithms) -> list[Column]:
    if isinstance(wanted, Mapping):
        columns = [_external(name, method, name) for name, method in wanted.items()]
        if len({column.name for column in columns}) < len(columns):
            raise StylebenchError(f"two of {list(wanted)} differ only by the spaces around them.")
        return columns
    if isinstance(wanted, BaseMethod):
        raise StylebenchError('give the method a name for the tables, as in evaluate({"mine": method}, ...).')
    columns, ours = [], shipped_algorithms()
    for name in spelt_out(wanted, PAPER_COLUMNS):
        if name in ours:
            columns.append(_column(name, _run_baseline(name)["algorithm"], external=False))
        elif source := name if ":" in name else installed_algorithms().get(name):
            columns.append(_external(name, import_object(source), source))
        else:
            raise unknown("algorithm", name, ["all", *ours, *installed_algorithms()])
    return columns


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


def _external(name: str, method: Any, source: str) -> Column:
    if not isinstance(method, BaseMethod):
        raise StylebenchError(f"{source} is a {type(method).__name__}, not a `stylebench.Method` or `Algorithm`.")
    return _column(check_external_name(name), method, external=True)


def _column(name: str, method: BaseMethod, external: bool) -> Column:
    source, _, values = (method.code_hash or "").partition("-")
    if not external:  # its values are our own, and their hash would differ between versions of Python
        source, values = read_toml(shipped("baselines") / "same_code.toml").get(source, source), ""
    source = source if source and method.version == 1 else digest([source, method.version])
    return Column(name, method, f"{source}-{values}" if values else source, external)


@functools.cache
def _run_baseline(name: str) -> dict[str, Any]:
    # By path, because a user's project may have a `baselines` package of its own.
    return runpy.run_path(str(shipped("baselines") / f"{name.replace('-', '_')}.py"))
