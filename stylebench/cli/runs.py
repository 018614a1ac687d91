"""Commands that train."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from stylebench.assignments import parse_assignments, parse_sweep
from stylebench.cli import options
from stylebench.cli.options import help_with_example
from stylebench.errors import import_extra

if TYPE_CHECKING:
    from stylebench.api.grid import Grid

app = Typer()

MOST_SHOWN_BY_LABEL = 10  # runs; a larger run prints its scores by criterion, and draws nothing


@app.command(**help_with_example("evaluate --algo sciql --dataset circle2d-navigate-v0 --criterion speed"))
def evaluate(
    algo: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name, module:name, or all: the paper's ten; repeats.")
    ] = None,
    suite: Annotated[
        str | None, Option(metavar="NAME", help="Or a TOML file. Without --algo, all of it runs. [default: main]")
    ] = None,
    dataset: Annotated[list[str] | None, Option(metavar="D", help="Repeats. [default: the suite's]")] = None,
    criterion: options.Criteria = None,
    protocol: Annotated[
        list[str] | None,
        Option(metavar="P", help="A name, all, a TOML file or module:name; repeats. [default: hold]"),
    ] = None,
    seeds: options.Seeds = None,
    first_seed: options.FirstSeed = 0,
    preset: options.Preset = "fast",
    assignments: options.Assignments = None,
    sweep: options.Sweep = None,
    score_every: Annotated[int | None, Option(metavar="N", help="Also score every N steps of training.")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="For records, policies and loss curves.")] = Path("results"),
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    executor: options.Executor = "local",
    slurm_partition: options.SlurmPartition = None,
    slurm_minutes: options.SlurmMinutes = None,
    slurm_gres: options.SlurmGres = None,
    slurm_max_jobs: options.SlurmMaxJobs = None,
    slurm_option: options.SlurmOption = None,
    slurm_setup: options.SlurmSetup = None,
    log: options.Log = None,
    transition_kl: Annotated[
        bool, Option("--transition-kl", help="Also compare each prompt's motion with the data's (imitation extra).")
    ] = False,
    dry_run: options.DryRun = False,
) -> None:
    """Train methods, roll them out and print their scores. Run it again to resume."""
    from stylebench.api.evaluate import Evaluation
    from stylebench.api.request import Execution
    from stylebench.api.transition_kl import measure_policies

    if transition_kl:
        import_extra("umap", "imitation")
    runs: dict[str, Any] = {"seeds": seeds, "first_seed": first_seed, "preset": preset}
    runs |= {"settings": parse_assignments(assignments or []), "sweep": parse_sweep(sweep or [])}
    request = Evaluation(algo or [], dataset or [], criterion or [], protocol or [], score_every, suite, **runs)
    slurm: dict[str, Any] = {"partition": slurm_partition, "minutes": slurm_minutes, "gres": slurm_gres}
    slurm |= {"max_jobs": slurm_max_jobs, "options": slurm_option, "setup": slurm_setup}
    grid = request.run(Execution(out, device, jobs, executor, slurm, log, dry_run))
    if dry_run:
        return options.print_plan(grid)
    if transition_kl:
        measure_policies(grid)
    if grid.records:
        _show(grid)
    grid.raise_failures()


def _show(grid: "Grid") -> None:
    from stylebench.api.outputs import policy_path
    from stylebench.methods.pretrained import load_policy
    from stylebench.pictures.rollouts import rollouts
    from stylebench.pictures.subject import Subject
    from stylebench.progress import notice
    from stylebench.report import canvas, tables
    from stylebench.report.table import to_markdown
    from stylebench.tensors import DamagedFile

    first = grid.trials[0].run.seed
    firsts = list({trial.run.setup: trial for trial in grid.trials if trial.run.seed == first}.values())
    few = len(firsts) <= MOST_SHOWN_BY_LABEL and not grid.swept
    shown = tables.of_run(list(grid.records.values()), by_label=few, swept=bool(grid.swept))
    print("\n".join(map(to_markdown, shown)), flush=True)
    saved = any(policy_path(trial, grid.out).exists() for trial in firsts)
    notice(f"Records{', policies' if saved else ''} and loss curves are in {grid.out}.")
    if any(trial.method.traced for trial in firsts):
        notice("A Method's own policies stay in the cache, where `render` and `plot rollouts` find them by its name.")
    for trial in firsts:
        if not (few and trial.task.card.plane):
            continue
        path = policy_path(trial, grid.out)
        with suppress(DamagedFile):  # or missing, as a method of a user's own leaves no file
            policy = load_policy(path)
            canvas.save(rollouts(Subject(policy, policy.card, trial.task.criterion)), path.with_suffix(".png"))
            notice(f"Prompted rollouts: {path.with_suffix('.png')}")


@app.command(**help_with_example("bench --part learning"))
def bench(
    part: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="learning, data, scale (the default three), samplers, protocols, growth, import, driving, "
            "sharing, grid or d3rlpy; repeats.",
        ),
    ] = None,
    device: options.Device = "auto",
    d3rlpy_python: Annotated[
        Path | None, Option(metavar="PATH", help="The Python of an environment with d3rlpy.")
    ] = None,
) -> None:
    """Measure this machine's speed at each step of the benchmark. Prints Markdown."""
    from stylebench.bench.report import run

    for line in run(part or [], device, d3rlpy_python):
        print(line, flush=True)
