"""Commands that draw."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from stylebench.cli.options import Criteria, Paper, PresetFilter, ProtocolFilter, Results, SettingsFilter, Shipped
from stylebench.errors import check_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stylebench.criteria.criterion import Criterion
    from stylebench.data.dataset import Dataset

app = Typer(help="Draw results, datasets, policies or curves. Prints the picture's path.")

Out = Annotated[Path, Option(metavar="PATH", help="A .png, .svg or .pdf.")]
Episodes = Annotated[int, Option(metavar="N", help="How many to draw; at most 100.")]


@app.command()
def tradeoff(
    results: Results = None,
    preset: PresetFilter = None,
    assignments: SettingsFilter = None,
    protocol: ProtocolFilter = "hold",
    paper: Paper = False,
    shipped: Shipped = False,
    out: Out = Path("tradeoff.png"),
) -> None:
    """Style against return, with each family's front."""
    from stylebench.methods.settings import parse_assignments
    from stylebench.report import plots
    from stylebench.report.board import Board
    from stylebench.report.leaderboard import gather

    selection = gather(results or [], preset, parse_assignments(assignments or []), shipped, protocol=protocol)
    _save(plots.tradeoff(Board(selection, with_paper=paper)), out)


@app.command()
def labels(dataset: str, criterion: Criteria = None, out: Out = Path("labels.png")) -> None:
    """Each label's share of a dataset."""
    from stylebench.report import plots

    _save(plots.label_histograms(*_labelled(dataset, criterion)), out)


@app.command()
def trajectories(
    dataset: str, criterion: Criteria = None, episodes: Episodes = 30, out: Out = Path("trajectories.png")
) -> None:
    """A Circle2d dataset's paths, coloured by label."""
    from stylebench.report import plots

    check_count("--episodes", episodes, 100)
    _save(plots.trajectories(*_labelled(dataset, criterion), episodes), out)


@app.command()
def rollouts(
    policy: Annotated[Path, Argument(help="A .safetensors file from results/policies.")],
    episodes: Episodes = 3,
    out: Out = Path("rollouts.png"),
) -> None:
    """What a trained policy does for each prompt."""
    from stylebench.methods.policy import load_policy
    from stylebench.report import plots

    _save(plots.rollouts(load_policy(policy), check_count("--episodes", episodes, 100)), out)


@app.command()
def losses(
    results: Annotated[Path, Argument(help="The --out folder of `evaluate`.")] = Path("results"),
    match: Annotated[str, Option(metavar="TEXT", help="Only the curves with this in their DATASET/FILE name.")] = "",
    out: Out = Path("losses.png"),
) -> None:
    """Each stage's loss curves."""
    from stylebench.report import curves

    _save(curves.losses(results, match), out)


@app.command()
def curves(
    results: Annotated[Path, Argument(help="The --out folder of `evaluate`.")] = Path("results"),
    match: Annotated[str, Option(metavar="TEXT", help="Only the curves with this in their DATASET/FILE name.")] = "",
    out: Out = Path("curves.png"),
) -> None:
    """The scores during training, and each stage's losses."""
    from stylebench.report import curves

    _save(curves.scores_and_losses(results, match), out)


@app.command()
def switch(
    results: Results = None,
    preset: PresetFilter = None,
    assignments: SettingsFilter = None,
    protocol: ProtocolFilter = "switch",
    shipped: Shipped = False,
    out: Out = Path("switch.png"),
) -> None:
    """Alignment against the steps since the prompt changed."""
    from stylebench.methods.settings import parse_assignments
    from stylebench.report.board import Board
    from stylebench.report.leaderboard import gather
    from stylebench.report.robustness import after_change

    selection = gather(results or [], preset, parse_assignments(assignments or []), shipped, protocol=protocol)
    _save(after_change(Board(selection)), out)


@app.command()
def imitation(results: Results = None, preset: PresetFilter = None, out: Out = Path("imitation.png")) -> None:
    """The learning curves of `imitate`, and DPO's prediction gap against its return."""
    from stylebench.report.imitation import learning_curves
    from stylebench.report.leaderboard import gather

    _save(learning_curves(gather(results or [], preset, tables=["imitation"]).imitations), out)


def _labelled(name: str, wanted: list[str] | None) -> tuple["Dataset", list["Criterion"]]:
    from stylebench.api.pairs import find_pairs
    from stylebench.generation.generate import load_dataset

    [(card, criteria)] = find_pairs([name], wanted or [])
    return load_dataset(card.name), criteria


def _save(figure: "Figure", out: Path) -> None:
    from stylebench.files import check_export
    from stylebench.report import plots

    plots.save(figure, check_export(out))
    print(out)
