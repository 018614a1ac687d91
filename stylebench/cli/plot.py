"""Commands that draw."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from stylebench.assignments import parse_assignments
from stylebench.cli import options
from stylebench.cli.options import (
    Criteria,
    Paper,
    PresetFilter,
    ProtocolFilter,
    Results,
    SettingsFilter,
    Shipped,
    help_with_example,
)
from stylebench.errors import check_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stylebench.criteria.criterion import Criterion
    from stylebench.data.dataset import Dataset
    from stylebench.report.choice import Choice
    from stylebench.report.selection import Selection

app = Typer(help="Draw results, datasets, policies or curves. Prints the picture's path.")

Out = Annotated[Path, Option(metavar="PATH", help="A .png, .svg or .pdf.")]
Episodes = Annotated[int, Option(metavar="N", help="How many to draw; at most 100.")]


@app.command(**help_with_example("plot tradeoff --dataset halfcheetah-fixed-v0 --paper"))
def tradeoff(
    results: Results = None,
    suite: options.SuiteFilter = None,
    dataset: options.DatasetFilter = None,
    criterion: options.CriterionFilter = None,
    algo: options.AlgorithmFilter = None,
    preset: PresetFilter = None,
    assignments: SettingsFilter = None,
    protocol: ProtocolFilter = "hold",
    paper: Paper = False,
    shipped: Shipped = False,
    out: Out = Path("tradeoff.png"),
) -> None:
    """Style against return, with each family's front."""
    from stylebench.report import plots
    from stylebench.report.board import Board
    from stylebench.report.choice import Choice

    chosen = _select(results, Choice.of(dataset, criterion, algo, suite), preset, assignments, protocol, shipped)
    _save(plots.tradeoff(Board(chosen, intervals=True, with_paper=paper)), out)


@app.command(**help_with_example("plot labels circle2d-navigate-v0"))
def labels(dataset: str, criterion: Criteria = None, out: Out = Path("labels.png")) -> None:
    """Each label's share of a dataset."""
    from stylebench.pictures import plots

    _save(plots.label_histograms(*_labelled(dataset, criterion)), out)


@app.command(**help_with_example("plot trajectories circle2d-navigate-v0 --criterion speed"))
def trajectories(
    dataset: str, criterion: Criteria = None, episodes: Episodes = 30, out: Out = Path("trajectories.png")
) -> None:
    """A Circle2d dataset's paths, coloured by label."""
    from stylebench.pictures import plots

    check_count("--episodes", episodes, 100)
    _save(plots.trajectories(*_labelled(dataset, criterion), episodes), out)


@app.command(
    **help_with_example("plot rollouts results/policies/circle2d-navigate-v0/speed/cbc-fast-seed0.safetensors")
)
def rollouts(
    policy: Annotated[str, Argument(help="A file from results/policies, a pretrained policy, or module:name.")],
    criterion: options.PolicyCriterion = None,
    results: options.RunResults = Path("results"),
    dataset: options.RunDataset = None,
    seed: options.RunSeed = None,
    preset: PresetFilter = None,
    assignments: SettingsFilter = None,
    episodes: Episodes = 3,
    out: Out = Path("rollouts.png"),
) -> None:
    """What a trained policy does for each prompt: the style's signal with its bins."""
    from stylebench.api.subjects import Which, find_subject
    from stylebench.pictures.rollouts import rollouts

    check_count("--episodes", episodes, 100)
    which = Which(results, dataset, seed, preset, tuple(parse_assignments(assignments or []).items()))
    _save(rollouts(find_subject(policy, criterion, which), episodes), out)


@app.command(**help_with_example("plot losses results --match critic"))
def losses(
    results: Annotated[Path, Argument(help="The --out folder of `evaluate`.")] = Path("results"),
    match: Annotated[str, Option(metavar="TEXT", help="Only the curves with this in their DATASET/FILE name.")] = "",
    out: Out = Path("losses.png"),
) -> None:
    """Each stage's loss curves."""
    from stylebench.report import curves

    _save(curves.losses(results, match), out)


@app.command(**help_with_example("plot curves results"))
def curves(
    results: Annotated[Path, Argument(help="The --out folder of `evaluate`.")] = Path("results"),
    match: Annotated[str, Option(metavar="TEXT", help="Only the curves with this in their DATASET/FILE name.")] = "",
    dataset: options.DatasetFilter = None,
    criterion: options.CriterionFilter = None,
    algo: options.AlgorithmFilter = None,
    out: Out = Path("curves.png"),
) -> None:
    """The scores during training, and each stage's losses."""
    from stylebench.report import curves
    from stylebench.report.choice import Choice

    _save(curves.scores_and_losses(results, match, Choice.of(dataset, criterion, algo)), out)


@app.command(**help_with_example("plot switch --algo cbc --algo sciql"))
def switch(
    results: Results = None,
    suite: options.SuiteFilter = None,
    dataset: options.DatasetFilter = None,
    criterion: options.CriterionFilter = None,
    algo: options.AlgorithmFilter = None,
    preset: PresetFilter = None,
    assignments: SettingsFilter = None,
    protocol: ProtocolFilter = "switch",
    shipped: Shipped = False,
    out: Out = Path("switch.png"),
) -> None:
    """Alignment against the steps since the prompt changed."""
    from stylebench.report import plots
    from stylebench.report.board import Board
    from stylebench.report.choice import Choice

    chosen = _select(results, Choice.of(dataset, criterion, algo, suite), preset, assignments, protocol, shipped)
    _save(plots.after_change(Board(chosen)), out)


@app.command(**help_with_example("plot imitation results"))
def imitation(
    results: Results = None,
    dataset: options.DatasetFilter = None,
    criterion: options.CriterionFilter = None,
    algo: options.AlgorithmFilter = None,
    preset: PresetFilter = None,
    out: Out = Path("imitation.png"),
) -> None:
    """The learning curves of `imitate`, and DPO's prediction gap against its return."""
    from stylebench.report import plots
    from stylebench.report.choice import Choice
    from stylebench.report.leaderboard import gather
    from stylebench.report.selection import Query

    query = Query(choice=Choice.of(dataset, criterion, algo), preset=preset, tables=["imitation"])
    _save(plots.learning_curves(gather(results or [], query).imitations), out)


def _select(
    results: list[Path] | None,
    choice: "Choice",
    preset: str | None,
    words: list[str] | None,
    protocol: str,
    shipped: bool,
) -> "Selection":
    from stylebench.report.leaderboard import gather
    from stylebench.report.selection import Query

    overrides = parse_assignments(words or [])
    return gather(
        results or [], Query(choice=choice, preset=preset, overrides=overrides, protocol=protocol, shipped=shipped)
    )


def _labelled(name: str, wanted: list[str] | None) -> tuple["Dataset", list["Criterion"]]:
    from stylebench.api.tasks import find_tasks
    from stylebench.generation.generate import load_dataset

    [(card, criteria)] = find_tasks([name], wanted or [])
    return load_dataset(card.name), criteria


def _save(figure: "Figure", out: Path) -> None:
    from stylebench.files import check_export
    from stylebench.report import canvas

    canvas.save(figure, check_export(out))
    print(out)
