"""The `stylebench` command. Commands import what they need when they run, so that `--help` is quick."""

import _thread
import atexit
import gc
import io
import os
import sys
import threading
from typing import Annotated, Any

import typer

from stylebench.cli import archetypes, cache, datasets, imitation, own, plot, results, runs
from stylebench.errors import StylebenchError, TrainingError

app = typer.Typer(
    help="The benchmark for offline reinforcement learning with style.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for commands in (datasets, runs, imitation, results, own):
    app.add_typer(commands.app)
for group in (plot, archetypes, cache):
    app.add_typer(group.app, name=group.__name__.rpartition(".")[2], no_args_is_help=True)


def _print_version(asked: bool) -> None:
    if asked:
        from stylebench.machine import versions

        print("stylebench", versions("stylebench")["stylebench"])
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None: ...


def _repeat_lost_interrupt(failure: Any) -> None:
    """Python drops a Ctrl-C that lands in a destructor, and h5py runs many. It is sent again a moment later."""
    if failure.exc_type is KeyboardInterrupt:
        threading.Timer(0.005, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(failure)


def main() -> None:
    """Exits with 1 when a run failed, 2 for a mistake in the input or the setup, and 130 on Ctrl-C."""
    sys.unraisablehook = _repeat_lost_interrupt
    # Imports and records make many objects that last. Searching them for cycles took a third of a table's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # tables hold ± and –, whatever the locale
    try:
        app(prog_name="stylebench")
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (StylebenchError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, TrainingError) else 2)
