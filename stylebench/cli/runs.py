"""Commands that train."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from stylebench.cli import options
from stylebench.errors import import_extra

if TYPE_CHECKING:
    from stylebench.api.grid import Grid

app = Typer()

MOST_SHOWN_BY_LABEL = 10  # cells of a table; a larger run prints its scores by criterion, and draws nothing


@app.command()
def evaluate(
    algo: Annotated[list[str], Option(metavar="NAME", help="A name, module:name, or all: the paper's ten; repeats.")],
    dataset: Annotated[list[str] | None, Option(metavar="D", help="Repeats. [default: the five shipped]")] = None,
    criterion: options.Criteria = None,
    seeds: options.Seeds = None,
    first_seed: options.FirstSeed = 0,
    preset: options.Preset = "fast",
    assignments: options.Assignments = None,
    out: Annotated[Path, Option(metavar="DIR", help="For records, policies and loss curves.")] = Path("results"),
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    executor: options.Executor = "local",
    slurm_partition: options.SlurmPartition = None,
    slurm_minutes: options.SlurmMinutes = None,
    slurm_gres: options.SlurmGres = None,
    transition_kl: Annotated[
        bool, Option("--transition-kl", help="Also compare each prompt's motion with the data's (imitation extra).")
    ] = False,
    dry_run: options.DryRun = False,
) -> None:
    """Train algorithms, roll them out and print their scores. Run it again to resume."""
    from stylebench.api.evaluate import Evaluation
    from stylebench.api.transition_kl import measure_policies
    from stylebench.engine.slurm import find_cluster
    from stylebench.methods.settings import parse_assignments

    cluster = find_cluster(executor, partition=slurm_partition, minutes=slurm_minutes, gres=slurm_gres)
    if transition_kl:
        import_extra("umap", "imitation")
    settings = parse_assignments(assignments or [])
    request = Evaluation(
        algo, dataset or [], criterion or [], seeds=seeds, first_seed=first_seed, preset=preset, settings=settings
    )
    grid = request.grid(out, device, jobs, cluster, generate=not dry_run)
    if dry_run:
        return options.print_plan(grid)
    grid.run()
    if transition_kl:
        measure_policies(grid)
    if grid.records:
        _show(grid)
    grid.raise_failures()


def _show(grid: "Grid") -> None:
    from stylebench.methods.policy import load_policy
    from stylebench.progress import notice
    from stylebench.report import plots, tables
    from stylebench.report.board import Board
    from stylebench.report.selection import Selection, all_overrides
    from stylebench.report.table import to_markdown
    from stylebench.results.outputs import policy_path

    records = list(grid.records.values())
    firsts = [entry for entry in grid.entries if entry.cell.seed == grid.entries[0].cell.seed]
    few = len(firsts) <= MOST_SHOWN_BY_LABEL
    board = Board(Selection(records[0].preset, all_overrides(records), records, records))
    shown = [tables.run_scores(board, by_label=few), *tables.build(board, ["combinations", "transition-kl"], [])]
    print("\n".join(map(to_markdown, shown)), flush=True)
    notice(f"Records, policies and loss curves are in {grid.out}.")
    for path in (policy_path(entry, grid.out) for entry in firsts if few and entry.cell.card.plane):
        if path.exists():
            plots.save(plots.rollouts(load_policy(path)), path.with_suffix(".png"))
            notice(f"Prompted rollouts: {path.with_suffix('.png')}")


@app.command()
def bench(
    part: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="learning, data, scale, sharing, grid, d3rlpy; repeats. [default: the first 3]"),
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
