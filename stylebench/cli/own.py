"""Commands that bring a style in, and take a policy away."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from stylebench.cli.options import Ranges, help_with_example
from stylebench.errors import StylebenchError, import_extra

app = Typer()


@app.command("learn-criterion", **help_with_example("learn-criterion my-logs-v0 clips.csv --name sneaky"))
def learn_criterion(
    dataset: Annotated[str, Argument(help="A name from `stylebench list`, or a local Minari id.")],
    clips: Annotated[Path, Argument(help="A CSV file of episode,start,end,label. Steps count from 0, without end.")],
    name: Annotated[str, Option(help="Of the criterion, whose card is NAME.toml.")],
    force: Annotated[bool, Option("--force", help="Replace an existing card.")] = False,
) -> None:
    """Fit a criterion to clips that you have labelled. Prints its agreement on clips that it was not fitted to."""
    from stylebench.generation import learn
    from stylebench.report.table import Figure, Row, Table, to_markdown

    path, labels, confusion, step_agreement = learn.learn_criterion(dataset, clips, name, force)
    rows: list[Row] = []
    for label, counts in zip(labels, confusion, strict=True):
        rows.append([label, *(Figure(count, style=".0f") for count in counts)])
    note = (
        f"It agrees with {100 * confusion.trace() / confusion.sum():.1f}% of {confusion.sum()} clips, and with "
        f"{step_agreement:.1f}% of their steps. Each clip is judged by a fit that held its episode out. "
        "A row is the label that clips were given, and a column the one that most of their steps got."
    )
    print(to_markdown(Table(f"Agreement of {path}", note, ["given", *labels], rows)), end="")


@app.command(**help_with_example("export scmb/halfcheetah-vary-v0 --criterion speed --out speed.onnx"))
def export(
    policy: Annotated[str, Argument(help="A file from results/policies, or a pretrained policy.")],
    out: Annotated[Path, Option(metavar="PATH", help="An .onnx file.")],
    criterion: Annotated[str | None, Option(metavar="C", help="What a pretrained policy obeys.")] = None,
    ranges: Ranges = None,
) -> None:
    """Write a policy as ONNX (the onnx extra), with its scaling, features and clipping inside. Prints its path."""
    from stylebench.files import check_export
    from stylebench.methods.pretrained import load_for_ranges, load_policy

    if check_export(out).suffix.lower() != ".onnx":
        raise StylebenchError(f"cannot tell the format of {out}. End it with .onnx.")
    if ":" in policy and not Path(policy).exists():
        raise StylebenchError(f"{policy} is a method of your own, whose policy only its own framework can export.")
    import_extra("onnx", "onnx")
    from stylebench.methods.export import export_policy

    export_policy(load_for_ranges(policy, ranges, criterion) if ranges else load_policy(policy, criterion), out)
    print(out)
