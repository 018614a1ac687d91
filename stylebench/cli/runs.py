"""Commands that train."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from stylebench.cli.options import Assignments, Criteria, Device, FirstSeed, Jobs, Preset, Seeds, print_columns
from stylebench.errors import StylebenchError, import_extra, unknown

if TYPE_CHECKING:
    from stylebench.harness.evaluate import Sweep
    from stylebench.harness.records import Record

app = Typer()

MOST_SHOWN_BY_LABEL = 10  # cells of a table; a larger run prints its scores by criterion, and draws nothing


@app.command()
def evaluate(
    algo: Annotated[list[str], Option(metavar="NAME", help="A name, module:name, or all: the paper's ten; repeats.")],
    dataset: Annotated[list[str] | None, Option(metavar="D", help="Repeats. [default: the five shipped]")] = None,
    criterion: Criteria = None,
    seeds: Seeds = None,
    first_seed: FirstSeed = 0,
    preset: Preset = "fast",
    assignments: Assignments = None,
    out: Annotated[Path, Option(metavar="DIR", help="For records, policies and loss curves.")] = Path("results"),
    device: Device = "auto",
    jobs: Jobs = None,
    executor: Annotated[str, Option(metavar="local|slurm", help="Where the stages run.")] = "local",
    slurm_partition: Annotated[str | None, Option(metavar="NAME", help="[default: the cluster's]")] = None,
    slurm_minutes: Annotated[int | None, Option(metavar="N", help="A job's time limit. [default: 240]")] = None,
    slurm_gres: Annotated[str | None, Option(metavar="GRES", help="[default: gpu:1 with --device gpu]")] = None,
    transition_kl: Annotated[
        bool, Option("--transition-kl", help="Also compare each prompt's motion with the data's (imitation extra).")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would run and what is cached, and stop.")] = False,
) -> None:
    """Train algorithms, roll them out and print their scores. Run it again to resume."""
    from stylebench.harness import cache
    from stylebench.harness.evaluate import Request, Sweep
    from stylebench.harness.settings import parse_assignments
    from stylebench.harness.slurm import Cluster
    from stylebench.imitation.offline import with_transition_kl

    if executor not in ("local", "slurm"):
        raise unknown("executor", executor, ["local", "slurm"])
    cluster = Cluster(slurm_partition, slurm_minutes, slurm_gres)
    if executor == "local" and cluster != Cluster():
        raise StylebenchError("the --slurm options need --executor slurm.")
    if transition_kl:
        import_extra("umap", "imitation")
    overrides = parse_assignments(assignments or [])
    request = Request(algo, dataset or [], criterion or [], seeds, first_seed, preset, overrides)
    sweep = Sweep.of(request, out, device, jobs, cluster if executor == "slurm" else None, generate=not dry_run)
    if dry_run:
        print_columns([("cached" if cache.is_done(stage.key) else "run", stage.title) for stage in sweep.stages])
        print(sweep.summary())
        return
    if records := list(sweep.run()):
        _show(sweep, with_transition_kl(sweep.cells, records, out) if transition_kl else records)
    sweep.raise_failures()


def _show(sweep: "Sweep", records: list["Record"]) -> None:
    from stylebench.harness.outputs import policy_path
    from stylebench.harness.policy import load_policy
    from stylebench.progress import notice
    from stylebench.report import plots, tables
    from stylebench.report.board import Board
    from stylebench.report.selection import Selection
    from stylebench.report.table import to_markdown

    firsts = [cell for cell in sweep.cells if cell.seed == sweep.cells[0].seed]
    few = len(firsts) <= MOST_SHOWN_BY_LABEL
    board = Board(Selection(records[0].preset, records[0].overrides, records, records))
    shown = [tables.run_scores(board, by_label=few), *tables.build(board, ["combinations", "transition-kl"], [])]
    print("\n".join(map(to_markdown, shown)), flush=True)
    notice(f"Records, policies and loss curves are in {sweep.out}.")
    for path in (policy_path(cell, sweep.out) for cell in firsts if few and cell.card.plane):
        if path.exists():
            plots.save(plots.rollouts(load_policy(path)), path.with_suffix(".png"))
            notice(f"Prompted rollouts: {path.with_suffix('.png')}")


@app.command()
def bench(
    part: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="learning, data, scale, sharing, grid, d3rlpy; repeats. [default: the first 3]"),
    ] = None,
    device: Device = "auto",
    d3rlpy_python: Annotated[
        Path | None, Option(metavar="PATH", help="The Python of an environment with d3rlpy.")
    ] = None,
) -> None:
    """Measure this machine's speed at each step of the benchmark. Prints Markdown."""
    from stylebench.bench.report import run

    for line in run(part or [], device, d3rlpy_python):
        print(line, flush=True)
