"""What a run of users' code read, as in a compiler's dependency file, and whether any of that has changed since.

A read is named by its kind and its subject, such as `file config.json`. Its stamp says how the subject then stood.
A `shared` file is one that runs may write too, and its stamp follows only what others do to it.
"""

import ast
import functools
import glob
import hashlib
import importlib.metadata
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from stylebench.code.launch import current_launch
from stylebench.files import cache_root, digest, write_text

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
        if kind == "shared" and {now, stamp(f"file {subject}")} & set(then.split()):  # before a run, or as it left it
            continue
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
        return current_launch().variable(subject)
    if kind == "setup":
        return current_launch().setup
    if kind == "shared":
        return _stamp_before_our_runs(subject)
    if kind == "pattern":
        return digest(sorted(Path(match).name for match in glob.glob(subject, recursive=True)))  # noqa: PTH207
    try:
        if kind == "folder":
            return digest(sorted(set(os.listdir(subject)) - {"__pycache__"}))  # noqa: PTH208
        status = Path(subject).stat()
        return _file_stamp(Path(subject).absolute(), status.st_size, status.st_ctime_ns)
    except OSError:
        return MISSING


def remember_as_left(file: str, before: str) -> str:
    """That a run, and no one else, took a file from the stamp `before` to the one that this returns."""
    left = stamp(f"file {file}")
    if left != MISSING:
        write_text(_ledger(file), f"{before} {left}")
    return left


def _stamp_before_our_runs(file: str) -> str:
    now = stamp(f"file {file}")
    with suppress(OSError, ValueError):
        before, left = _ledger(file).read_text().split()
        return before if left == now else now
    return now


def _ledger(file: str) -> Path:
    return cache_root() / "outputs" / digest(os.path.abspath(file))  # noqa: PTH100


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
