"""Users' Python: finding `module:name`, and noticing when its code changes."""

import ast
import functools
import hashlib
import importlib
import importlib.util
import inspect
import sys
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from stylebench.errors import StylebenchError, unknown
from stylebench.files import digest


def import_object(reference: str, folder: Path | None = None) -> Any:
    """The object that `module:name` names. `folder` and the current one are searched last."""
    module_name, _, name = (part.strip() for part in reference.partition(":"))
    if not module_name or not name:
        raise StylebenchError(f"{reference!r} should have the form module:name.")
    sys.path.extend(str(path) for path in (folder, Path.cwd()) if path and str(path) not in sys.path)
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name.removesuffix(".py"))
    except StylebenchError:
        raise
    except Exception as error:
        raise StylebenchError(
            f"cannot import {module_name!r} ({type(error).__name__}: {error}). "
            "It must be installed or in the current folder, and import without error."
        ) from error
    if not hasattr(module, name):
        raise unknown(f"name in {module_name}", name, (key for key in vars(module) if not key.startswith("_")))
    return getattr(module, name)


def fingerprint(function: Callable[..., Any]) -> str:
    """A hash of the function's file and of the project files that it imports, comments apart."""
    inner: Any = function
    while isinstance(inner, functools.partial):
        inner = inner.func
    inner = inner if inspect.isroutine(inner) else type(inner)
    source = Path(inner.__code__.co_filename if hasattr(inner, "__code__") else inspect.getfile(inner))
    package = getattr(sys.modules.get(inner.__module__), "__package__", None) or ""
    parts = [inner.__qualname__, *sorted(_project_sources(source, package, set()))]
    # Closures, partials, objects and scripts also hold values that no source file shows.
    if inner is not function or getattr(inner, "__closure__", None) or inner.__module__ == "__main__":
        parts.append(hashlib.sha256(cloudpickle.dumps(function)).hexdigest())
    return digest(parts)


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
            except (ImportError, ValueError):  # `from module import function` names no module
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
    spec = None if name in sys.stdlib_module_names or name == "__main__" else importlib.util.find_spec(name)
    if spec is None:
        return False
    location = Path(spec.origin or next(iter(spec.submodule_search_locations or []), ""))
    return "site-packages" not in location.parts and not location.is_relative_to(sysconfig.get_path("purelib"))


class _DropDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node
