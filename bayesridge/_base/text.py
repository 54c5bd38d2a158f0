"""How results print."""

import re
from collections.abc import Iterable
from decimal import ROUND_CEILING, Context
from html import escape
from typing import Any

import numpy as np

# Control codes, line separators, the overrides of writing direction, and lone surrogates.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
#: HTML classes under which a notebook leaves dollar signs alone.
NO_MATHS = "tex2jax_ignore mathjax_ignore"


def show(value: Any, digits: int = 4) -> str:
    """Return a number as text, or the mean over the replicates if there are several."""
    array = np.asarray(value)
    if array.ndim == 0 and np.isnan(array):
        return "n/a"
    if array.ndim == 0:
        text = f"{array.item():.{digits}g}"
        # 26040 reads more easily than 2.604e+04.
        return f"{float(text):.0f}" if "e+" in text and abs(float(text)) < 1e9 else text
    return f"{array.mean():.{digits}g} (mean over replicates {array.shape})"


def show_beside(value: float, sd: float) -> str:
    """Return `show`, with enough digits to see a tenth of ``sd``."""
    if not 0 < sd < abs(value) < np.inf:
        return show(value)
    return show(value, int(np.clip(np.log10(abs(value) / sd) + 3, 4, 15)))


def show_upper(value: Any, digits: int = 4) -> str:
    """Return `show` rounded up, since a bound must stay true when it is printed."""
    if np.ndim(value):
        return show(value, digits)
    rounded = Context(prec=digits, rounding=ROUND_CEILING).create_decimal(repr(float(value)))
    return show(float(rounded), digits)


def show_with_error(value: Any, se: Any) -> str:
    """Return ``value`` as text, with its standard error unless that is 0."""
    if np.ndim(se) == 0 and se > 0:
        return f"{show(value)} ± {show(se, 2)}"
    return show(value)


def printable(text: str) -> str:
    """Return a user's text with control characters spelled out, so it cannot drive a terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    """Return `printable` text that keeps its line breaks."""
    return "\n".join(map(printable, text.split("\n")))


def listed(names: Iterable[str], most: int = 8) -> str:
    """Return names with commas between them, and the number of any beyond the first few."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def among(found: Any) -> str:
    """Return the words " in k of n replicates" for a warning, or nothing for one data set."""
    return f" in {np.sum(found)} of {np.size(found)} replicates" if np.ndim(found) else ""


def as_html(text: str, table: Any = None) -> str:
    """Return a result's words, and a DataFrame if it has one, for a notebook."""
    lines = "".join(f"<p>{escape(printable(line))}</p>" for line in text.split("\n"))
    rows = "" if table is None else table.to_html(float_format=show, max_rows=40)
    return f'<div class="{NO_MATHS}">{lines}{rows}</div>'


class Worded:
    """A result that a notebook shows as its own words, wrapped to the page."""

    def _repr_html_(self) -> str:
        return as_html(repr(self))
