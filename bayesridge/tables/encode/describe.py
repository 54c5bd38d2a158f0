"""Sentences that tell what became of a table's rows and columns."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesridge._base.text import listed as in_a_list
from bayesridge.tables.names import fold

_NINES = [10**digits - 1 for digits in range(3, 13)]
_SENTINELS = {-9, -99, -200, -99.9, -99.99, -999.9, *_NINES, *(-code for code in _NINES)}
_TOTAL = re.compile(
    r"(sub|grand)[- ]?totals?\b.*|totals?:?|.* (sub)?total|zwischensumme", re.IGNORECASE
)
_AVERAGE = re.compile(r"(average|avg|mean|median):?", re.IGNORECASE)


def row_labels(index: pd.Index) -> pd.Index:
    """Return the rows' names if they have any, and else their numbers, counted from 1."""
    return pd.Index(index.astype("int64") + 1 if _is_counted(index) else index.map(str), name="row")


def _is_counted(index: pd.Index) -> bool:
    return index.name is None and index.dtype.kind in "iu" and not index.hasnans


def name_rows(index: pd.Index, chosen: NDArray[np.bool_], most: int = 5) -> str:
    """Name rows as a user would look for them: by name, or counted from 1 below the header."""
    shown, counted = index[chosen][:most], _is_counted(index)
    listed = ", ".join(map(repr, (row_labels(shown) if counted else shown).tolist()))
    total = int(chosen.sum())
    more = f" and {total - most:,} more" if total > most else ""
    noun = "rows" if total > 1 else "row"
    return f"data {noun} {listed}{more}" if counted else f"{noun} {listed}{more}"


def gap_counts(missing: Mapping[str, NDArray[np.bool_]]) -> str:
    """Return the number of missing cells in each column, the largest first."""
    counts = sorted(((int(g.sum()), name) for name, g in missing.items()), key=lambda c: -c[0])
    listed = [f"{name!r} {count:,}" for count, name in counts if count]
    if len(listed) > 20:
        listed[20:] = ["..."]
    return ", ".join(listed)


def gaps(missing: Mapping[str, NDArray[np.bool_]], index: pd.Index, rows: NDArray[np.bool_]) -> str:
    """Count and name the incomplete rows, and the columns that made them so."""
    return (
        f"{rows.sum():,} of {len(index):,} rows ({name_rows(index, rows)}). "
        f"Missing by column: {gap_counts(missing)}."
    )


def left_out(reasons: Mapping[str, str]) -> str:
    """Count and name the columns that are not used."""
    listed = "; ".join(f"{name!r} ({reason})" for name, reason in reasons.items())
    noun = "columns" if len(reasons) > 1 else "column"
    return f"Left out {len(reasons)} {noun}: {listed}."


def levels(column: str, names: tuple[str, ...]) -> str:
    """Name a column's baseline, and point out categories that may be misspellings."""
    words = f"Column {column!r} has {len(names)} categories, with {names[0]!r} as the baseline."
    if len({*map(fold, names)}) < len(names):
        words += " Some differ only in case or spacing."
    return words


def unseen(column: pd.Series, rows: NDArray[np.bool_], baseline: str | None) -> str:
    """Name the categories in the given rows, which were not learned, and any that stands in."""
    labels = in_a_list((repr(str(cell)) for cell in column[rows].unique()), most=5)
    fate = f"They are treated as the baseline, {baseline!r}."
    if baseline is None:
        fate = "The fit knows nothing of them, so those rows get no prediction."
    where = name_rows(column.index, rows)
    return f"Column {column.name!r} has unseen categories in {where}: {labels}. {fate}"


def respelled(column: str, merged: Mapping[str, str]) -> str:
    """Name the values that were taken for other spellings of a category."""
    return f"In column {column!r}, read {', '.join(f'{a!r} as {b!r}' for a, b in merged.items())}."


def maybe_codes(column: str) -> str:
    """Say that a column of digits was taken for a quantity."""
    return (
        f"Column {column!r} is written like codes, but is read as numbers, with one slope. For "
        "categories, put a letter before each code, or pass a pandas Categorical."
    )


def serial_dates(columns: Iterable[pd.Series]) -> list[str]:
    """Point out whole numbers that a spreadsheet would show as days from 1995 to 2036."""
    return [
        f"Column {column.name!r} is read as numbers, but could be a spreadsheet's dates. "
        "If it is, leave it out (`drop=`)."
        for column in columns
        if column.min() > 35_000 and column.max() < 50_000 and not (column % 1).any()
    ]


def totals(table: pd.DataFrame) -> list[str]:
    """Point out rows that are labelled as sums of other rows."""
    rows = np.zeros(len(table), dtype=bool)
    for cells in (table.index, *(column for _, column in table.items())):
        texts = cells.unique() if cells.dtype.kind == "O" else ()
        labels = [text for text in texts if isinstance(text, str) and _TOTAL.fullmatch(text)]
        if labels:
            rows |= np.asarray(cells.isin(labels))
        # "Average" is an ordinary category too, unless it closes the table and stands nowhere else.
        if len(texts) and _AVERAGE.fullmatch(str(cells.to_numpy()[-1])):
            rows[-1] |= cells.isin([cells.to_numpy()[-1]]).sum() == 1
    if not rows.any():
        return []
    return [
        f"A label such as Total stands in {name_rows(table.index, rows)}, read as data. "
        "Delete any row that sums other rows."
    ]


def sentinels(columns: Iterable[pd.Series]) -> list[str]:
    """Point out codes such as -999 that recur far from all of a column's other values."""
    suspects: dict[float, list[str]] = {}
    for column in columns:
        values = column.to_numpy()
        for code in _SENTINELS & {values.min(), values.max()}:
            others = values[values != code]
            if 0 < len(others) < len(values) - 1 and (others / code).max() < 0.5:
                suspects.setdefault(code, []).append(repr(column.name))
    return [
        f"The value {code:.15g} recurs far from the others in {', '.join(names)}. "
        f"If it means missing, set `missing=[{code:.15g}]`."
        for code, names in suspects.items()
    ]
