"""Commands for the SAC policies behind the datasets of bodies."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from stylebench.cli.options import Device, Jobs, help_with_example
from stylebench.errors import check_count, import_extra

app = Typer(help="Train or measure the SAC policies that generate a body's datasets.")

Names = Annotated[list[str] | None, Argument(help="Such as height-crawling. [default: all nine]")]
Body = Annotated[str | None, Option(metavar="NAME", help="Whose archetypes. [default: halfcheetah]")]


@app.command(**help_with_example("archetypes train height-crawling"))
def train(
    names: Names = None,
    out: Annotated[Path, Option(metavar="DIR", help="For the actors and their cards.")] = Path("archetypes"),
    body: Body = None,
    recipe: Annotated[Path | None, Option(metavar="PATH", help="[default: the body's, in generators/]")] = None,
    device: Device = "auto",
    jobs: Jobs = None,
) -> None:
    """Train archetypes with Stable-Baselines3 (the sac extra). Takes hours; run it again to resume."""
    from stylebench.files import check_writable
    from stylebench.generation.sac_recipe import load_recipe

    plan = load_recipe(recipe, body)
    chosen = list(dict.fromkeys(map(plan.full_name, names or plan.archetypes)))
    check_writable(out)
    import_extra("stable_baselines3", "sac")
    from stylebench.generation.sac_run import train_archetypes

    train_archetypes(plan, chosen, out, device, None if jobs is None else check_count("--jobs", jobs, 256))
    print(out)


@app.command(**help_with_example("archetypes report height-crawling --episodes 5"))
def report(
    names: Names = None,
    body: Body = None,
    folder: Annotated[Path | None, Option(metavar="DIR", help="The --out of `train`. [default: the shipped]")] = None,
    episodes: Annotated[int, Option(metavar="N", help="At most 1,000.")] = 20,
    criterion: Annotated[
        list[str] | None, Option(metavar="C", help="Print its labels' shares instead: a name or a card; repeats.")
    ] = None,
) -> None:
    """Roll each archetype out with sampled actions, and print how it behaves."""
    from stylebench.api.archetypes import behaviour, label_shares
    from stylebench.generation.actors import load_actor, shipped_folder
    from stylebench.generation.sac_recipe import load_recipe
    from stylebench.report.table import to_markdown

    plan, folder = load_recipe(body=body), folder or shipped_folder(body)
    check_count("--episodes", episodes, 1000)
    actors = {name: load_actor(name, folder) for name in map(plan.full_name, names or plan.archetypes)}
    tables = label_shares(actors, plan, episodes, criterion) if criterion else [behaviour(actors, plan, episodes)]
    print("\n".join(map(to_markdown, tables)), end="")
