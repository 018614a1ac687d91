import importlib
import os
import sys
import textwrap

import pytest

# Tiny networks take longer to compile than to train. `make test-wheel` runs with XLA's defaults.
os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1",
)


def pytest_configure():
    """Each of xdist's processes keeps to its own cores, or the commands of all would pin their workers to the first."""
    if worker := os.environ.get("PYTEST_XDIST_WORKER"):
        cores, count = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
        os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) % len(cores) :: count])


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    """Tests share small datasets and compiled programs, and never see the user's."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MINARI_DATASETS_PATH", str(root / "minari"))
        patch.setenv("STYLEBENCH_CACHE", str(root / "cache"))
        patch.setenv("JAX_COMPILATION_CACHE_DIR", str(root / "compiled"))
        patch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # which gains the folder of each module that a card names


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STYLEBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def empty_store(tmp_path, monkeypatch, empty_cache):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    return tmp_path / "minari"


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a user's module and imports it afresh."""

    def write(source, name="mine"):
        (tmp_path / f"{name}.py").write_text("import os, numpy as np, stylebench\n" + textwrap.dedent(source))
        sys.modules.pop(name, None)
        names.add(name)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    names = set()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield write
    for name in names:
        sys.modules.pop(name, None)
