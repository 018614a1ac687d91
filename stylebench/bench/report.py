"""The parts of the benchmark, each of which yields lines of Markdown."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

from stylebench.bench import d3rlpy, data, driving, grids, growth, importing, stages
from stylebench.engine.hardware import Hardware, find_hardware
from stylebench.errors import StylebenchError, unknown
from stylebench.machine import processor_name, usable_cores

QUICK_PARTS = ("learning", "data", "scale")


def run(parts: Sequence[str], device: str, d3rlpy_python: Path | None) -> Iterator[str]:
    known: dict[str, Callable[[Hardware], Iterator[str]]] = {
        "learning": stages.learning,
        "data": data.report,
        "scale": stages.scale,
        "samplers": data.samplers,
        "protocols": data.protocols,
        "growth": growth.report,
        "import": importing.report,
        "driving": driving.report,
        "sharing": grids.sharing,
        "grid": grids.grid,
        "d3rlpy": lambda hardware: d3rlpy.report(str(d3rlpy_python)),
    }
    for part in parts:
        if part not in known:
            raise unknown("part", part, known)
    if "d3rlpy" in parts and not (d3rlpy_python and d3rlpy_python.is_file()):
        raise StylebenchError(
            "--part d3rlpy needs --d3rlpy-python; `make test-extras` creates .venv-d3rlpy/bin/python."
        )
    hardware = find_hardware(device, None)
    yield f"# {processor_name()}, {len(usable_cores())} cores"
    for part in parts or QUICK_PARTS:
        yield f"\n## {part}\n"
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, STYLEBENCH_CACHE=cache):
            yield from known[part](hardware)
