"""Errors in users' code, as they would see them."""

import textwrap
import traceback

from stylebench.code.imports import is_users_file
from stylebench.errors import StylebenchError


def describe(error: BaseException) -> str:
    """One line on any error, or where it passed through a user's code, the traceback from there on."""
    if isinstance(error, StylebenchError):
        return str(error)
    trace = traceback.TracebackException.from_exception(error)
    theirs = [index for index, frame in enumerate(trace.stack) if frame.line and is_users_file(frame.filename)]
    if theirs:
        del trace.stack[: theirs[0]]
        return "\n" + textwrap.indent("".join(trace.format()).rstrip(), "    ")
    where = f" ({trace.stack[-1].filename}, line {trace.stack[-1].lineno})" if trace.stack else ""
    return f"{type(error).__name__}: {error}{where}"
