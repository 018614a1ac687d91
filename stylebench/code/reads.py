"""What a run of users' code read, as in a compiler's dependency file, and whether any of that has changed since.

A read is named by its kind and its subject, such as `file config.json`. Its stamp says how the subject then stood.
"""

import ast
import functools
import hashlib
import importlib.metadata
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from stylebench.files import digest

Reads = dict[str, str]  # stamps by name

LIBRARIES = "package", "dependency"  # one that users' code names, and any other that was loaded for it
MISSING = "missing"
UNKNOWN = "unknown"  # the stamp of what cannot be established. It never holds


def changes(reads: Reads, options: Mapping[str, str]) -> list[str]:
    """A phrase for each read that no longer holds. An option that is not in `options` may have any value."""
    found = []
    for name, then in reads.items():
        kind, _, subject = name.partition(" ")
        if kind == "untraced":
            found.append(f"what {subject} read cannot be established")
            continue
        now = options.get(subject, then) if kind == "option" else stamp(name)
        if now != then and kind in (*LIBRARIES, "option"):
            found.append(f"{subject} went from {then} to {now}")
        elif now != then:
            found.append(f"{subject} has changed")
    return found


def stamp(name: str) -> str:
    kind, _, subject = name.partition(" ")
    if kind in LIBRARIES:
        return _version(subject)
    if kind == "variable":
        return digest(os.environ.get(subject))
    try:
        if kind == "folder":
            return digest(sorted(set(os.listdir(subject)) - {"__pycache__"}))  # noqa: PTH208
        status = Path(subject).stat()
        return _file_stamp(Path(subject).absolute(), status.st_size, status.st_ctime_ns)
    except OSError:
        return MISSING


def source_stamp(source: bytes) -> str:
    """Of Python code. Comments, docstrings and layout change nothing."""
    with suppress(SyntaxError, ValueError):
        return digest(plain_source(source))
    return hashlib.sha256(source).hexdigest()[:16]


def plain_source(source: bytes) -> str:
    return ast.unparse(_DropDocstrings().visit(ast.parse(source)))


@functools.lru_cache(maxsize=10_000)
def _file_stamp(path: Path, *version: int) -> str:
    if path.suffix == ".py":
        return source_stamp(path.read_bytes())
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _version(package: str) -> str:
    try:
        distribution = importlib.metadata.distribution(package)
    except importlib.metadata.PackageNotFoundError:
        return MISSING
    if not distribution.read_text("direct_url.json"):
        return distribution.version
    # One that was installed from a folder or a repository can change and keep its version.
    sources = sorted(file.hash.value for file in distribution.files or () if file.hash and file.suffix == ".py")
    return f"{distribution.version} ({digest(sources)[:6]})"


class _DropDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node
