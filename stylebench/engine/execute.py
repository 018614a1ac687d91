"""Running one batch of stages in this process. Every executor ends up here."""

from itertools import groupby

from stylebench.engine import cache
from stylebench.engine.stage import Batch, Failures
from stylebench.errors import describe
from stylebench.progress import Progress


def run_batch(batch: Batch, progress: Progress = lambda fraction: None) -> Failures:
    """A stage is passed over if one that it needs has failed."""
    failures: Failures = {}
    with cache.locked(stage.key for stage in batch):
        for _, alike in groupby(batch, lambda stage: stage.shape):
            ready = [s for s in alike if not s.folder.done and all(needed.folder.done for needed in s.needs.values())]
            try:
                failures |= ready[0].run_together(ready, progress) if ready else {}
            except Exception as error:
                failures |= {stage.key: describe(error) for stage in ready}
    return failures
