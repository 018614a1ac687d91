"""Sending objects to another process, so that users' code does there what it would do here.

A pickle only names the functions and classes of a module, and the other process imports it. So the modules' sources go
along, as they stood when they were first sent, and so do the values that those functions and classes reach by now.
"""

import importlib.abc
import importlib.machinery
import importlib.util
import inspect
import io
import pickle
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cloudpickle

from stylebench.code.imports import is_users_module
from stylebench.code.values import hash_values, members, reached_globals
from stylebench.code.watch import watch

_sent: dict[int, tuple[Any, bytes]] = {}  # a module's spec and source, by the spec's id. A reload makes a new spec


class Packed:
    def __init__(self, value: Any) -> None:
        stream = io.BytesIO()
        pickler = _Pickler(stream)
        pickler.dump(value)
        self.whole = True  # False if it reaches a global that cannot be pickled, which the import then makes anew
        while pickler.attributes:
            attribute = pickler.attributes.pop()
            if _can_pickle(attribute):
                pickler.dump(attribute)
            else:
                self.whole = False
        pickler.dump(None)
        self._pickle = stream.getvalue()
        self._files = _users_files()
        self.words = pickler.words  # every string and path in it
        self.our_modules = sorted(word for word in self.words & sys.modules.keys() if word.startswith("stylebench."))

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """The value. Within the block, users' modules are imported from the sources that came with it."""
        finder = _Finder(self._files)
        sys.meta_path.insert(0, finder)
        try:
            unpickler = pickle.Unpickler(io.BytesIO(self._pickle))
            value = unpickler.load()
            for owner, name, sent in iter(unpickler.load, None):
                imported = vars(owner).get(name, getattr(owner, name, ...))
                if not _alike(imported, sent):  # an equal one keeps its identity
                    setattr(owner, name, sent)
            yield value
        finally:
            sys.meta_path.remove(finder)


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.words: set[str] = set()
        self.attributes: list[tuple[Any, str, Any]] = []  # owner, name and value

    def persistent_id(self, value: Any) -> None:
        if isinstance(value, str | Path):
            self.words.add(str(value))

    def reducer_override(self, value: Any) -> Any:
        """Pickle calls it once for each object."""
        if isinstance(value, types.ModuleType):
            if _is_imported(value.__name__):
                self._add(value, members(vars(value)))
        elif isinstance(value, type):
            if _is_imported(value.__module__) and "<" not in value.__qualname__:
                self._add(value, members(vars(value)))
        elif callable(value):
            function = inspect.unwrap(value) if "__wrapped__" in getattr(value, "__dict__", {}) else value
            if isinstance(function, types.FunctionType) and _is_imported(function.__globals__.get("__name__")):
                self._add(sys.modules[function.__globals__["__name__"]], reached_globals(function))
                if function is value:  # its file may be newer than its import
                    self._add(function, {"__code__": function.__code__})
        return super().reducer_override(value)

    def _add(self, owner: Any, values: dict[str, Any]) -> None:
        self.attributes += [(owner, name, value) for name, value in values.items()]


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self, files: dict[str, tuple[str, bytes]]) -> None:
        self._files = files

    def find_spec(self, name: str, *_: Any) -> Any:
        if name not in self._files:
            return None
        path, source = self._files[name]
        return importlib.util.spec_from_file_location(name, path, loader=_Loader(name, path, source))


class _Loader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, source: bytes) -> None:
        super().__init__(name, path)
        self._source = source

    def get_code(self, name: str) -> types.CodeType:
        watch.stand_in(self.path, self._source)
        return self.source_to_code(self._source, self.path)


def _is_imported(module: str | None) -> bool:
    """Whether it is a user's, and goes by name. Cloudpickle sends a script's own code whole."""
    return module != "__main__" and is_users_module(module)


def _alike(first: Any, second: Any) -> bool:
    with suppress(Exception):  # an object can refuse to be hashed in any way
        return first is second or hash_values(first) == hash_values(second)
    return False


def _can_pickle(value: Any) -> bool:
    with suppress(Exception):  # an object can refuse in any way
        return bool(cloudpickle.dumps(value))
    return False


def _users_files() -> dict[str, tuple[str, bytes]]:
    """By module, its path and its source."""
    files = {}
    for name, module in list(sys.modules.items()):
        spec: Any = module.__spec__ if _is_imported(name) else None
        if spec and spec.name == name and str(spec.origin).endswith(".py"):
            with suppress(OSError):
                if id(spec) not in _sent:
                    _sent[id(spec)] = spec, Path(spec.origin).read_bytes()
                files[name] = spec.origin, _sent[id(spec)][1]
    return files
