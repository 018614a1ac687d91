"""How the command that plans a run was started.

A worker or a Slurm job has other environment variables than its command, and a later command can see only its own.
So a variable counts as the command had it, and where a job's differs, the lines that set the job up count too.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from stylebench.files import digest


class Launch(NamedTuple):
    variables: dict[str, str]  # digests, as the values may be secret
    setup: str

    @classmethod
    def here(cls, setup: Sequence[str] = ()) -> "Launch":
        return cls({name: digest(value) for name, value in os.environ.items()}, digest(list(setup)))

    def variable(self, name: str) -> str:
        return self.variables.get(name, digest(None))


_launches: list[Launch] = []


def current_launch() -> Launch:
    return _launches[-1] if _launches else Launch.here()


@contextmanager
def launched(launch: Launch) -> Iterator[None]:
    _launches.append(launch)
    try:
        yield
    finally:
        _launches.pop()
