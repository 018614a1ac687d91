"""The global generators that users' code may draw from."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import wrapt


@contextmanager
def seeded(*entropy: int) -> Iterator[None]:
    """Seeds Python's, numpy's and PyTorch's for the block, and then puts them back as they were."""
    [seed] = np.random.SeedSequence(entropy).generate_state(1).tolist()
    inside = True

    def seed_torch(torch: Any) -> None:
        if inside:
            torch.manual_seed(seed)

    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        torch = sys.modules.get("torch")
        if torch:
            gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
            restore.enter_context(torch.random.fork_rng(gpus))
        random.seed(seed)
        np.random.seed(seed)
        wrapt.register_post_import_hook(seed_torch, "torch")  # at once, or when the block imports it
        try:
            yield
        finally:
            inside = False
