"""The options of JAX that change a result. A stage takes them from the process that plans it, and into its key."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import jax

JaxMode = dict[str, Any]

FORMAT_1_MODE: JaxMode = {  # JAX's defaults, which a record without a key is taken to have had
    "threefry_partitionable": True,
    "default_prng_impl": "threefry2x32",
    "enable_x64": False,
    "default_matmul_precision": None,
}


def current_mode() -> JaxMode:
    return {option: getattr(jax, option).value for option in FORMAT_1_MODE}


@contextmanager
def in_mode(mode: JaxMode) -> Iterator[None]:
    with ExitStack() as options:
        for option, value in mode.items():
            options.enter_context(getattr(jax, option)(value))
        yield
