"""Audit events for what Python reports none of: a file that is sought in vain, and the usual native readers."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import wrapt

# By module, what opens the file that its first argument names.
READERS = {
    "h5py": "File.__init__",
    "pyarrow.parquet.core": "read_table",
    **dict.fromkeys(["safetensors.numpy", "safetensors.torch", "safetensors.flax"], "safe_open"),
}


@functools.cache
def report_native_reads() -> None:
    """For the rest of this process, which must be a worker."""
    stat = os.stat

    def reporting_stat(path: Any, **options: Any) -> os.stat_result:
        try:
            return stat(path, **options)
        except FileNotFoundError:
            sys.audit("stylebench.miss", path)
            raise

    os.stat = reporting_stat  # type: ignore[assignment]
    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        abilities.add(reporting_stat)
    for module, name in READERS.items():
        wrap = functools.partial(wrapt.wrap_function_wrapper, name=name, wrapper=_reporting)
        wrapt.register_post_import_hook(wrap, module)


def _reporting(reader: Callable[..., Any], instance: Any, arguments: Any, options: Any) -> Any:
    mode = options.get("mode", arguments[1] if arguments[1:] else "r")
    writes = isinstance(mode, str) and mode[:1] in ("w", "x", "a")
    if arguments:
        sys.audit("open", arguments[0], None, os.O_WRONLY if writes else os.O_RDONLY)
    return reader(*arguments, **options)
