"""Options that several commands take, and printing."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

if TYPE_CHECKING:
    from stylebench.api.grid import Grid

Force = Annotated[bool, Option("--force", help="Replace an existing dataset, once the new one is complete.")]
Device = Annotated[str, Option(metavar="auto|cpu|gpu", help="auto takes the GPUs if there are any.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Worker processes. [default: one a core, or a few a GPU]")]
Criteria = Annotated[
    list[str] | None,
    Option("--criterion", metavar="C", help="A name, a TOML file, module:name, or A+B; repeats. [default: all]"),
]
Seeds = Annotated[int | None, Option(metavar="N", help="At most 100. [default: 1; 5 with --preset paper]")]
FirstSeed = Annotated[int, Option(metavar="S", help="Tune from 100 up, and report from 0.")]
Preset = Annotated[str, Option(metavar="fast|paper|smoke", help="The training budget.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one of the preset's settings; repeats.")
]
Executor = Annotated[str, Option(metavar="local|slurm", help="Where the stages run.")]
SlurmPartition = Annotated[str | None, Option(metavar="NAME", help="[default: the cluster's]")]
SlurmMinutes = Annotated[int | None, Option(metavar="N", help="A job's time limit. [default: 240]")]
SlurmGres = Annotated[str | None, Option(metavar="GRES", help="[default: gpu:1 with --device gpu]")]
SlurmMaxJobs = Annotated[int | None, Option(metavar="N", help="Queued or running at once. [default: 100]")]
SlurmOption = Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="Of sbatch, such as qos=long; repeats.")]
SlurmSetup = Annotated[list[str] | None, Option(metavar="LINE", help="Of shell, to run first in every job; repeats.")]
Sweep = Annotated[
    list[str] | None, Option(metavar="KEY=A,B", help="Run with each of these values; repeats, and gives the product.")
]
Log = Annotated[str | None, Option(metavar="tensorboard", help="Also write curves there (the tensorboard extra).")]
ProtocolFilter = Annotated[str, Option("--protocol", metavar="NAME", help="Show the episodes of this protocol.")]
DryRun = Annotated[bool, Option("--dry-run", help="List what would run and what is cached, and stop.")]
Results = Annotated[
    list[Path] | None, Argument(help="Folders or .jsonl files of records. [default: the shipped results]")
]
PresetFilter = Annotated[str | None, Option("--preset", metavar="P", help="Show the runs of this preset.")]
SettingsFilter = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Show the runs that were given this --set; repeats.")
]
DatasetFilter = Annotated[list[str] | None, Option("--dataset", metavar="D", help="Show this dataset; repeats.")]
CriterionFilter = Annotated[list[str] | None, Option("--criterion", metavar="C", help="Show this criterion; repeats.")]
AlgorithmFilter = Annotated[list[str] | None, Option("--algo", metavar="NAME", help="Show this algorithm; repeats.")]
SuiteFilter = Annotated[str | None, Option("--suite", metavar="NAME", help="Or a TOML file. [default: every suite]")]
RunResults = Annotated[Path, Option("--results", metavar="DIR", help="For module:name: the --out that it ran with.")]
RunDataset = Annotated[str | None, Option("--dataset", metavar="D", help="For module:name, if it ran on several.")]
RunSeed = Annotated[int | None, Option("--seed", metavar="S", help="For module:name. [default: its first]")]
Ranges = Annotated[
    list[str] | None,
    Option("--range", metavar="RANGES", help="A prompt of scmb-ranges, as in speed=3.7,torso_height=:0.55; repeats."),
]
PolicyCriterion = Annotated[
    str | None, Option("--criterion", metavar="C", help="Which a pretrained policy or a method obeys; or your own.")
]
Shipped = Annotated[bool, Option("--shipped", help="Put the shipped results beside yours.")]
Paper = Annotated[bool, Option("--paper", help="Put the SCIQL paper's figures beside ours, marked as the paper's.")]


class _Command(TyperCommand):
    def get_help(self, ctx: Any) -> str:
        """Without the Python types that Typer prints, such as <list[str]>."""
        return re.sub(r" <[\w\[\]]+>", lambda match: " " * len(match[0]), super().get_help(ctx))


def help_with_example(arguments: str) -> dict[str, Any]:
    return {"cls": _Command, "epilog": f"\b\nExample:\n  stylebench {arguments}"}  # \b keeps it from being wrapped


def print_columns(rows: Sequence[Sequence[Any]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_plan(grid: "Grid") -> None:
    print_columns(grid.listing().to_numpy().tolist())
    print(grid.summary())
