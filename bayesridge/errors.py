"""The exceptions and warnings that the package raises."""

import re
import sys
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from types import FrameType
from typing import Any

#: The libraries' notices of their plans, which say nothing about a result.
DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the fix."""


class ImproperPosteriorError(InputError):
    """The prior and the data together do not define a distribution."""


class BayesRidgeWarning(UserWarning):
    """A result was computed, but may not mean what it seems to."""

    def __init__(self, message: str = "", general: str = "") -> None:
        super().__init__(message)
        #: The message without the figures of one run, so that a study can report it once.
        self.general = general


def warn(message: str, **figures: str) -> None:
    """Warn at the first line outside the package. ``figures`` fill the message's braces."""
    general = message
    if figures:
        general = message.format(**dict.fromkeys(figures, ""))
        message = message.format(**figures)
    warning = BayesRidgeWarning(message, general)
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("bayesridge."):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


@contextmanager
def ignoring(*categories: type[Warning], message: str = "") -> Iterator[None]:
    """Hide some warnings for a block, and then remove just those filters.

    ``warnings.catch_warnings`` puts back a copy of all the filters, so two threads that use it can
    leave each other's in place for good.
    """
    # The comment in the pattern makes each filter differ from every other.
    pattern = re.compile(f"{message}(?#{uuid.uuid4().hex})")
    own = [("ignore", pattern, category, None, 0) for category in categories]
    filters: Any = warnings.filters
    filters[:0] = own
    try:
        yield
    finally:
        for entry in own:
            with suppress(ValueError):
                filters.remove(entry)


def unknown_name(what: str, given: object, valid: Iterable[str]) -> InputError:
    """Return the error for a wrong name, which lists the nearest and the valid ones."""
    names = list(valid)
    nearest = get_close_matches(str(given), names, n=3)
    hint = f" Did you mean {' or '.join(map(repr, nearest))}?" if nearest else ""
    listed = ", ".join(map(repr, names[:30])) + (", ..." if len(names) > 30 else "")
    return InputError(f"Unknown {what} {given!r}.{hint} Choose from: {listed}.")


@contextmanager
def field(name: str) -> Iterator[None]:
    """Say in which part of a specification an error lies."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def missing_extra(feature: str, extra: str) -> ImportError:
    return ImportError(
        f"{feature} needs the extra {extra!r}. In the bayesridge folder, run: "
        f'pip install ".[{extra}]"'
    )
