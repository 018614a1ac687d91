"""Running one batch of stages in this process. Every executor ends up here."""

import pickle
from itertools import groupby

from stylebench.code.pickling import pack, unpack
from stylebench.code.tracebacks import describe
from stylebench.engine import cache
from stylebench.engine.stage import Failures, StageBatch
from stylebench.errors import StylebenchError
from stylebench.progress import Progress


def pack_batch(batch: StageBatch) -> bytes:
    try:
        return pickle.dumps(([stage.key for stage in batch], pack(batch)))
    except (TypeError, pickle.PicklingError) as error:
        raise StylebenchError(
            f"cannot send {batch[0].title} to a worker: {error}. Make that object inside your function, or keep it "
            "at the top of an importable module."
        ) from None


def run_packed(packed: bytes, progress: Progress = lambda fraction: None) -> Failures:
    keys, contents = pickle.loads(packed)
    try:
        batch = unpack(contents)
    except Exception as error:  # it imports users' modules
        return dict.fromkeys(keys, describe(error))
    return run_batch(batch, progress)


def run_batch(batch: StageBatch, progress: Progress) -> Failures:
    """A stage is passed over if one that it needs has failed."""
    failures: Failures = {}
    with cache.locked(stage.key for stage in batch):
        for _, alike in groupby(batch, lambda stage: stage.shape):
            ready = [stage for stage in alike if not stage.done and all(each.done for each in stage.needs.values())]
            try:
                failures |= ready[0].run_together(ready, progress) if ready else {}
            except Exception as error:
                failures |= {stage.key: describe(error) for stage in ready}
    return failures
