"""Running one batch of stages in this process. Every executor ends up here."""

import importlib
import os
import pickle
from contextlib import ExitStack
from itertools import groupby

from stylebench.code.launch import current_launch, launched
from stylebench.code.native import report_native_reads
from stylebench.code.pickling import Packed
from stylebench.code.tracebacks import describe
from stylebench.code.watch import watch
from stylebench.engine import cache
from stylebench.engine.stage import Failures, StageBatch
from stylebench.errors import StylebenchError
from stylebench.progress import Progress


def pack_batch(batch: StageBatch) -> bytes:
    try:
        return pickle.dumps(([stage.key for stage in batch], Packed(batch), current_launch()))
    except (TypeError, pickle.PicklingError) as error:
        raise StylebenchError(
            f"cannot send {batch[0].title} to a worker: {error}. Make that object inside your function, or keep it "
            "at the top of an importable module."
        ) from None


def run_packed(content: bytes, progress: Progress = lambda fraction: None) -> Failures:
    for variable in ("STYLEBENCH_CACHE", "MINARI_DATASETS_PATH"):  # users' code may change the working folder
        if os.environ.get(variable):
            os.environ[variable] = os.path.abspath(os.path.expanduser(os.environ[variable]))  # noqa: PTH100, PTH111
    keys, packed, launch = pickle.loads(content)
    for module in packed.our_modules:  # the libraries that these import are not users' code's
        importlib.import_module(module)
    report_native_reads()
    with launched(launch), watch.watching(), ExitStack() as stack:
        watch.mention(packed.words)
        try:
            batch = stack.enter_context(packed.opened())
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
                with watch.keeping(stage.folder.journal for stage in ready if stage.watched):
                    failures |= ready[0].run_together(ready, progress) if ready else {}
            except Exception as error:
                failures |= {stage.key: describe(error) for stage in ready}
    return failures
