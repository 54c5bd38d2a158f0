"""Reading a table from a file as its author saved it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from bayesridge.errors import InputError, warn
from bayesridge.tables.convention import FRACTION, Convention
from bayesridge.tables.names import distinct_names
from bayesridge.tables.numbers import DecimalVote, is_padded
from bayesridge.tables.parse.body import data_rows
from bayesridge.tables.parse.cells import parse_cells
from bayesridge.tables.parse.dialect import Row, long_cells, split_text
from bayesridge.tables.parse.header import Header, filled, find_header
from bayesridge.tables.parse.source import READ_ERRORS, Source
from bayesridge.tables.parse.spreadsheet import is_workbook, split_sheet
from bayesridge.tables.parse.typed import read_typed
from bayesridge.tables.parse.wanted import Wanted

_HEAD_ROWS, _HEAD_CELLS = 200, 100_000


def read_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    missing: Iterable[str | float] | str | float = (),
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Read delimited text, which may be compressed, a sheet of a workbook, Parquet or Stata.

    This only parses: text columns and incomplete rows stay. An option left at None is detected.

    Parameters
    ----------
    path : str or path
        The file. Parquet must be named ``.parquet`` or ``.pq``, and Stata ``.dta``.
    separator : str, optional
        One character, ``"tab"``, ``"space"`` (any run of blanks) or ``"none"`` (one column).
    decimal : str, optional
        ``"."`` or ``","``. The other mark may group thousands.
    encoding : str, optional
        The name of a text encoding.
    header : int, optional
        The line or sheet row of the column names, counted from 1. With 0 there is none, and
        the columns are ``column_1``, ``column_2``, ...
    missing : list of str or float
        Words or numbers that mean missing, beside the usual ones such as ``NA`` and ``?``.
    sheet : str or int, optional
        A sheet's name, or its number counted from 1.

    Returns
    -------
    DataFrame
        Columns of numbers or text, with NaN for missing cells. Row names become the index.
        Its ``attrs`` record how the cells were written, which `fit_table` keeps for new files.

    Raises
    ------
    InputError
        If the file cannot be read, or can be read in two ways.

    Notes
    -----
    These are the finer rules of detection:

    - The separator is a comma, semicolon, tab, bar or run of blanks, or the one on a first line
      ``sep=;``. A row with too few or too many cells is an error. A quoted cell that spans lines
      which look like rows draws a warning. In a file of one column, an empty line is a missing
      value.
    - A file has one decimal mark, found from cells such as ``0,5`` that can be read in only one
      way. If there are none, ``1,234`` is an error, and so is ``1.234`` between semicolons.
    - ``(12)`` and ``12-`` are negative. ``12%`` is 12 in a text file, and 0.12 in a workbook.
    - A first row of numbers that could be names, such as years, draws a warning or an error. A
      repeated name becomes ``x_2``, with a warning. An unnamed first column of distinct words or
      integers is the index, and an empty unnamed one is skipped.
    - A Stata column is categories only if every value has a label, and ``missing`` takes a code or
      its label. A named Parquet index is a column.
    - Rows beyond the first 32 MiB pass through a temporary file about as large as the text.
    """
    return read_file(path, None, separator, decimal, encoding, header, missing, sheet)


def read_file(
    path: str | os.PathLike[str],
    wanted: Wanted | None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    missing: Iterable[str | float] | str | float = (),
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Read a table as `read_table` does, or else every row of it as a fit has ``wanted``."""
    if decimal not in (None, ".", ","):
        raise InputError(f"Set `decimal=` to '.' or ',', not {decimal!r}.")
    if header is not None and (
        type(header) is bool or not isinstance(header, int | np.integer) or header < 0
    ):
        raise InputError(f"Set `header=` to a line number or to 0, not {header!r}.")
    given = [missing] if isinstance(missing, str | float | int) else missing
    fitted = wanted.convention if wanted else Convention()
    codes = tuple(sorted({*fitted.missing, *(str(code).strip() for code in given)}))
    try:
        file, layout = Path(path).expanduser(), (separator, decimal, encoding, header, sheet)
        has_options = any(option is not None for option in layout)
        typed = read_typed(file, codes, wanted, has_options)
        if typed is not None:
            return typed
        source = Source(file)
        if is_workbook(source):
            vote = DecimalVote(fitted.decimal)
            rows, mark, percent = split_sheet(source, sheet, decimal, vote)
            known = Convention("", decimal=mark, missing=codes)
            table, found = _parse(rows, known, header, wanted, percent)
            # True numbers have no decimal mark for a later file to follow.
            return replace(found, decimal=mark if decimal or vote.proven else None).attach(table)
        if sheet is not None:
            raise InputError("This is a text file and has no sheets. Leave out `sheet=`.")
        with source.text(encoding, fitted.encoding) as text, long_cells():
            rows, separator = split_text(text, separator, decimal, header)
            known = Convention(separator, text.encoding, decimal, missing=codes)
            table, found = _parse(rows, known, header, wanted, set())
            return found.attach(table)
    except InputError as error:
        cause = str(error)
    except UnicodeError as error:
        cause = f"The text cannot be decoded ({error}). Set `encoding=`."
    except FileNotFoundError:
        cause = "There is no such file."
    except READ_ERRORS as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or cut short: {error}"
        cause = f"The file cannot be read ({reason})."
    raise InputError(f"{os.fspath(path)}: {cause}")


def _parse(
    rows: Iterator[Row],
    known: Convention,
    header_line: int | None,
    wanted: Wanted | None,
    percent: set[int],
) -> tuple[pd.DataFrame, Convention]:
    head: list[Row] = []
    sample: list[Row] = []
    for line, cells in rows:
        head.append((line, cells))
        if line >= (header_line or 0) and filled(cells):
            sample.append((line, cells))
            if len(sample) >= min(_HEAD_ROWS, max(20, _HEAD_CELLS // len(cells))):
                break
    if not sample:
        raise InputError(
            f"The table ends before line {header_line}. Set `header=` to an earlier one."
            if header_line
            else "The table is empty."
        )
    header = find_header(sample, header_line, frozenset(known.missing), wanted)
    width = len(header.names)
    fitted = wanted.convention if wanted else Convention()
    numbers, categories = wanted.positions(header.names) if wanted else (set(range(width)), set())
    body = data_rows(chain(head, rows), header, wanted)
    vote = DecimalVote(fitted.decimal_for(known.separator))
    parsed, known = parse_cells(body, width, known, vote, sorted(numbers), categories)
    columns = [column for column, _ in parsed]
    # Without a header, a column that is empty in these rows must keep the others in their places.
    keep_all = not header.line and width == fitted.unnamed
    table, places = _label(columns, header, known.separator, keep_all)
    units = {name: FRACTION if i in percent else parsed[i][1] for name, i in places.items()}
    first = [cells for line, cells in sample if line >= header.first_line and len(cells) == width]
    known = replace(
        known,
        units={name: unit for name, unit in units.items() if unit},
        padded=tuple(n for n, i in places.items() if any(is_padded(cells[i]) for cells in first)),
        unnamed=0 if header.line else len(places),
    )
    return (table if wanted else _without_total(table)), known


def _label(
    columns: list[pd.Series], header: Header, separator: str | None, keep_all: bool
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Return the table, and the place in the file of each of its columns.

    Empty columns that have no name are left out, and row names become the index.
    """
    kept = [
        i for i, name in enumerate(header.names) if name or keep_all or _has_content(columns[i])
    ]
    if not kept:
        raise InputError("Every cell of the table is missing.")
    index = None
    if (
        header.line
        and not header.names[kept[0]]
        and _are_row_names(columns, kept[0], header, separator)
    ):
        index = pd.Index(columns[kept.pop(0)].fillna(""), name="row")
    elif header.lacks_first_name:
        raise InputError(
            f"The header on line {header.line} has one cell fewer than the rows, and the first "
            "column does not hold row names. Add the missing name, or set `separator=` "
            "or `header=`."
        )
    wanted = [header.names[i] or f"column_{position}" for position, i in enumerate(kept, 1)]
    names = distinct_names(wanted)
    renamed = [new for old, new in zip(wanted, names, strict=True) if new != old]
    if renamed:
        warn(f"Some column names are repeated. The later columns are read as {renamed}.")
    places = dict(zip(names, kept, strict=True))
    table = pd.DataFrame({name: columns[i] for name, i in places.items()}, copy=False)
    if index is not None:
        table.index = index
    return table, places


def _has_content(column: pd.Series) -> bool:
    return bool(filled([str(cell) for cell in column.dropna().unique()[:100]]))


def _are_row_names(
    columns: list[pd.Series], place: int, header: Header, separator: str | None
) -> bool:
    column = columns[place]
    if column.hasnans:
        # An empty row needs no name.
        column = column[np.any([other.notna() for other in columns], axis=0)]
    if column.dtype.kind == "f" or column.hasnans or not column.is_unique:
        return False
    if header.lacks_first_name and separator == "," and column.dtype.kind == "i":
        # Unquoted decimal commas also leave the header one cell short.
        return bool((column == np.arange(1, len(column) + 1)).all())
    return True


def _without_total(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out a last row that has no label but is the sum of the others."""
    sums = 0
    for _, column in table.items():
        if column.dtype.kind in "if" and np.isfinite(column.iloc[-1]):
            others, last = column.iloc[:-1], column.iloc[-1]
            if np.isinf(others).any() or not np.isclose(last, others.sum(), rtol=1e-6, atol=0):
                return table
            sums += others.fillna(0).ne(0).sum() > 3
    if sums < 2:
        return table
    warn("Skipped the last row, which is the sum of the rows above it.")
    return table.iloc[:-1]
