"""Numbers and missing values as people write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError, warn

MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "-nan", "NULL", "null", "<NA>", "\\N"}
    | {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# Among words these can be real categories, so they mean missing only among numbers.
_GAPS = frozenset(
    {"-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "*", "??", "missing", "unknown"}
    | {"na", "n/a", "n.a.", "n.a", "nan", "nd", "n.d.", "nil", "none", "null"}
)
_UNIT = re.compile(r"^([-+(]?) ?([$€£¥₹]) ?| ?([$€£¥₹%])(?=\)?$)")
_OTHER = {".": ",", ",": "."}
_GRAMMAR = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?P<group>[{other} '\u2019])(?:\d\d,)*\d{{3}}"
        rf"(?:(?P=group)\d{{3}})*)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?|[-+]?inf(?:inity)?",
        re.ASCII | re.IGNORECASE,
    )
    for mark, other in _OTHER.items()
}


def is_gap(cell: str) -> bool:
    """Return whether a cell would mean "missing" in a column of numbers."""
    cell = cell.strip()
    return cell in MISSING or cell.lower() in _GAPS


def as_written(value: float) -> float:
    """Return a fraction that was stored in single precision as its shortest decimal.

    >>> as_written(float(np.float32(0.2))), as_written(0.1 + 0.2)
    (0.2, 0.30000000000000004)
    """
    is_single = value % 1 != 0 and float(np.float32(value)) == value
    return float(str(np.float32(value))) if is_single else value


def is_number(cell: str) -> bool:
    """Return whether a cell is a number with either decimal mark."""
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def parse_number(cell: str, decimal: str) -> float | None:
    """Return the value of a cell, or None if it is not a number with this decimal mark.

    >>> parse_number("1.234,5", ","), parse_number("($12.50)", "."), parse_number("1,5", ".")
    (1234.5, -12.5, None)
    """
    text = cell.strip()
    match = _GRAMMAR[decimal].fullmatch(text)
    if not match:
        # NFKC would also turn a footnote mark or a power into one more digit.
        if any(unicodedata.category(c) == "No" for c in text if c > "\x7f"):
            return None
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2013", "-")
        text = _UNIT.sub(r"\1", text, count=1)
        if text.startswith("(") and text.endswith(")"):
            text = "-" + text[1:-1]
        elif text.endswith("-"):
            text = "-" + text[:-1]
        match = _GRAMMAR[decimal].fullmatch(text)
        if not match:
            return None
    if match["group"]:
        text = text.replace(match["group"], "")
    return float(text.replace(",", "."))


def is_padded(cell: str) -> bool:
    """Return whether a cell is digits behind a leading zero, as codes are and amounts are not."""
    return bool(re.fullmatch(r"0\d+", cell.strip()))


def parse_numbers(cells: list[str], decimal: str) -> tuple[list[float], str] | None:
    """Return a column's values and unit, or None unless it is numbers in one unit, and gaps."""
    values, units = [], set()
    for cell in cells:
        value = parse_number(cell, decimal)
        if value is not None:
            unit = _UNIT.search(unicodedata.normalize("NFKC", cell))
            units.add(unit[2] or unit[3] if unit else "")
        elif not is_gap(cell):
            return None
        values.append(float("nan") if value is None else value)
    return (values, "".join(units)) if len(units) == 1 or not any(cells) else None


class DecimalVote:
    """Finds a file's decimal mark from the cells that can be read in only one way.

    If there are none, the ``expected`` mark of a fit's own file is taken.
    """

    def __init__(self, expected: str | None = None) -> None:
        self._expected = expected
        self._votes: Counter[str] = Counter()
        self._doubts: dict[str, tuple[int, str]] = {}

    def needs(self, text: str, separator: str) -> bool:
        """Return whether counting the cells of this text could still change the result."""
        if self._votes:
            return False
        # A point is the default, so it needs proof only against commas and semicolons.
        if separator == ";" or self._expected == "," or "," in self._doubts or not self._doubts:
            return bool(re.search(r"[.,]\d", text))
        return bool(re.search(r",\d", text))

    def add(self, line: int, cells: Iterable[str]) -> None:
        """Count the cells of one line."""
        for cell in cells:
            if "." in cell or "," in cell:
                fits = [mark for mark in ".," if parse_number(cell, mark) is not None]
                if len(fits) == 1:
                    self._votes[fits[0]] += 1
                elif fits:
                    self._doubts.setdefault("." if "." in cell else ",", (line, cell.strip()))

    @property
    def doubtful(self) -> str | None:
        """A cell such as 2.500, if only the default decides that its point is a decimal one."""
        return self._doubts["."][1] if "." in self._doubts and not self.proven else None

    @property
    def proven(self) -> bool:
        """Whether the result rests on more than the default."""
        return bool(self._votes or self._expected)

    def result(self, separator: str) -> str:
        """Return the mark, or raise if a cell such as 1,234 could still be read in two ways."""
        if self._expected and not self._votes:
            self._tell(self._doubts.get(_OTHER[self._expected]), self._expected, "as in")
            return self._expected
        mark = "," if self._votes[","] > self._votes["."] else "."
        unanimous = set(self._votes) == {mark} and mark != separator
        doubt = None if unanimous else self._doubts.get(_OTHER[mark])
        if separator == ";" and not self._votes:
            doubt = doubt or self._doubts.get(mark)
        if doubt:
            line, cell = doubt
            raise InputError(
                f"Line {line}: {cell!r} is {parse_number(cell, '.'):g} with a decimal point and "
                f"{parse_number(cell, ','):g} with a decimal comma, and the other cells do not "
                "settle which is meant. Set `decimal=` to '.' or ','."
            )
        if self._expected not in (None, mark):
            self._tell(next(iter(self._doubts.values()), None), mark, "as other cells show, unlike")
        return mark

    @staticmethod
    def _tell(doubt: tuple[int, str] | None, mark: str, relation: str) -> None:
        if doubt:
            line, cell = doubt
            warn(
                f"Line {line}: read {cell!r} as {parse_number(cell, mark):.15g}. The decimal mark "
                f"is {mark!r}, {relation} the fit's file. To change it, set `decimal=`."
            )


def rounded_range(values: Array) -> tuple[float, float]:
    """Return the least and the greatest value, rounded outward to two digits of their range."""
    least, greatest = float(np.nanmin(values)), float(np.nanmax(values))
    if not 0 < greatest - least < np.inf:
        return least, greatest
    digits = 1 - int(np.floor(np.log10(greatest - least)))
    step = 10.0**-digits
    lower, upper = round(least, digits), round(greatest, digits)
    if lower > least:
        lower = round(lower - step, digits)
    if upper < greatest:
        upper = round(upper + step, digits)
    return lower, upper
