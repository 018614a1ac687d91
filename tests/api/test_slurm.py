"""Against a real Slurm, which .ci/start-slurm starts."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from user import CIRCLES, finish, records, refused, run, stand_in, start, wait_until

from stylebench.engine.cluster import why_ended

pytest.importorskip("submitit")  # its import resets logging, which would close the capture of a running test
pytestmark = pytest.mark.xdist_group("slurm")  # they read one queue
SMOKE = f"--dataset {CIRCLES} --criterion speed --preset smoke --device cpu"


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def _has_test_cluster():
    return shutil.which("sinfo") and "SLURM_CONF" in os.environ and "stylebench-test" in slurm("sinfo", "-h", "-o%P")


needs_slurm = pytest.mark.skipif(not _has_test_cluster(), reason="needs the Slurm of .ci/start-slurm")


@needs_slurm
def test_jobs_wait_for_each_other_survive_a_requeue_and_give_the_local_numbers(empty_cache):
    command = f"evaluate --algo sciql {SMOKE} --set critic_steps=10000"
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
    on_slurm, local = ([record.labels for record in records(out)] for out in ("results", "local"))
    assert on_slurm == local


@needs_slurm
def test_under_a_cap_and_killed_halfway_it_adopts_its_jobs_and_runs_no_stage_twice(empty_cache, module, monkeypatch):
    """A cap needs Slurm's database, so a script gives the refusal, in Slurm's words."""
    cap = 'echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1'
    stand_in("sbatch", f'[ $(squeue -h | wc -l) -lt 2 ] || {{ touch refused; {cap}; }}\nexec $real "$@"', monkeypatch)
    module("""
        import time

        def train(task):
            open(f"trained {task.seed} {os.getpid()} {os.environ.get('GREETING')}", "w").close()
            while not os.path.exists("go"):
                time.sleep(0.05)
            return lambda observations, labels: np.full((len(labels), 2), task.seed)

        method = stylebench.Method(train=train)
    """)
    command = f"evaluate --algo mine:method --algo cbc {SMOKE} --seeds 2"
    options = "--executor slurm --slurm-minutes 5 --slurm-option comment=mine --slurm-setup 'export GREETING=hello'"
    process = start(f"{command} {options}")
    wait_until(lambda: Path("refused").exists() and len(list(Path().glob("trained *"))) == 2, process)
    process.kill()
    planned = int(re.search(r"(\d+) to submit", process.communicate()[1])[1])
    assert set(slurm("squeue", "-h", "-o%k %m").splitlines()) == {"mine 3G"}
    process = start(f"{command} {options}")
    adopted = next(line for line in process.stderr if "adopted" in line)
    Path("go").touch()
    finish(process)
    assert " 0 adopted" not in adopted
    assert sorted(path.name.split()[1::2] for path in Path().glob("trained *")) == [["0", "hello"], ["1", "hello"]]
    assert len(list(empty_cache.glob("slurm/*/*_log.out"))) == planned
    run("cache clear stages")
    run(f"{command} --out local")
    for remote, local in zip(records(), records("local"), strict=True):
        assert remote.labels == local.labels
        assert (remote.key == local.key) == (remote.algorithm == "cbc")  # the other read `go` and GREETING


@needs_slurm
def test_a_variable_that_only_the_job_has_outdates_a_result_when_its_setup_changes(empty_cache, module):
    module("""
        def train(task):
            action = float(os.environ["ACTION"]) * bool(os.environ["SLURM_JOB_ID"])
            return lambda observations, labels: np.full((len(labels), 2), action)

        method = stylebench.Method(train=train)
    """)
    command = f"evaluate --algo mine:method {SMOKE} --executor slurm --slurm-setup"
    run(f"{command} 'export ACTION=1'")
    assert "To run: nothing" in run(f"{command} 'export ACTION=1' --dry-run")
    assert "--slurm-setup has changed" in run(f"{command} 'export ACTION=0' --dry-run")


@needs_slurm
def test_from_inside_an_allocation_a_job_that_trains_gets_the_gpu_and_one_that_rolls_out_none(empty_cache, module):
    module("""
        def train(task):
            print(*map(os.environ.get, ["CUDA_VISIBLE_DEVICES", "JAX_PLATFORMS"]), file=open("seen", "w"), flush=True)
            return lambda observations, labels: np.zeros((len(labels), 2))

        method = stylebench.Method(train=train)
    """)
    command = f"evaluate --algo mine:method --algo random --dataset {CIRCLES} --criterion speed --preset smoke"
    options = "--executor slurm --slurm-option gpus=1 --slurm-option parsable"
    allocation = {"SLURM_JOB_ID": "5", "SLURM_MEM_PER_CPU": "8000", "CUDA_VISIBLE_DEVICES": "7"}
    finish(start(f"{command} {options}", env=os.environ | allocation))
    assert Path("seen").read_text() == "0 cuda\n"
    jobs = [slurm("scontrol", "show", "job", folder.name) for folder in empty_cache.glob("slurm/*/")]
    assert sorted("TresPerJob=gres" in job for job in jobs) == [False, True]


@needs_slurm
def test_a_job_that_slurm_ends_says_why(empty_cache):
    process = start(f"imitate --algo bco {SMOKE} --label slow --executor slurm --slurm-option begin=now+1hour")
    wait_until(lambda: slurm("squeue", "-h"), process)
    slurm("scancel", slurm("squeue", "-h", "-o%i").strip())
    assert "was cancelled" in process.communicate()[1]
    assert process.returncode == 1


@pytest.mark.parametrize(
    ("state", "log", "cause"),
    [
        ("FAILED", "slurmstepd: error: Detected 1 oom_kill event in StepId=7.0.", "out of memory"),
        ("TIMEOUT", "", "time limit"),
        (None, "*** JOB 7 ON n1 CANCELLED AT 2026-01-01T00:00:00 DUE TO NODE FAILURE, SEE SLURMCTLD LOG", "its node"),
    ],
)
def test_the_cause_is_read_from_the_state_or_the_log(state, log, cause, empty_cache, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (empty_cache / "slurm/7").mkdir(parents=True)
    (empty_cache / "slurm/7/7_0_log.err").write_text(log)
    assert cause in why_ended("7", state)


def test_a_failing_squeue_is_not_waited_for_forever(empty_cache, monkeypatch):
    stand_in("sbatch", "echo Submitted batch job 7", monkeypatch)
    stand_in("squeue", "echo Unable to contact slurm controller >&2; exit 1", monkeypatch)
    stand_in("srun", "exit 1", monkeypatch)
    monkeypatch.setattr("stylebench.engine.slurm.PATIENCE_SECONDS", 0)
    assert "keeps failing (Unable to contact" in refused(f"evaluate --algo bc {SMOKE} --executor slurm")


def test_the_papers_grid_keeps_to_a_window_of_jobs(empty_cache, monkeypatch):
    stand_in("sbatch", "echo >> submitted; echo Submitted batch job $$", monkeypatch)
    stand_in("squeue", "exit 1", monkeypatch)
    stand_in("srun", "exit 1", monkeypatch)
    monkeypatch.setattr("stylebench.engine.slurm.PATIENCE_SECONDS", 0)
    refused(f"evaluate --algo all --dataset {CIRCLES} --preset paper --seeds 1 --executor slurm --slurm-max-jobs 3")
    assert Path("submitted").read_text() == "\n" * 3


@needs_slurm
@pytest.mark.parametrize("option", ["--slurm-partition nowhere", "--slurm-gres gpu:9"])
def test_what_the_cluster_lacks_is_refused(option):
    command = f"evaluate --algo bc --dataset {CIRCLES} --criterion speed --executor slurm {option}"
    assert "Slurm refused a job" in refused(command)


def test_without_slurm_the_error_says_so(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "no `sbatch`" in refused(f"evaluate --algo bc --dataset {CIRCLES} --criterion speed --executor slurm")
