"""Splitting text into rows of cells, and finding the separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice

from bayesridge.errors import InputError, warn
from bayesridge.tables.numbers import is_number
from bayesridge.tables.parse.source import MAX_LINE_BYTES

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

WHITESPACE = " "
_ONE_COLUMN = "\x1f"
_NAMED = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "whitespace": WHITESPACE, "\\s+": " "}
_NAMED |= {"comma": ",", "semicolon": ";", "none": _ONE_COLUMN}
_SAMPLE_LINES = 200
_WORD = re.compile(r"[^ \t]+")
_QUOTED = re.compile(r'(?<![^\s,;|])"((?:[^"]|"")*+)"(?![^\s,;|])')


@contextmanager
def long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell, which the whole process shares, for a while."""
    before = csv.field_size_limit(MAX_LINE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def split_text(
    text: Iterator[str], separator: str | None, decimal: str | None, header: int | None
) -> tuple[Iterator[Row], str]:
    """Return the rows of a text, and the separator that was given or found."""
    skipped = max((header or 1) - 1, 0)
    sample = list(islice(text, skipped + _SAMPLE_LINES))
    hint = re.fullmatch(r'"?sep=(.)"?\W*', sample[0], re.IGNORECASE) if sample else None
    if hint:
        separator, sample[0] = separator or hint[1], "\n"
    # Blank rather than removed, so that the other lines keep their numbers.
    sample[:skipped] = ["\n"] * len(sample[:skipped])
    if separator is None:
        if "".join(sample).lstrip().startswith(('{"', "{\n", "[{", "[\n", "<?xml", "<!", "<html")):
            raise InputError("This looks like JSON, HTML or XML. Save the table as CSV or xlsx.")
        separator = _find_separator("".join(sample), decimal)
    separator = _NAMED.get(separator.lower(), separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(
            f"Cannot split at {separator!r}. Set `separator=` to one character, "
            "'tab', 'space' or 'none'."
        )
    return _split(chain(sample, text), separator), separator


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == WHITESPACE:
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    # Unless strict, a quote that is never closed swallows the rest of the file without a word.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line, swallowing = 1, []
    try:
        for cells in reader:
            if reader.line_num > line and any(_holds_rows(c, separator, len(cells)) for c in cells):
                swallowing.append((line, reader.line_num))
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} cannot be split into cells ({error}). Check that each quote there is "
            "closed right before a separator, or set `separator=`."
        ) from None
    if swallowing:
        spans = ", ".join(f"{first} to {last}" for first, last in swallowing[:5])
        if len(swallowing) > 5:
            spans += ", ..."
        warn(
            f"A quoted cell spans lines {spans}, which look like "
            'rows but are read as one. If the " there is a ditto or inch mark, remove it.'
        )


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Return whether a cell has a row's worth of separators for each line break, and a number."""
    parts = re.split(" +" if separator == WHITESPACE else re.escape(separator), cell)
    enough = "\n" in cell and len(parts) - 1 >= cell.count("\n") * (width - 1)
    return enough and any(is_number(piece) for part in parts for piece in part.split("\n"))


def _find_separator(sample: str, decimal: str | None) -> str:
    # What is inside quotes says nothing about the separator.
    sample = _QUOTED.sub(lambda cell: "0" if is_number(cell[1]) else "text", sample)
    lines = [line for line in sample.split("\n") if line.strip()]
    lines = [line for line in lines if not line.startswith("# ")] or lines
    if not lines:
        return _ONE_COLUMN
    # Commas come last, so that they lose a tie: they also occur inside numbers and names.
    regular = {mark: _regular_rows(lines, mark) for mark in "\t;|,"}
    best = max(regular, key=lambda mark: len(regular[mark]))
    spaced = _regular_rows(lines, WHITESPACE)
    spaces_fit = _has_numbers(spaced) and len(spaced) >= len(lines) / 2
    # A mark that sets no number apart, where spaces do, is a part of some text.
    in_text = spaces_fit and len(spaced) >= len(regular[best]) and not _has_numbers(regular[best])
    # So is a tab that stands for a blank in some rows, and leaves numbers joined to other cells.
    in_text |= best == "\t" and len(spaced) > len(regular[best]) and _joins_numbers(regular[best])
    in_numbers = best == "," and _commas_are_in_numbers(lines, decimal)
    recurs = sum(best in line for line in lines) >= min(2, len(lines))
    if regular[best] and recurs and not in_text and not in_numbers:
        return best
    return WHITESPACE if spaces_fit else _ONE_COLUMN


def _regular_rows(lines: list[str], separator: str) -> list[list[str]]:
    """Return the rows of the commonest width above one."""
    split = (_WORD.findall(x) if separator == WHITESPACE else x.split(separator) for x in lines)
    rows = [cells for cells in split if len(cells) > 1]
    widths = Counter(map(len, reversed(rows))).most_common(1)
    return [cells for cells in rows if len(cells) == widths[0][0]]


def _has_numbers(rows: list[list[str]]) -> bool:
    return any(is_number(cell) for cells in rows for cell in cells)


def _joins_numbers(rows: list[list[str]]) -> bool:
    return _has_numbers([cell.split() for cells in rows for cell in cells if not is_number(cell)])


def _commas_are_in_numbers(lines: list[str], decimal: str | None) -> bool:
    words = (word for line in lines for word in _WORD.findall(line) if "," in word)
    if not all(is_number(word) and not word.endswith(",") for word in words):
        return False
    # Lines such as "1,5" with no header above them are taken as two columns.
    return decimal == "," or sum("," in word for word in _WORD.findall(lines[0])) != 1
