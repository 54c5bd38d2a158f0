"""Results go to standard output; progress, notices, warnings and errors to standard error."""

import io
import json
import math
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any

import typer
from rich.console import Console

from bayesridge._base.text import printable_lines
from bayesridge.cli.flags import with_flags
from bayesridge.errors import DEPRECATIONS, BayesRidgeWarning, InputError, ignoring
from bayesridge.reports.document import Document
from bayesridge.reports.html import write_page
from bayesridge.reports.terminal import print_document

# What the running command has said on standard error, which its report repeats.
_said: list[str] = []
# The names of the running command's options.
_options: set[str] = set()


def notice(*messages: str) -> None:
    for given in messages:
        message = with_flags(given, _options)
        _said.append(message)
        print(printable_lines(message), file=sys.stderr)


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Turn bad input into one message and exit status 2, and warnings into single lines."""

    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        # Figures go to files, so matplotlib must not look for a screen.
        os.environ.setdefault("MPLBACKEND", "Agg")
        _said.clear()
        _options.clear()
        _options.update(kwargs)

        def show_warning(message: object, *_: Any, **__: Any) -> None:
            if with_flags(f"Warning: {message}", _options) not in _said:
                notice(f"Warning: {message}")

        with warnings.catch_warnings(), ignoring(*DEPRECATIONS):
            warnings.simplefilter("always", BayesRidgeWarning)
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            warnings.showwarning = show_warning
            try:
                command(*args, **kwargs)
            except (InputError, ImportError) as error:
                notice(f"Error: {error}")
                raise typer.Exit(2) from None
            except MemoryError:
                notice("Error: Out of memory. Use fewer rows, columns or draws.")
                raise typer.Exit(2) from None
            except KeyboardInterrupt:
                notice("Interrupted.")
                raise typer.Exit(130) from None

    return run


@contextmanager
def checked_output() -> Iterator[None]:
    """Turn a failure of the system, such as a full disk, into one message and exit status 2."""
    # Python would drop all that is printed to a closed stream, and report success.
    if sys.stdout is None:
        notice("Error: Standard output is closed. Send it to a file or to the null device.")
        sys.exit(2)
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except OSError as error:
        # A reader that has seen enough, as head has, needs no message.
        ignored = isinstance(error, BrokenPipeError)
        if not ignored:
            with suppress(OSError):
                subject = f"use {error.filename}" if error.filename else "write the output"
                notice(f"Error: Cannot {subject}: {error.strerror or error}.")
        # Python flushes both streams again as it exits, and would fail again.
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        sys.exit(1 if ignored else 2)


def publish(document: Document, values: dict[str, Any], as_json: bool, report: Path | None) -> None:
    """Print a result, and write its page if one was asked for."""
    conclusion = [with_flags(paragraph, _options) for paragraph in document.conclusion]
    document = document._replace(conclusion=conclusion)
    if as_json:
        print_json(values)
    else:
        print_document(document, Console(highlight=False))
    if report is not None:
        write_page(document, report, values.get("seed"), list(_said))
        notice(f"Wrote {report}")


def print_json(values: dict[str, Any]) -> None:
    print(json.dumps(_strict(values), indent=2, allow_nan=False))


def _strict(value: Any) -> Any:
    """Return the value in plain types, with None for NaN and infinity, which JSON lacks."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
