"""Importing PyMC and compiling with it, without the libraries' chatter."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bayesridge.draws.containers import import_arviz
from bayesridge.errors import ignoring

# Advice about installations that does not apply to how the libraries are used here.
_NOISE = (
    "PyTensor could not link to a BLAS",
    "Numba will use object mode",
    "Cannot cache compiled",
    r".*is faster on contiguous arrays",
)


@contextmanager
def quiet() -> Iterator[None]:
    """Hide the libraries' progress chatter and installation advice; keep other warnings."""
    loggers = [logging.getLogger(name) for name in ("pymc", "pytensor", "arviz")]
    levels = [logger.level for logger in loggers]
    with ignoring(Warning, message="|".join(_NOISE)):
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)


def import_pymc() -> Any:
    import_arviz()
    with quiet():
        import pymc
    return pymc


def compiler() -> dict[str, str]:
    """Return the options for compiling.

    Without a C++ compiler PyTensor would silently fall back to Python, 250 times slower.
    """
    import pytensor

    return {} if pytensor.config.cxx else {"mode": "NUMBA"}
