"""Hashes of users' code, in two parts: `SOURCE-VALUES`.

The first is of its files, and the second of what it holds and reaches as it now stands in memory. Format 1 stored
the first alone.
"""

import ast
import functools
import importlib.util
import inspect
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from stylebench.code.imports import is_users_file
from stylebench.code.values import hash_values
from stylebench.files import digest
from stylebench.progress import notice_once

UNKNOWN = "?"  # begins a second part that is drawn at random, so that nothing is ever reused


def fingerprint(function: Callable[..., Any], fields: Sequence[Any] = (), arguments: Any = None) -> str:
    """`fields` are JSON that goes with the function, and `arguments` are any values that it will be given."""
    inner: Any = function
    while isinstance(inner, functools.partial):
        inner = inner.func
    inner = inspect.unwrap(inner)
    inner = inner if inspect.isroutine(inner) or inspect.isclass(inner) else type(inner)
    module = sys.modules.get(getattr(inner, "__module__", ""))
    file = inner.__code__.co_filename if hasattr(inner, "__code__") else getattr(module, "__file__", None) or ""
    package = getattr(module, "__package__", None) or ""
    source = digest([inner.__qualname__, *sorted(_project_sources(Path(file), package, set()))])
    try:
        values = hash_values((function, arguments), getattr(module, "__name__", "").partition(".")[0])
    except Exception as error:  # an object can refuse to be pickled in any way
        notice_once(
            f"Cannot tell whether {inner.__qualname__} has changed ({error}), so its results are computed again."
        )
        values = UNKNOWN + uuid.uuid4().hex[:15]
    return f"{digest([*fields, source]) if fields else source}-{values}"


def may_be_same(first: str, second: str) -> bool:
    """Whether nothing that both hashes hold tells them apart."""
    (source, _, values), (other_source, _, other_values) = first.partition("-"), second.partition("-")
    known = all(each and not each.startswith(UNKNOWN) for each in (values, other_values))
    return source == other_source and (values == other_values or not known)


def _project_sources(path: Path, package: str, seen: set[Path]) -> Iterator[str]:
    if path in seen or path.suffix != ".py" or not path.is_file():
        return
    seen.add(path)
    tree = ast.parse(path.read_bytes())
    for name in _imported_names(tree, package):
        top = name.partition(".")[0]
        if top != "stylebench" and (top == package.partition(".")[0] or _is_project_module(top)):
            try:
                spec = importlib.util.find_spec(name)
            except Exception:  # `from module import function` names no module, and an unused one may not import
                continue
            if spec and spec.origin:
                yield from _project_sources(Path(spec.origin), spec.parent or "", seen)
    yield ast.unparse(_DropDocstrings().visit(tree))


def _imported_names(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _is_project_module(name: str) -> bool:
    """True unless it is missing, or comes with Python or an installed library."""
    if name in sys.stdlib_module_names or name == "__main__":
        return False
    spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else importlib.util.find_spec(name)
    if spec is None:
        return False
    return is_users_file(spec.origin or next(iter(spec.submodule_search_locations or []), ""))


class _DropDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node
