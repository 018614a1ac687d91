"""Commands that train."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from stylebench.cli import options
from stylebench.cli.options import help_with_example
from stylebench.errors import import_extra

if TYPE_CHECKING:
    from stylebench.api.grid import Grid

app = Typer()

MOST_SHOWN_BY_LABEL = 10  # cells of a table; a larger run prints its scores by criterion, and draws nothing


@app.command(**help_with_example("evaluate --algo sciql --dataset circle2d-navigate-v0 --criterion speed"))
def evaluate(
    algo: Annotated[list[str], Option(metavar="NAME", help="A name, module:name, or all: the paper's ten; repeats.")],
    dataset: Annotated[list[str] | None, Option(metavar="D", help="Repeats. [default: the paper's five]")] = None,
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
    from stylebench.api.transition_kl import measure_policies

    if transition_kl:
        import_extra("umap", "imitation")
    request = Evaluation(algo, dataset or [], criterion or [], protocol or [], score_every, **options.runs(locals()))
    grid = request.run(options.execution(locals()))
    if dry_run:
        return options.print_plan(grid)
    if transition_kl:
        measure_policies(grid)
    if grid.records:
        _show(grid)
    grid.raise_failures()


def _show(grid: "Grid") -> None:
    from stylebench.methods.pretrained import load_policy
    from stylebench.progress import notice
    from stylebench.report import plots, tables
    from stylebench.report.table import to_markdown
    from stylebench.results.outputs import policy_path
    from stylebench.tensors import DamagedFile

    firsts = list(
        {entry.cell: entry for entry in grid.entries if entry.cell.seed == grid.entries[0].cell.seed}.values()
    )
    few = len(firsts) <= MOST_SHOWN_BY_LABEL and not grid.swept
    shown = tables.of_run(list(grid.records.values()), by_label=few, swept=bool(grid.swept))
    print("\n".join(map(to_markdown, shown)), flush=True)
    notice(f"Records, policies and loss curves are in {grid.out}.")
    for path in (policy_path(entry, grid.out) for entry in firsts if few and entry.cell.card.plane):
        with suppress(DamagedFile):  # or missing, as a method of a user's own leaves no file
            plots.save(plots.rollouts(load_policy(path)), path.with_suffix(".png"))
            notice(f"Prompted rollouts: {path.with_suffix('.png')}")


@app.command(**help_with_example("bench --part learning"))
def bench(
    part: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="learning, data, scale (the default three), samplers, protocols, import, sharing, grid or d3rlpy; "
            "repeats.",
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
