"""The errors that a user can act on, and the wording they share."""

import difflib
import importlib
import traceback
from collections.abc import Iterable
from types import ModuleType


class StylebenchError(Exception):
    """A mistake in the input or the setup. The message names the cause and the fix."""


class TrainingError(StylebenchError):
    """Part of a run failed. Everything that did not depend on it was finished and saved."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> StylebenchError:
    """The error for a name that is not among `choices`, nearest choices first."""
    choices = list(choices)
    nearest = difflib.get_close_matches(name.strip().lower(), choices, n=3, cutoff=0.5)
    hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
    listing = f" Choose from: {', '.join(choices)}." if len(choices) <= 20 or not nearest else ""
    return StylebenchError(f"unknown {kind} {name!r}.{hint}{listing}")


def check_count(name: str, value: int, most: int, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise StylebenchError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return value


def check_device(device: str) -> None:
    devices = "auto", "cpu", "gpu"
    if device not in devices:
        raise unknown("device", device, devices)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise StylebenchError(
            f"this needs {module}, which the {extra!r} extra installs: "
            f'run `pip install ".[{extra}]"` in a stylebench checkout.'
        ) from error


def describe(error: BaseException) -> str:
    """One line on any error. For one that is not ours, that includes its type and where it was raised."""
    if isinstance(error, StylebenchError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"
