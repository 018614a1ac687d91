"""The options of JAX that change a result. A run takes them from the process that plans it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import jax

DEFAULTS = {
    "threefry_partitionable": True,
    "default_prng_impl": "threefry2x32",
    "enable_x64": False,
    "default_matmul_precision": None,
}


def current_mode() -> dict[str, Any]:
    """Those that are not at their default."""
    options = {option: getattr(jax, option).value for option in DEFAULTS}
    return {option: value for option, value in options.items() if value != DEFAULTS[option]}


@contextmanager
def in_mode(mode: dict[str, Any]) -> Iterator[None]:
    with ExitStack() as options:
        for option, value in (DEFAULTS | mode).items():
            options.enter_context(getattr(jax, option)(value))
        yield
