"""The errors that a user can act on, and the wording they share."""

import difflib
import importlib
import numbers
from collections.abc import Iterable
from types import ModuleType
from typing import Any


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


def check_count(name: str, value: Any, most: int, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise StylebenchError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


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
