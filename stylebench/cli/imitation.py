"""Commands of the state-only track."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from stylebench.assignments import parse_assignments, parse_sweep
from stylebench.cli import options
from stylebench.cli.options import help_with_example
from stylebench.errors import check_count, import_extra

app = Typer()


@app.command(**help_with_example("imitate --algo dpo --dataset circle2d-navigate-v0 --criterion speed --label slow"))
def imitate(
    algo: Annotated[list[str], Option(metavar="dpo|gaifo|bco|all", help="Repeats.")],
    dataset: Annotated[str | None, Option(metavar="D", help="Whose episodes demonstrate.")] = None,
    criterion: Annotated[str | None, Option(metavar="C", help="A name, a TOML file, module:name, or A+B.")] = None,
    label: Annotated[str | None, Option(metavar="L", help="The style to learn, by name or number.")] = None,
    demos_from: Annotated[
        str | None,
        Option(metavar="ID", help="Or the first episodes of a local Minari dataset, or of a shipped demonstrator."),
    ] = None,
    demos: Annotated[int | None, Option(metavar="N", help="How many episodes. [default: the preset's]")] = None,
    seeds: options.Seeds = None,
    first_seed: options.FirstSeed = 0,
    preset: options.Preset = "fast",
    assignments: options.Assignments = None,
    sweep: options.Sweep = None,
    out: Annotated[Path, Option(metavar="DIR", help="For records, policies and densities.")] = Path("results"),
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
    dry_run: options.DryRun = False,
) -> None:
    """Learn a style online, from demonstrations without actions or rewards. Run it again to resume."""
    from stylebench.api.imitate import Imitating
    from stylebench.api.request import Execution
    from stylebench.api.transition_kl import measure_imitators
    from stylebench.pictures import plots
    from stylebench.progress import notice
    from stylebench.report import canvas, imitation
    from stylebench.report.table import to_markdown

    runs: dict[str, Any] = {"seeds": seeds, "first_seed": first_seed, "preset": preset}
    runs |= {"settings": parse_assignments(assignments or []), "sweep": parse_sweep(sweep or [])}
    request = Imitating(algo, dataset, criterion, label, demos_from, demos, **runs)
    slurm: dict[str, Any] = {"partition": slurm_partition, "minutes": slurm_minutes, "gres": slurm_gres}
    slurm |= {"max_jobs": slurm_max_jobs, "options": slurm_option, "setup": slurm_setup}
    grid = request.run(Execution(out, device, jobs, executor, slurm, log, dry_run))
    if dry_run:
        return options.print_plan(grid)
    for path, densities in measure_imitators(grid).items():
        canvas.save(plots.densities(densities), path.with_suffix(".png"))
    if grid.records:
        print(to_markdown(imitation.table(list(grid.records.values()))), flush=True)
        notice(f"Records are in {out}, with the policies and their densities under imitators/.")
    grid.raise_failures()


@app.command(**help_with_example("expert InvertedPendulum-v5 --updates 20000"))
def expert(
    environment: Annotated[str, Argument(help="A Gymnasium id, such as InvertedPendulum-v5.")],
    updates: Annotated[int, Option(metavar="N", help="Of SAC.")] = 300_000,
    episodes: Annotated[int, Option(metavar="N", help="To publish; at most 100.")] = 4,
    seed: Annotated[int, Option(metavar="S")] = 0,
    name: Annotated[str | None, Option(metavar="ID", help="[default: such as hopper-expert-v0]")] = None,
    force: options.Force = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also save the actor and its card there.")] = None,
    like: Annotated[
        str | None, Option(metavar="BODY", help="Whose archetypes' SAC settings to use. [default: halfcheetah]")
    ] = None,
) -> None:
    """Train SAC (the sac extra), and publish its episodes for --demos-from. Prints their id; run it again to resume."""
    from stylebench.generation.recipes import MAX_SEED
    from stylebench.generation.sac_recipe import load_recipe

    settings = load_recipe(body=like).sac
    check_count("--updates", updates, 100_000_000)
    check_count("--episodes", episodes, 100)
    check_count("--seed", seed, MAX_SEED - 100, least=0)
    import_extra("stable_baselines3", "sac")
    from stylebench.generation.expert import publish_expert

    print(publish_expert(environment, settings, updates, episodes, seed, name, force, out))
