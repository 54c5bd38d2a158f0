"""What a column is good for: numbers, categories, or nothing."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesridge.errors import InputError
from bayesridge.tables.encode.categories import label
from bayesridge.tables.encode.describe import name_rows
from bayesridge.tables.numbers import is_gap, is_number, is_padded

MAX_LEVELS = 500
DATES = "dates or times"

_FEW = 10
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?(:\d\d(:\d\d([.,]\d+)?)?|\.\d\d\.\d\d)( ?[ap]m)?( ?(z|utc|gmt|[-+]\d\d:?\d\d))?"
_DATE = re.compile(
    rf"([a-z]{{3,9}},? )?(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}"
    rf"|(\d\d?\.?[- ]?)?{_MONTH}[- ]?(\d\d?,? )?\d{{2,4}})(,?[ t]{_TIME})?"
    rf"|(19|20)\d\d[-/](0\d|1[012])|(1[89]|20)\d\d[- ]?q[1-4]|{_TIME}",
    re.IGNORECASE,
)
_QUANTITY = re.compile(r"[<>~≤≥$€£¥]? ?[-+\u2212]?\d[\d.,]*( [^\d\s]\S{0,9}|[^\d\s]{0,3})")
_ID_WORDS = {"id", "uuid", "guid", "identifier", "rowid", "rownames"}
_UNITS = {
    "patient", "subject", "participant", "person", "respondent", "user", "customer", "household",
}  # fmt: skip
_NUMBERED = {"no", "nr", "nbr", "num", "number", "code", "name", "key"}
_RUN_TOGETHER = re.compile(
    rf"({'|'.join(sorted(_UNITS))}|u?subj|pat|pt|cust|hh)(id|no|nr|nbr|num)"
    r"|(case|[epsu])id|idcode|subj|mrn"
)
_CALENDAR = {"year", "yr", "quarter", "month", "mnth", "week", "day", "hour", "hr", "minute"}
_MOMENTS = {"date", "datetime", "timestamp"}
_COUNTER = re.compile(
    r"(row|obs|case|record|serial|sample|s|sl|sr) ?(no|nr|num|number)|no|nr|row|obs|index|idx"
)


def is_numeric(column: pd.Series) -> bool:
    """Return whether a column holds real numbers, as opposed to text, truth values or dates."""
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) in ("integer", "floating", "mixed-integer-float")
    return column.dtype.kind in "iuf"


def as_numbers(column: pd.Series) -> NDArray[np.float64]:
    """Return a column as floats with NaN for missing cells, or name the rows that hold neither."""
    values: NDArray[np.float64]
    if is_numeric(column):
        values = column.to_numpy(dtype=float, na_value=np.nan)
    else:
        codes, distinct = pd.factorize(column)
        cells = [str(cell) for cell in distinct.tolist()] + [""]
        parsed = np.array(pd.to_numeric(np.array(cells, dtype=object), errors="coerce"), float)
        odd = np.isnan(parsed) & ~np.array([is_gap(cell) for cell in cells])
        words = odd & ~np.array([is_number(cell) for cell in cells])
        if words[codes].any():
            fix = "Correct it, declare it in `missing=`, or leave the column out (`drop=`)."
            if words[codes[0]]:
                fix += " If that row belongs to the header, set `header=`."
            raise _bad_cells(column, words[codes], fix)
        if odd[codes].any():
            fix = "Write the whole file with one decimal mark and each column in one unit, "
            raise _bad_cells(column, odd[codes], fix + "or set `decimal=`.")
        values = parsed[codes]
    infinite = np.isinf(values)
    if infinite.any():
        raise _bad_cells(column, infinite, "Correct it, or declare it in `missing=`.")
    return values


def _bad_cells(column: pd.Series, bad: NDArray[np.bool_], fix: str) -> InputError:
    shown = ", ".join(repr(str(cell)[:40]) for cell in column[bad].unique()[:3])
    return InputError(
        f"Column {column.name!r} should hold finite numbers, but has {shown} in "
        f"{name_rows(column.index, bad)}. {fix}"
    )


def holds_numbers(column: pd.Series) -> bool:
    """Return whether a column is meant to be numeric, even if a few words have strayed into it."""
    if is_numeric(column):
        return True
    counts = _counts(column)
    counts = counts.iloc[:: len(counts) // 2000 + 1]
    counts = counts[[not is_gap(cell) for cell in counts.index]]
    numeric = np.array([is_number(cell) for cell in counts.index], dtype=bool)
    numbers, words = counts[numeric], counts[~numeric]
    if len(counts) > _FEW and all(map(_QUANTITY.fullmatch, words.index)):
        # Numbers with units, unlike codes such as 12A, have few different endings.
        endings = {re.sub(r"[-+\u2212\d.,]", "", cell) for cell in words.index}
        if len(endings) <= 3 and not all(map(_DATE.fullmatch, counts.index)):
            return True
    if len(numbers) > _FEW:
        return len(words) <= max(_FEW, len(numbers) / 10)
    # A scale such as 0, 1, 2, "3+" is categories: its words are no accident.
    scale = (
        len(words) > 0
        and words.min() >= max(3, 0.05 * counts.sum())
        and numbers.sum() > 2 * len(numbers)
    )
    return bool(numbers.sum() >= max(words.sum(), 1) and not scale)


def is_quantity(column: pd.Series) -> bool:
    """Return whether a feature is numeric: it holds numbers that are neither declared nor codes."""
    if is_numeric(column):
        return True
    if column.dtype == "category":
        return False
    cells = [cell for cell in _counts(column).index if not is_gap(cell)]
    is_padded_code = all(map(str.isdecimal, cells)) and any(map(is_padded, cells))
    # Of codes, 250.1 and 250.10 are two.
    values = pd.to_numeric(pd.Series(list(set(cells)), dtype=object), errors="coerce")
    is_dotted_code = values.notna().all() and not values[values % 1 > 0].is_unique
    return not is_padded_code and not is_dotted_code and holds_numbers(column)


def _counts(column: pd.Series) -> pd.Series:
    counts = column.value_counts(sort=False)
    counts = counts[counts > 0]
    return counts.set_axis(pd.Index([label(cell) for cell in counts.index.tolist()], dtype=object))


def reason_to_leave_out(column: pd.Series) -> str | None:
    """Return why a column cannot be a feature, or None if it can."""
    present = column.dropna()
    if present.empty:
        return "empty"
    if present.dtype.kind in "mM" or isinstance(present.dtype, pd.PeriodDtype):
        return DATES
    if is_constant(present):
        return "constant"
    name, words, named_id = str(column.name).lower(), _words(column), _is_named_id(column)
    if is_numeric(present):
        # Only the name tells a row number from a sorted x, or a serial date from a count.
        if _MOMENTS & {*words[-1:]} and present.min() > 20_000:
            return DATES
        counter = name.strip() == "#" or (words and _COUNTER.fullmatch(" ".join(words)))
        dense = counter and present.is_unique and present.max() < present.min() + 5 * len(present)
        return "an identifier" if (named_id or dense) and (present % 1 == 0).all() else None
    distinct = present.unique()
    sample = [label(cell) for cell in distinct[:200]]
    dates = sum(bool(_DATE.fullmatch(cell)) for cell in sample) >= 0.8 * len(sample)
    if dates and present.dtype != "category":
        return DATES
    if not named_id and is_quantity(present):
        return None
    if len(distinct) == len(present) or len(distinct) > max(_FEW, len(present) / 2):
        count = f"{len(distinct):,} different values in {len(present):,} rows"
        return f"an identifier or free text, with {count}"
    if len(distinct) > MAX_LEVELS:
        return f"{len(distinct):,} categories, over the limit of {MAX_LEVELS}"
    return None


def _words(column: pd.Series) -> list[str]:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column.name)).lower()
    return re.findall(r"[^\W\d_]+", name)


def _is_named_id(column: pd.Series) -> bool:
    words = _words(column)
    return bool(_ID_WORDS & {*words[:1], *words[-1:]}) or str(column.name).lower() == "unnamed: 0"


def is_named_as_unit(column: pd.Series) -> bool:
    """Return whether a column's name is like ``id``, ``subject`` or ``patient_no``."""
    first, *others = _words(column) or [""]
    if _is_named_id(column) or _RUN_TOGETHER.fullmatch("".join([first, *others])):
        return True
    return first in _UNITS and set(others) <= _NUMBERED


def times_in(columns: Mapping[str, pd.Series]) -> list[str]:
    """Return the columns of dates, and any such as year and month that together order the rows."""
    named = [name for name, column in columns.items() if _MOMENTS & {*_words(column)[-1:]}]
    dates = [name for name, column in columns.items() if reason_to_leave_out(column) == DATES]
    calendar = {k: v for k, v in columns.items() if " ".join(_words(v)) in _CALENDAR}
    is_series = bool(calendar) and not pd.DataFrame(calendar).duplicated().any()
    return list(dict.fromkeys([*dates, *named, *(calendar if is_series else ())]))


def is_repeating_identifier(column: pd.Series) -> bool:
    """Return whether a column names units, such as patients, of which some have several rows."""
    present = column.dropna()
    if present.is_unique or is_constant(present):
        return False
    # Codes such as 101.01 are read as fractions, but a measurement repeats only by chance.
    if is_numeric(present) and (present % 1).any() and 2 * present.nunique() > len(present):
        return False
    if is_named_as_unit(column):
        return True
    # Text with too many values to be categories, such as people's names.
    return not is_numeric(present) and reason_to_leave_out(present) not in (None, DATES)


def is_constant(column: pd.Series) -> bool:
    """Return whether a column with no missing cells has only one value."""
    return bool((column == column.iloc[0]).all())
