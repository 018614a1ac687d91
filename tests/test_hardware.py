from pathlib import Path

import pytest
from user import refused

from stylebench import machine
from stylebench.engine.hardware import find_hardware

GB = 10**9


@pytest.mark.parametrize(
    ("own", "files", "workers"),
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 8),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/job/step", {"job/memory.max": 4 * GB, "job/step/memory.max": "max"}, 2),
        ("0::/", {"memory.max": GB}, 1),
        ("3:cpu,cpuacct:/job", {"cpu/job/cpu.cfs_quota_us": 200_000, "cpu/job/cpu.cfs_period_us": 50_000}, 4),
        ("3:cpu:/\n4:memory:/", {"cpu/cpu.cfs_quota_us": -1, "memory/memory.limit_in_bytes": 8 * GB}, 5),
    ],
)
def test_workers_keep_to_a_containers_limits(own, files, workers, monkeypatch):
    for name, text in (files | {"own": own}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "CGROUPS", Path())
    monkeypatch.setattr(machine, "OWN_CGROUPS", Path("own"))
    monkeypatch.setattr(machine, "usable_cores", lambda: range(8))
    monkeypatch.setattr("os.sysconf", lambda name: 2**20)
    assert find_hardware("cpu", None).workers == workers


def test_a_gpu_plugin_that_does_not_start_says_why(monkeypatch, capsys):
    Path("jax_plugins").mkdir()
    Path("jax_plugins/old.py").write_text("def initialize():\n    raise RuntimeError('the driver is too old')")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    monkeypatch.delenv("JAX_PLATFORMS", raising=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert find_hardware("auto", None).platform == "cpu"
    assert "the driver is too old" in capsys.readouterr().err
    assert "cuda12" in refused("evaluate --algo bc --device gpu")
