"""Commands for datasets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from stylebench.cli.options import Force, help_with_example, print_columns
from stylebench.errors import StylebenchError

app = Typer()

TERMINATIONS = Option(
    metavar="failure|success|either|timeout",
    help="What a termination means, where the environment does not say: a fall, a goal, whichever the info "
    "is_success says, or neither.",
)
KeepJumps = Annotated[bool, Option("--keep-jumps", help="Take a jump back to the start for a step, and not a reset.")]
CRITERION = Option(metavar="C", help="A TOML file, module:name, or a card such as halfcheetah/speed; repeats.")
ReferenceReturns = Annotated[
    tuple[float, float] | None,
    Option(metavar="LOW HIGH", help="[default: those stated, or the worst and best episodes]"),
]


@app.command("list", **help_with_example("list"))
def list_everything() -> None:
    """List the datasets and their criteria, suites, algorithms, protocols, pretrained policies and demonstrators."""
    import csv

    from stylebench.data import registry, store
    from stylebench.data.suites import find_suite, shipped_suites
    from stylebench.files import shipped
    from stylebench.generation.demonstrators import shipped_demonstrators
    from stylebench.methods.catalogue import installed_algorithms, shipped_algorithms
    from stylebench.protocols.protocol import shipped_protocols
    from stylebench.report.descriptions import descriptions

    rows = [("DATASET", "STATE", "CRITERIA")]
    for name in registry.dataset_names():
        try:
            card = store.read_metadata(name).card if store.exists(name) else registry.find_card(name)
            rows.append((name, "generated" if store.exists(name) else "not generated", ", ".join(card.by_name)))
        except StylebenchError:
            rows.append((name, "damaged", f"see `stylebench verify {name}`"))
    print_columns(rows)
    print()
    print_columns([("SUITE", "DESCRIPTION"), *((name, each.description) for name, each in shipped_suites().items())])
    print()
    ours = {name: descriptions()[name] for name in [*find_suite().algorithms, *shipped_algorithms()]}
    print_columns([("ALGORITHM", "DESCRIPTION"), *ours.items(), *installed_algorithms().items()])
    print()
    print_columns(
        [("IMITATOR", "DESCRIPTION"), *((name, descriptions()[name]) for name in shipped_algorithms("imitate"))]
    )
    print()
    print_columns([("PROTOCOL", "DESCRIPTION"), *((p.name, p.description) for p in shipped_protocols().values())])
    print()
    print_columns(list(csv.reader((shipped("leaderboard") / "pretrained.csv").read_text("utf-8").splitlines())))
    print()
    print_columns(
        [("DEMONSTRATOR", "ENVIRONMENT"), *((d.name, d.environment) for d in shipped_demonstrators().values())]
    )


@app.command(**help_with_example("info circle2d-navigate-v0"))
def info(dataset: Annotated[str, Argument(help="A name from `stylebench list`.")]) -> None:
    """Print a dataset's datasheet: its labels, their shares and how it was made."""
    from stylebench.data import metadata, registry, store

    card = registry.find_card(dataset)
    print(metadata.datasheet(card, store.read_metadata(card.name) if store.exists(card.name) else None), end="")


@app.command(**help_with_example("generate circle2d-navigate-v0 --episodes 20"))
def generate(
    datasets: Annotated[list[str], Argument(help="Names from `stylebench list`, or recipe files.")],
    episodes: Annotated[int | None, Option(metavar="N", help="At most 10,000. Makes a variant, NAME-eN-v0.")] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Makes a variant, NAME-sS-v0.")] = None,
    force: Force = False,
) -> None:
    """Generate datasets and publish them through Minari. Prints their ids."""
    from stylebench.generation import generate

    for dataset in datasets:  # a mistake in the last must not wait for the first
        generate.find_recipe(dataset, episodes, seed)
    for dataset in datasets:
        print(f"stylebench/{generate.generate(dataset, episodes=episodes, seed=seed, force=force)}", flush=True)


@app.command(**help_with_example("verify circle2d-navigate-v0"))
def verify(datasets: Annotated[list[str], Argument(help="Names from `stylebench list`.")]) -> None:
    """Read every episode, and check it against the dataset's content hash."""
    from stylebench.data import registry, store
    from stylebench.progress import bar

    for name in [registry.find_card(dataset).name for dataset in datasets]:
        if not store.exists(name):
            raise StylebenchError(f"{name} has not been generated. Run: stylebench generate {name}")
        metadata = store.read_metadata(name)
        with bar(f"Reading {name}") as progress:
            store.read_arrays(name, metadata, progress)
        registry.check_pinned(name, metadata.content_hash)
        print(f"{name}: ok, {metadata.total_steps:,} steps, hash {metadata.content_hash}")


@app.command(**help_with_example("annotate hopper/random-v0 --criterion lean.toml"))
def annotate(
    minari_id: Annotated[str, Argument(help="The id of a local Minari dataset.")],
    criterion: Annotated[list[str], CRITERION],
    name: Annotated[str | None, Option(help="Of the copy. [default: the original's, with -labelled]")] = None,
    env: Annotated[str | None, Option(metavar="[MODULE:]ID", help="In place of the environment that it names.")] = None,
    reference_returns: ReferenceReturns = None,
    terminations: Annotated[str | None, TERMINATIONS] = None,
    label_noise: Annotated[float, Option(metavar="P", help="The chance that a stored label is wrong.")] = 0.0,
    seed: Annotated[int, Option(metavar="S", help="Of the label noise.")] = 0,
    keep_jumps: KeepJumps = False,
    force: Force = False,
) -> None:
    """Publish a labelled copy of any Minari dataset, and register it. Prints its id."""
    from stylebench.generation.annotate import annotate

    copy = annotate(
        minari_id,
        criterion,
        name=name,
        env=env,
        reference_returns=reference_returns,
        terminations=terminations,
        label_noise=label_noise,
        seed=seed,
        keep_jumps=keep_jumps,
        force=force,
    )
    print(f"stylebench/{copy}")


@app.command("import", **help_with_example("import cheetah.hdf5 --name my-cheetah-v0 --card halfcheetah-fixed-v0"))
def import_file(
    file: Annotated[Path, Argument(help="An .npz or HDF5 file with observations, actions and rewards.")],
    name: Annotated[str, Option(help="Of the dataset, such as my-data-v0.")],
    card: Annotated[
        str | None, Option(metavar="DATASET", help="Whose environment, criteria and reference returns apply.")
    ] = None,
    env: Annotated[str | None, Option(metavar="[MODULE:]ID", help="A Gymnasium id, in place of --card.")] = None,
    criterion: Annotated[list[str] | None, CRITERION] = None,
    columns: Annotated[str | None, Option(metavar="A:B", help="Keep the observations' columns A to B - 1.")] = None,
    layout: Annotated[
        str | None,
        Option(metavar="d4rl|final-row", help="Whether a terminal row is the last step or the state after it."),
    ] = None,
    episode_rows: Annotated[
        int | None, Option(metavar="N", help="End an episode after so many rows, where no flag does.")
    ] = None,
    reference_returns: ReferenceReturns = None,
    terminations: Annotated[str | None, TERMINATIONS] = None,
    keep_jumps: KeepJumps = False,
    force: Force = False,
) -> None:
    """Publish the episodes of a flat file with labels, and register them. Prints the dataset's id."""
    from stylebench.generation.annotate import import_dataset

    import_dataset(
        file,
        name,
        card=card,
        env=env,
        criteria=criterion or (),
        columns=columns,
        layout=layout,
        episode_rows=episode_rows,
        reference_returns=reference_returns,
        terminations=terminations,
        keep_jumps=keep_jumps,
        force=force,
    )
    print(f"stylebench/{name}")


@app.command(**help_with_example("ngsim trajectories-0400-0415.txt --lane 1 --name i80-lane1-v0"))
def ngsim(
    files: Annotated[list[Path], Argument(help="NGSIM's .txt or .csv of one period each, or its combined export.")],
    name: Annotated[str, Option(help="Of the dataset, such as i80-v0.")],
    location: Annotated[str | None, Option(metavar="i-80|us-101", help="Needed where the files hold both.")] = None,
    lane: Annotated[int | None, Option(metavar="N", help="Keep this lane alone, without steering.")] = None,
    force: Force = False,
) -> None:
    """Publish recorded freeway traffic, with recovered actions and labels. Prints the dataset's id."""
    from stylebench.generation.driving import ngsim

    print(f"stylebench/{ngsim(files, name, location=location, lane=lane, force=force)}")
