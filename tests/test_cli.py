import re
import shlex
import subprocess
import sys
import tomllib

import pytest
import typer
from user import CIRCLES, ROOT, refused, run

from stylebench.cli.main import app

EVALUATE = "evaluate --algo sciql --dataset circle2d-inplace-v0"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("generate circle2d-inplace-v0 circle2d-inplce-v0", "Did you mean circle2d-inplace-v0"),
        ("generate circle2d-inplace-v0 --episodes 0", "from 1 to 10,000"),
        ("generate circle2d-inplace-v0 --episodes 10001", "from 1 to 10,000"),
        ("generate circle2d-inplace-v0 --seed -1", "--seed must be"),
        ("info cheetah", "halfcheetah-"),
        ("verify circle2d-inplace-v0", "Run: stylebench generate circle2d-inplace-v0"),
        ("evaluate --algo sicql", "Did you mean sciql"),
        ("evaluate --algo nowhere:algo", "cannot import 'nowhere'"),
        ("evaluate --algo bc --criterion postion", "Did you mean position"),
        (f"{EVALUATE} --criterion torso_height", "Choose from: position"),
        (f"{EVALUATE} --set betta=1", "Did you mean beta"),
        (f"{EVALUATE} --set beta", "KEY=VALUE"),
        (f"{EVALUATE} --set beta=nan", "beta"),
        (f"{EVALUATE} --set policy_steps=0", "policy_steps"),
        (f"{EVALUATE} --set relabel=current:0.5+random:0.6", "sum to 1"),
        (f"{EVALUATE} --preset quick", "Choose from: paper, fast, smoke"),
        (f"{EVALUATE} --seeds -1", "from 1 to 100"),
        (f"{EVALUATE} --jobs 0", "from 1 to 256"),
        (f"{EVALUATE} --out /dev/null/results", "not a writable folder"),
        (f"{EVALUATE} --slurm-minutes 5", "need --executor slurm"),
        ("leaderboard nowhere", "does not exist"),
        ("archetypes report upright", "angle-upright"),
        ("bench --part speed", "Choose from: learning"),
    ],
)
def test_a_mistake_exits_2_with_its_cause_before_any_work(empty_store, command, cause):
    assert cause in refused(command)
    assert not list(empty_store.rglob("*.hdf5"))


def test_asking_for_a_gpu_that_is_not_there_is_an_error(monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    assert "sees no GPU" in refused(f"evaluate --algo bc --dataset {CIRCLES} --device gpu")


def test_the_version():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert run("--version") == f"stylebench {declared}\n"


def commands(group, words=""):
    for name, command in group.commands.items():
        yield from commands(command, f"{name} ") if hasattr(command, "commands") else [(words + name, command)]


def test_every_commands_help_has_an_example_that_it_accepts_and_no_python_type():
    for name, command in commands(typer.main.get_command(app)):
        usage, _, example = run(f"{name} --help").partition(f"Example:\n    stylebench {name}")
        assert example and not re.search(r"<[a-z]+\[", usage), usage
        command.make_context(name, shlex.split(example))


def test_help_imports_nothing_heavy():
    log = subprocess.run([sys.executable, "-Ximporttime", "-m", "stylebench", "--help"], capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in log.stderr.splitlines()}
    assert "evaluate" in log.stdout
    assert not imported & {"jax", "pandas", "minari", "mujoco", "matplotlib", "pydantic"}
