"""Commands that show results."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from stylebench.assignments import parse_assignments
from stylebench.cli import options
from stylebench.cli.options import (
    Paper,
    PresetFilter,
    ProtocolFilter,
    Results,
    SettingsFilter,
    Shipped,
    help_with_example,
)
from stylebench.errors import StylebenchError

app = Typer()


@app.command(**help_with_example("leaderboard results --shipped --table ranking --criterion speed"))
def leaderboard(
    results: Results = None,
    format: Annotated[
        str | None, Option(metavar="md|csv|latex|json|html", help="[default: by the ending of --out, or md]")
    ] = None,
    suite: options.SuiteFilter = None,
    dataset: options.DatasetFilter = None,
    criterion: options.CriterionFilter = None,
    algo: options.AlgorithmFilter = None,
    preset: PresetFilter = None,
    assignments: SettingsFilter = None,
    protocol: ProtocolFilter = "hold",
    table: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="ranking, versus, alignment, style-task, tradeoff, robustness, sweep, estimators, relabelling, parts, "
            "changes, fidelity, falls, goals, combinations, transition-kl, statistics or imitation; repeats.",
        ),
    ] = None,
    against: Annotated[str | None, Option(metavar="NAME", help="What --table versus compares the others with.")] = None,
    by: Annotated[
        list[str] | None, Option(metavar="LEVEL", help="dataset, criterion or label; repeats. [default: the first two]")
    ] = None,
    column: Annotated[
        list[str] | None, Option(metavar="NAME", help="Show this column, such as a method or device; repeats.")
    ] = None,
    rename: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="Show a method, a column or a dataset so; repeats.")
    ] = None,
    intervals: Annotated[bool, Option("--intervals", help="95% bootstrap intervals in place of ±.")] = False,
    paper: Paper = False,
    shipped: Shipped = False,
    allow_mixed_data: Annotated[bool, Option("--allow-mixed-data", help="Accept differing dataset hashes.")] = False,
    out: Annotated[Path | None, Option(metavar="PATH", help="[default: standard output]")] = None,
) -> None:
    """Print the tables of result records."""
    from stylebench.files import check_export, write_text
    from stylebench.report.board import Board
    from stylebench.report.choice import Choice
    from stylebench.report.leaderboard import export, format_of, gather
    from stylebench.report.selection import Query
    from stylebench.report.styling import Styling

    format = format_of(format, out and check_export(out))
    styling = Styling.of(column or [], rename or [])
    if against:
        table, algo = list(dict.fromkeys([*(table or []), "versus"])), algo and [*algo, against]
    query = Query(
        choice=Choice.of(dataset, criterion, algo, suite),
        preset=preset,
        overrides=parse_assignments(assignments or []),
        protocol=protocol,
        shipped=shipped,
        mixed_data=allow_mixed_data,
        tables=table or [],
    )
    board = Board(gather(results or [], query), intervals, paper, against)
    text = export(board, format, table or [], by or [], styling)
    if out:
        write_text(out, text)
    else:
        print(text, end="")


@app.command(**help_with_example("validate results"))
def validate(results: Annotated[list[Path], Argument(help="Folders or .jsonl files of records.")]) -> None:
    """Check that results can be submitted to the leaderboard."""
    from stylebench.api import submission

    print("\n".join(submission.validate(results)))


@app.command(**help_with_example("render crawling --out crawling.gif"))
def render(
    source: Annotated[str, Argument(help="A policy's name or file, module:name, a dataset or an archetype.")],
    out: Annotated[Path, Option(metavar="PATH", help="A .gif, or with the video extra an .mp4.")] = Path("render.gif"),
    label: Annotated[list[str] | None, Option(metavar="L", help="A policy's prompt; repeats. [default: all]")] = None,
    schedule: Annotated[
        str | None, Option(metavar="L,L,...", help="One episode, with each of these prompts in turn for an equal time.")
    ] = None,
    criterion: options.PolicyCriterion = None,
    ranges: options.Ranges = None,
    results: options.RunResults = Path("results"),
    dataset: options.RunDataset = None,
    seed: options.RunSeed = None,
    preset: PresetFilter = None,
    assignments: SettingsFilter = None,
    episode: Annotated[int, Option(metavar="N", help="Which episode.")] = 0,
    steps: Annotated[int, Option(metavar="N", help="At most 1,000.")] = 200,
    size: Annotated[int, Option(metavar="PIXELS", help="Of each panel, from 64 to 480.")] = 240,
) -> None:
    """Make a video, without a display. Prints its path."""
    from stylebench.api.subjects import Which, find_subject, is_policy
    from stylebench.files import check_export
    from stylebench.pictures import video

    which = Which(results, dataset, seed, preset, tuple(parse_assignments(assignments or []).items()))
    if not is_policy(source) and (label or schedule is not None or criterion or which != Which()):
        raise StylebenchError("--label, --schedule and the options that choose a policy suit no dataset or archetype.")
    if ranges and (not is_policy(source) or label or schedule is not None):
        raise StylebenchError("--range gives a policy's prompts, in place of --label or --schedule.")
    subject = find_subject(source, criterion, which, ranges or []) if is_policy(source) else source
    video.render(subject, check_export(out), video.Prompting(label or [], schedule), episode, steps, size)
    print(out)
