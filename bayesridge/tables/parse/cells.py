"""Turning rows of text into columns of numbers or text."""

import csv
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from bayesridge.errors import InputError, ignoring
from bayesridge.tables.convention import Convention
from bayesridge.tables.numbers import MISSING, DecimalVote, is_number, parse_numbers
from bayesridge.tables.parse.dialect import Row

MAX_CELLS = 250_000_000
MAX_COLUMNS = 20_000

# ASCII's own separators, which need no quoting because text does not contain them.
_CELL, _ROW = "\x1f", "\x1e"
_BLOCK_CELLS = 50_000
# Before 3.1, pandas by default drops digits, and all of 0.000000000000000001.
_ROUNDS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT = {"float_precision": "round_trip"} if _ROUNDS else {}


def parse_cells(
    rows: Iterator[Row],
    width: int,
    known: Convention,
    vote: DecimalVote,
    numbers: Collection[int],
    categories: Collection[int],
) -> tuple[list[tuple[pd.Series, str]], Convention]:
    """Return each column with its unit, and the convention with its decimal mark settled.

    A column is numbers if every cell is a number or missing, unless it is among ``categories``.
    Only the columns in ``numbers`` have a vote on the decimal mark.

    The checked rows are spooled and handed to pandas' C parser. Given the file itself, it would
    pad short rows silently and could not tell an empty row from a row of missing values.
    """
    if width > MAX_COLUMNS:
        raise InputError(
            f"The table has {width:,} columns, over the limit of {MAX_COLUMNS:,}. "
            "Keep only the columns that you need."
        )
    decimal, separator, missing = known.decimal, known.separator or "", frozenset(known.missing)
    count = 0
    with SpooledTemporaryFile(max_size=2**25) as spool:
        # The parser mistakes an empty first row for an empty file, so it skips this one.
        spool.write((_CELL.join("x" * width) + _ROW).encode())
        while block := list(islice(rows, _BLOCK_CELLS // width + 1)):
            count += len(block)
            if count * width > MAX_CELLS:
                raise InputError(
                    f"By line {block[-1][0]:,} the table is over the limit of {MAX_CELLS:,} "
                    "cells. Keep only the rows and columns that you need."
                )
            text = _join(block, width)
            if decimal is None and vote.needs(text, separator):
                for line, cells in block:
                    vote.add(line, (cells[i] for i in numbers if cells[i] not in missing))
            spool.write(text.encode())
        if not count:
            raise InputError(
                "There are no data rows below the header. "
                "If the first line is data, set `header=` to 0."
            )
        if decimal is None:
            decimal = vote.result(separator)
            known = replace(known, decimal=decimal if vote.proven else None, doubtful=vote.doubtful)
        columns = _read(spool, width, decimal, missing, categories)
    return [(known.without_missing(c) if _is_numeric(c) else c, u) for c, u in columns], known


def _join(block: list[Row], width: int) -> str:
    text = _ROW.join([_CELL.join(cells) for _, cells in block]) + _ROW
    if "\0" in text or text.count(_CELL) + text.count(_ROW) != len(block) * width:
        line, cell = next(
            (line, cell) for line, cells in block for cell in cells if {"\0", _CELL, _ROW} & {*cell}
        )
        raise InputError(
            f"Line {line}: {cell[:40]!r} holds a control character. "
            "Remove it, or set `encoding=` if the file is UTF-16."
        )
    return text


def _read(
    spool: IO[bytes], width: int, decimal: str, missing: frozenset[str], categories: Collection[int]
) -> list[tuple[pd.Series, str]]:
    def read(**options: Any) -> dict[int, pd.Series]:
        spool.seek(0)
        # Columns of mixed types are read again as text.
        with ignoring(pd.errors.DtypeWarning):
            frame = pd.read_csv(
                spool,
                sep=_CELL,
                lineterminator=_ROW,
                quoting=csv.QUOTE_NONE,
                header=0,
                names=range(width),
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[code for code in MISSING | missing if not is_number(code)],
                **options,
            )
        return dict(frame.items())

    columns = read(decimal=decimal, dtype=dict.fromkeys(categories, object) or None, **_EXACT)
    mixed = [i for i, c in columns.items() if not _is_numeric(c) and infer_dtype(c) != "string"]
    if mixed:
        columns |= read(usecols=mixed, dtype=object)
    return [
        (c, "") if _is_numeric(c) else _from_text(c, None if i in categories else decimal, missing)
        for i, c in columns.items()
    ]


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _from_text(
    column: pd.Series, decimal: str | None, missing: frozenset[str]
) -> tuple[pd.Series, str]:
    """Return a column and its unit. Without a decimal mark, it stays text."""
    codes, distinct = pd.factorize(column)
    cells = [unicodedata.normalize("NFC", cell.strip()) for cell in distinct.tolist()]
    absent = MISSING | missing
    # Missing cells have the code -1, so they take the entry that is added at the end.
    cells = ["" if cell in absent else cell for cell in cells] + [""]
    parsed = parse_numbers(cells, decimal) if decimal else None
    if parsed:
        return pd.Series(np.array(parsed[0])[codes]), parsed[1]
    return pd.Series(np.array([cell or np.nan for cell in cells], dtype=object)[codes]), ""


def check_design_size(rows: int, features: int) -> None:
    """Refuse a design that is over the limits, before it is made."""
    if features > MAX_COLUMNS or rows * features > MAX_CELLS:
        raise InputError(
            f"The design would have {rows:,} rows by {features:,} features, over the limit of "
            f"{MAX_COLUMNS:,} features or {MAX_CELLS:,} cells. Use fewer rows, or leave out "
            "columns with many categories (`drop=`)."
        )
