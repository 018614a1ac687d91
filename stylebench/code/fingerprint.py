"""Hashes of users' code before it runs, in two parts: `SOURCE-VALUES`.

The second is of what a function holds and reaches as it now stands in memory. Format 1 stored the first alone.
"""

import functools
import inspect
import sys
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from stylebench.code.reads import plain_source
from stylebench.code.values import hash_values
from stylebench.files import digest
from stylebench.progress import notice_once

UNKNOWN = "?"  # begins a second part that is drawn at random, so that nothing is ever reused


def fingerprint(
    function: Callable[..., Any], fields: Sequence[Any] = (), arguments: Any = None, with_file: bool = True
) -> str:
    """`fields` are JSON that goes with the function, and `arguments` are any values that it will be given.

    The first part holds its name, and `with_file` the rest of its file. That tells it from other code on any Python.
    """
    inner: Any = function
    while isinstance(inner, functools.partial):
        inner = inner.func
    inner = inspect.unwrap(inner)
    inner = inner if inspect.isroutine(inner) or inspect.isclass(inner) else type(inner)
    module = sys.modules.get(getattr(inner, "__module__", ""))
    file = Path(inner.__code__.co_filename if hasattr(inner, "__code__") else getattr(module, "__file__", None) or "")
    texts = [plain_source(file.read_bytes())] if with_file and file.suffix == ".py" and file.is_file() else []
    source = digest([inner.__qualname__, *texts])
    try:
        values = hash_values((function, arguments), getattr(module, "__name__", "").partition(".")[0])
    except Exception as error:  # an object can refuse to be pickled in any way
        notice_once(
            f"Cannot tell whether {inner.__qualname__} has changed ({error}), so its results are computed again."
        )
        values = UNKNOWN + uuid.uuid4().hex[:15]
    return f"{digest([*fields, source]) if fields else source}-{values}"


def is_of_users_code(hashed: str | None) -> bool:
    """The hash of a card that names only our own functions has one part."""
    return "-" in (hashed or "")


def may_be_same(first: str, second: str) -> bool:
    """Whether nothing that both hashes hold tells them apart."""
    (source, _, values), (other_source, _, other_values) = first.partition("-"), second.partition("-")
    known = all(each and not each.startswith(UNKNOWN) for each in (values, other_values))
    return source == other_source and (values == other_values or not known)
