"""What stylebench asks of Slurm. Scripts stand in for it, and no job runs."""

import re
from pathlib import Path

import pytest
from user import CIRCLES, refused, run, stand_in

pytest.importorskip("submitit")
COMMAND = f"evaluate --algo cbc --dataset {CIRCLES} --criterion speed --preset smoke --executor slurm"


@pytest.fixture
def submit(empty_cache, monkeypatch):
    """Returns the scripts of the job that trains and of the one that rolls out."""
    stand_in("sbatch", 'n=$(ls job.* 2>/dev/null | wc -l); cp "$1" job.$n; env > inherited; echo "1$n;a"', monkeypatch)
    stand_in("squeue", 'echo "$@" >> asked', monkeypatch)
    stand_in("sacct", 'echo "$@" >> asked', monkeypatch)
    stand_in("srun", "", monkeypatch)
    monkeypatch.setattr("stylebench.engine.slurm.LEAST_POLL_SECONDS", 0)

    def scripts(options="", **variables):
        for name, text in variables.items():
            monkeypatch.setenv(name, text)
        assert "Slurm job 10 did not finish" in run(f"{COMMAND} {options}", status=1)
        return Path("job.0").read_text(), Path("job.1").read_text()

    return scripts


def resources(script):
    return set(re.findall(r"^#SBATCH --([\w-]*(?:gpu|gres|tres)\S*)", script, re.MULTILINE))


@pytest.mark.parametrize(
    ("options", "variables", "training", "rollouts"),
    [
        ("--device gpu", {}, {"gres=gpu:1"}, set()),
        ("--slurm-gres gpu:a100:1", {}, {"gres=gpu:a100:1"}, set()),
        ("--slurm-option gres=gpu:1,tmp:9G", {}, {"gres=gpu:1,tmp:9G"}, {"gres=tmp:9G"}),
        ("--slurm-gres tmp:9G --device gpu", {}, {"gres=tmp:9G,gpu:1"}, {"gres=tmp:9G"}),
        ("--slurm-option gpus=1 --slurm-option mem-per-gpu=9G", {}, {"gpus=1", "mem-per-gpu=9G"}, set()),
        ("--slurm-option gpus-per-node=a100:1 --device gpu", {}, {"gpus-per-node=a100:1"}, set()),
        ("--slurm-option tres-per-task=gres/gpu=1", {}, {"tres-per-task=gres/gpu=1"}, set()),
        ("", {"SBATCH_GPUS": "1"}, {"gpus=1"}, set()),
        ("--slurm-gres gpu:1", {"SBATCH_GPUS": "4"}, {"gres=gpu:1"}, set()),
    ],
)
def test_only_a_job_that_trains_holds_a_gpu_and_it_trains_there(submit, options, variables, training, rollouts):
    first, second = submit(options, **variables)
    assert (resources(first), resources(second)) == (training, rollouts)
    assert "JAX_PLATFORMS=cuda" in first and "JAX_PLATFORMS=cpu" in second
    assert "export CUDA_VISIBLE_DEVICES" not in first  # Slurm's choice
    assert "SBATCH_GPUS" not in Path("inherited").read_text()


@pytest.mark.parametrize(
    ("options", "variables"),
    [("--slurm-gres tmp:9G", {}), ("--slurm-option gpus=0", {}), ("--device cpu", {"SBATCH_GRES": "gpu:1"})],
)
def test_without_a_gpu_every_job_is_on_the_cpu(submit, options, variables):
    for script in submit(options, **variables):
        assert "JAX_PLATFORMS=cpu" in script and not any("gpu" in each for each in resources(script))


def test_a_job_inherits_nothing_that_clashes_with_its_options(submit):
    clashing = {"SLURM_MEM_PER_CPU": "8000", "CUDA_VISIBLE_DEVICES": "3", "SBATCH_PARTITION": "b", "SBATCH_WAIT": "1"}
    kept = {"SLURM_CONF": "here", "SBATCH_ACCOUNT": "lab"}
    script, _ = submit("--slurm-partition a", SBATCH_TIMELIMIT="90", **clashing | kept)
    inherited = {line.partition("=")[0] for line in Path("inherited").read_text().splitlines()}
    assert inherited >= kept.keys() and inherited.isdisjoint(clashing)
    assert "--partition=a\n" in script and "--time=90\n" in script


def test_jobs_on_another_cluster_are_looked_for_there(submit):
    submit("--slurm-option clusters=second")
    assert {line.split()[0] for line in Path("asked").read_text().splitlines()} == {"--clusters=second"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--slurm-option gpus=1 --device cpu", "would leave idle"),
        ("--slurm-option clusters=a,b", "one cluster"),
        ("--slurm-option quiet", "for itself"),
        ("--slurm-setup '#SBATCH --gpus=1'", "--slurm-option"),
    ],
)
def test_options_that_cannot_work_are_refused(options, cause):
    assert cause in refused(f"{COMMAND} {options}")


def test_an_sbatch_that_names_no_job_is_a_clear_error(submit, monkeypatch):
    stand_in("sbatch", "echo Thank you", monkeypatch)
    assert "named no job: 'Thank you'" in refused(COMMAND)
