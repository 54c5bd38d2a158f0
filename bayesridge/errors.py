"""The exceptions and warnings that the package raises."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from types import FrameType


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the fix."""


class ImproperPosteriorError(InputError):
    """The prior and the data together do not define a distribution."""


class BayesRidgeWarning(UserWarning):
    """A result was computed, but may not mean what it seems to."""

    #: The message without the figures of one run, so that a study can report it once.
    general: str = ""


def warn(message: str, **figures: str) -> None:
    """Warn at the first line outside the package. ``figures`` fill the message's braces."""
    warning = BayesRidgeWarning(message.format(**figures) if figures else message)
    warning.general = message.format(**dict.fromkeys(figures, "")) if figures else message
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("bayesridge."):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


def ignore_deprecations() -> None:
    """Hide the libraries' notices of their plans, which say nothing about a result.

    Call it inside ``warnings.catch_warnings``.
    """
    for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
        warnings.simplefilter("ignore", category)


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
