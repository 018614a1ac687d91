import subprocess
import sys
from pathlib import Path

import pytest
from user import CIRCLES, records, refused, run

from stylebench import machine
from stylebench.api.evaluate import Evaluation
from stylebench.api.grid import Grid
from stylebench.engine.hardware import Hardware, find_hardware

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


def test_jax_knows_the_flags_for_a_gpu(monkeypatch):
    """It aborts on one that it does not know, on any device."""
    monkeypatch.setenv("XLA_FLAGS", Hardware("gpu", 1).variables()["XLA_FLAGS"])
    subprocess.run([sys.executable, "-c", "import jax; jax.numpy.ones(2).sum()"], check=True)


@pytest.mark.parametrize(("allowed", "seen"), [(None, ["0", "1"]), ("5,GPU-ab", ["5", "GPU-ab"])])
def test_each_worker_sees_only_its_own_gpu(allowed, seen, module, empty_cache, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if allowed:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", allowed)
    module("""
        def train(task):
            open(f"saw {os.environ['CUDA_VISIBLE_DEVICES']}", "w").close()
            return lambda observations, labels: np.zeros((len(labels), 2))

        method = stylebench.Method(train=train)
    """)
    trials = Evaluation("mine:method", CIRCLES, "speed", seeds=2, preset="smoke").trials("gpu")
    Grid(trials, Path("results"), Hardware("gpu", workers=2, devices=2)).run()
    assert sorted(path.name.removeprefix("saw ") for path in Path().glob("saw *")) == seen


def test_a_shells_choice_of_a_gpu_does_not_reach_a_worker_on_the_cpu(empty_cache, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORM_NAME", "gpu")
    monkeypatch.setenv("JAX_DEFAULT_DEVICE", "gpu")
    run(f"evaluate --algo bc --dataset {CIRCLES} --criterion speed --preset smoke --device cpu")
    assert len(records()) == 1


@pytest.mark.parametrize("variable", ["JAX_PLATFORMS", "JAX_PLATFORM_NAME"])
def test_a_shells_choice_of_the_cpu_is_named_when_a_gpu_is_asked_for(variable, monkeypatch):
    monkeypatch.delenv("JAX_PLATFORMS", raising=False)
    monkeypatch.setenv(variable, "cpu")
    assert f"under {variable}=cpu" in refused("evaluate --algo bc --device gpu")
