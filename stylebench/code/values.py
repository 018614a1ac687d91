"""A hash of any value. joblib hashes the data; this adds what pickle would only name: users' functions and classes."""

import dis
import functools
import os
import sys
import threading
import types
from collections.abc import Iterator
from typing import Any

from joblib.hashing import NumpyHasher

from stylebench.code.imports import is_users_file, is_users_module

_LOCKS = type(threading.Lock()), type(threading.RLock())
_DESCRIPTORS = types.MemberDescriptorType, types.GetSetDescriptorType
_WHOLE_MODULE = {"globals", "eval", "exec"}  # code that names one of these can reach every global


def hash_values(value: Any, package: str = "") -> str:
    """Code in `package` counts as the user's, even if it is installed."""
    return _Hasher(package).hash(value)[:16]


class _Hasher(NumpyHasher):
    def __init__(self, package: str) -> None:
        super().__init__("sha1")
        self._package = None if package == "stylebench" else package

    def reducer_override(self, value: Any) -> Any:
        """As the state of an empty list, which pickle writes only after it has noted the value: cycles then end."""
        contents = self._contents(value)
        return NotImplemented if contents is None else (list, (), [contents])

    def memoize(self, value: Any) -> None:
        if not isinstance(value, tuple):  # whether equal tuples are one object is the compiler's choice
            super().memoize(value)

    def _is_users(self, module: str | None) -> bool:
        return is_users_module(module) or (module or "?").partition(".")[0] == self._package

    def _contents(self, value: Any) -> Any:
        """None for what pickle holds in full, or what a library's name stands for."""
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, types.CodeType):
            return _instructions(value)
        if isinstance(value, types.ModuleType):
            return value.__name__, members(vars(value)) if self._is_users(value.__name__) else None
        if isinstance(value, type):
            own = self._is_users(value.__module__) or "<locals>" in value.__qualname__
            return (value.__qualname__, value.__bases__, members(vars(value))) if own else None
        if isinstance(value, staticmethod | classmethod):
            return value.__func__
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, functools.cached_property):
            return value.func
        if isinstance(value, types.MappingProxyType | type(os.environ)):
            return dict(value)
        if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):  # whose pickle holds an address
            return value.detach().cpu().double().numpy()
        if isinstance(value, frozenset):
            return set(value)
        if isinstance(value, _LOCKS + _DESCRIPTORS) or value is sys.stdout or value is sys.stderr:
            return "stateless"
        # Such as `functools.cache` and `jax.jit`, which pickle by name.
        wrapped = callable(value) and getattr(value, "__dict__", {}).get("__wrapped__")
        return (type(value).__name__, wrapped, _public(vars(value))) if wrapped else None

    def _function(self, function: types.FunctionType) -> Any:
        code, space = function.__code__, function.__globals__
        own = self._is_users(space.get("__name__")) or (is_users_file(code.co_filename) and "<" not in code.co_filename)
        wraps_own = self._is_users(function.__module__)
        if not (own or wraps_own or "<" in function.__qualname__):
            return function.__module__, function.__qualname__
        reached = reached_globals(function)
        words = {step.argval for step in _walk(code) if isinstance(step.argval, str)}
        words |= {value for value in reached.values() if isinstance(value, str)}
        variables = {word: os.environ.get(word) for word in words} if words & {"environ", "getenv"} else {}
        return [
            code,
            function.__defaults__,
            function.__kwdefaults__,
            [_cell(cell) for cell in function.__closure__ or ()],
            vars(function),
            (reached, variables) if own else None,
        ]


def reached_globals(function: types.FunctionType) -> dict[str, Any]:
    space = function.__globals__
    names = {step.argval for step in _walk(function.__code__) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return members(space) if names & _WHOLE_MODULE else {name: space[name] for name in names & space.keys()}


def _cell(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not bound yet
        return None


def members(space: Any) -> dict[str, Any]:
    """Without the bookkeeping that Python and libraries add to a module or a class."""
    return {
        name: value
        for name, value in space.items()
        if isinstance(value, types.FunctionType) or not name.startswith(("__", "_abc_", "@"))
    }


def _public(space: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in space.items() if isinstance(value, int | float | str) and name[0] != "_"}


def _walk(code: types.CodeType) -> Iterator[dis.Instruction]:
    for step in dis.get_instructions(code):
        yield step
        if isinstance(step.argval, types.CodeType):
            yield from _walk(step.argval)


def _instructions(code: types.CodeType) -> Any:
    """No line numbers and no docstring, so that comments change nothing."""
    steps = [[step.opname, step.argval] for step in dis.get_instructions(code)]
    return code.co_argcount, code.co_kwonlyargcount, code.co_varnames, code.co_exceptiontable, steps
