"""Against a real Slurm, which .ci/start-slurm starts."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from user import CIRCLES, finish, refused, run, start, wait_until

from stylebench.results.records import read_records

pytest.importorskip("submitit")  # its import resets logging, which would close the capture of a running test
SMOKE = f"--dataset {CIRCLES} --criterion speed --preset smoke --device cpu"


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def _has_test_cluster():
    return shutil.which("sinfo") and "SLURM_CONF" in os.environ and "stylebench-test" in slurm("sinfo", "-h", "-o%P")


needs_slurm = pytest.mark.skipif(not _has_test_cluster(), reason="needs the Slurm of .ci/start-slurm")


@needs_slurm
def test_jobs_wait_for_each_other_survive_a_requeue_and_give_the_local_numbers(empty_cache):
    command = f"evaluate --algo sciql {SMOKE} --set critic_steps=20000"
    options = "--executor slurm --slurm-partition stylebench-test --slurm-minutes 7"
    process = start(f"{command} {options}", env=os.environ | {"STYLEBENCH_CHECKPOINT_SECONDS": "0"})
    wait_until(lambda: list(empty_cache.glob("stages/*/checkpoint.safetensors")), process)
    jobs = [line.split() for line in slurm("squeue", "-h", "-Si", "-o%i %T %l %E").splitlines()]
    assert [job[1:3] for job in jobs] == [["RUNNING", "7:00"], ["PENDING", "7:00"], ["PENDING", "7:00"]]
    assert jobs[0][0] in jobs[1][3]
    assert jobs[1][0] in jobs[2][3]
    slurm("scontrol", "requeue", jobs[0][0])  # what the scheduler does to a job that it pre-empts

    def restarted():
        slurm("scontrol", "update", f"JobId={jobs[0][0]}", "StartTime=now")  # or Slurm holds it for two minutes
        job = slurm("scontrol", "show", "job", jobs[0][0])
        return "Restarts=1" in job and "JobState=RUNNING" in job

    wait_until(restarted, process)
    finish(process)
    run("cache clear stages")
    run(f"{command} --out local")
    on_slurm, local = ([record.labels for record, _ in read_records(Path(out))] for out in ("results", "local"))
    assert on_slurm == local


@needs_slurm
@pytest.mark.parametrize("option", ["--slurm-partition nowhere", "--slurm-gres gpu:1"])
def test_what_the_cluster_lacks_is_refused(option):
    command = f"evaluate --algo bc --dataset {CIRCLES} --criterion speed --executor slurm {option}"
    assert "Slurm refused a job" in refused(command)


def test_without_slurm_the_error_says_so(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "no `sbatch`" in refused(f"evaluate --algo bc --dataset {CIRCLES} --criterion speed --executor slurm")
