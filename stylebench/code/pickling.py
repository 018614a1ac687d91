"""Sending objects to another process, so that users' code does there what it would do here.

Pickle names a function, and the other process imports it afresh. That is the most compatible way, but it misses
a global that was set since the import, and a file that was edited. So a copy of the code goes along.
"""

import io
import pickle
import sys
import types
from contextlib import suppress
from typing import Any

import cloudpickle

from stylebench.code.imports import is_users_module
from stylebench.code.values import hash_values
from stylebench.errors import StylebenchError


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.named: list[Any] = []  # users' functions, classes and modules

    def reducer_override(self, value: Any) -> Any:
        module = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
        has_name = isinstance(value, types.ModuleType) or (callable(value) and hasattr(value, "__qualname__"))
        if has_name and module != "__main__" and is_users_module(module) and "<" not in _name(value):
            self.named.append(value)
        return super().reducer_override(value)


def pack(value: Any, checked: bool = False) -> bytes:
    """With `checked`, `unpack` refuses code that it can neither verify nor copy."""
    pickler = _Pickler(by_name := io.BytesIO())
    pickler.dump(value)
    expected = _hash(pickler.named) if pickler.named else ""
    copy = _copy(value) if pickler.named else None
    trusted = expected is None and copy is None and not checked
    return pickle.dumps((by_name.getvalue(), cloudpickle.dumps(pickler.named), "" if trusted else expected, copy))


def unpack(packed: bytes) -> Any:
    by_name, named, expected, copy = pickle.loads(packed)
    with suppress(AttributeError, ImportError):
        if expected == "" or (expected and _hash(pickle.loads(named)) == expected):
            return pickle.loads(by_name)
    if copy is None:
        raise StylebenchError("your code, or a value that it reads, differs from what a fresh import of it gives.")
    return pickle.loads(copy)


def _name(value: Any) -> str:
    return getattr(value, "__qualname__", "")


def _hash(named: list[Any]) -> str | None:
    with suppress(Exception):  # an object can refuse to be pickled in any way
        return hash_values(named)
    return None


def _copy(value: Any) -> bytes | None:
    theirs = cloudpickle.list_registry_pickle_by_value()
    modules = [module for name, module in [*sys.modules.items()] if is_users_module(name) and name not in theirs]
    modules = [module for module in set(modules) if sys.modules.get(module.__name__) is module]
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        return cloudpickle.dumps(value)
    except Exception:
        return None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
