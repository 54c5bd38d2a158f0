"""Finding a table's header among titles, and its column names."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, takewhile
from operator import le

from bayesridge.errors import InputError, warn
from bayesridge.tables.numbers import is_gap, is_number, parse_number
from bayesridge.tables.parse.dialect import Row
from bayesridge.tables.parse.wanted import Wanted

_BLANK = " \t\n\xa0,;\x1a"


def filled(cells: list[str]) -> list[int]:
    """Return the positions of the cells that hold more than spaces and stray separators."""
    return [i for i, cell in enumerate(cells) if cell.strip(_BLANK)]


@dataclass(frozen=True)
class Header:
    """Where the data start, and what stands above each column ("" for nothing)."""

    names: list[str]
    first_line: int
    line: int = 0
    lacks_first_name: bool = False


class _Columns:
    """Which columns are used and which hold numbers, judged well below any titles."""

    def __init__(self, rows: list[Row], missing: frozenset[str]) -> None:
        self._missing = missing
        lower = [cells for _, cells in rows[len(rows) // 2 :]]
        lower = [cells for cells in lower if len(filled(cells)) > 1] or lower
        self.width = Counter(map(len, lower)).most_common(1)[0][0]
        self.used = {i for cells in lower for i in filled(cells) if i < self.width}
        kinds = Counter(pair for cells in lower for pair in self._kinds(cells).items())
        self.numeric = {i for i in self.used if kinds[i, True] >= max(kinds[i, False], 1)}

    def _kinds(self, cells: list[str]) -> dict[int, bool]:
        present = (i for i in filled(cells) if cells[i].strip() not in self._missing)
        return {i: is_number(cells[i]) for i in present if not is_gap(cells[i])}

    def count(self, cells: list[str]) -> tuple[int, int]:
        """Return how many numbers and how many words a row has in the numeric columns."""
        kinds = [kind for i, kind in self._kinds(cells).items() if i in self.numeric]
        return sum(kinds), len(kinds) - sum(kinds)

    def is_data(self, cells: list[str]) -> bool:
        numbers, words = self.count(cells)
        enough = max(len(self.used) / 2, min(3, len(self.used)))
        return numbers > 0 and words == 0 and len(filled(cells)) >= enough


def find_header(
    rows: list[Row], header: int | None, missing: frozenset[str], wanted: Wanted | None
) -> Header:
    """Return the header of a table, from its first rows that are not empty."""
    columns = _Columns(rows, missing)
    if header is None and wanted:
        header = wanted.header_line(rows)
    comments = len(list(takewhile(lambda row: row[1][0].startswith("#"), rows[:-1])))
    if comments and (columns.count(rows[comments][1])[0] or header == rows[comments - 1][0]):
        line, last = rows[comments - 1]
        rows = [(line, _uncomment(last, columns.width)), *rows[comments:]]
    if header is None:
        header = _find_line(rows, columns)
        if not header:
            rows = [r for r in rows if not _is_title(r[1], columns)] or rows
            _warn_if_labels(rows, columns)
    if not header:
        return Header([""] * columns.width, rows[0][0])
    cells = dict(rows).get(header)
    if cells is None:
        raise InputError(f"No row starts on line {header}. Set `header=` to another line.")

    names = [""] * len(cells)
    for i in filled(cells):
        names[i] = unicodedata.normalize("NFC", cells[i])
    below = [row for row in rows if row[0] > header]
    first_line = header + 1 + sum(cell.count("\n") for cell in cells)
    # R writes no name above its row names.
    short = columns.width == len(names) + 1 and len(names) in columns.used
    names = [""] * short + names
    units_first = len(below) > 2 and _is_units(below[0][1], columns)
    if units_first and not (wanted and wanted.could_be_row(names, below[0][1])):
        line, units = below.pop(0)
        warn(
            f"Skipped line {line} as a row of units: {units[:8]}. "
            f"If it holds the column names, set `header=` to {line}."
        )
        first_line = line + 1
    return Header(names, first_line, header, short)


def _uncomment(cells: list[str], width: int) -> list[str]:
    """Remove the mark that NumPy puts before a header."""
    if cells[0] == "#" and len(cells) == width + 1:
        return cells[1:]
    if cells[0].startswith("# ") and len(cells) == width and not cells[0].startswith("# of"):
        return [cells[0][2:], *cells[1:]]
    return cells


def _is_title(cells: list[str], columns: _Columns) -> bool:
    first, *others = filled(cells)
    alone = not others and len(columns.used) > 1 and not is_gap(cells[first])
    return (alone and not is_number(cells[first])) or cells[0] == "#"


def _is_units(cells: list[str], columns: _Columns) -> bool:
    numbers, words = columns.count(cells)
    # One word could be a slip in a data row, but that row would have its text cells filled.
    bare = len(columns.used) > 1 and all(
        i in columns.numeric or is_gap(cells[i]) for i in filled(cells)
    )
    return numbers == 0 and words > (0 if bare else 1)


def _find_line(rows: list[Row], columns: _Columns) -> int:
    """Return the line of the header, or 0: the row above the data that names the most columns."""
    wide = [
        (line, cells)
        for line, cells in rows
        if len(columns.used) <= 2 * len(filled(cells)) and not cells[0].startswith("# ")
    ]
    if not columns.numeric:
        return next((line for line, cells in wide if len(cells) >= columns.width), rows[0][0])
    start = next((line for line, cells in rows if columns.is_data(cells)), rows[-1][0] + 1)
    above = {line: cells for line, cells in wide if line < start and columns.count(cells)[1]}
    above = {k: c for k, c in above.items() if filled(c)[-1] < columns.width} or above
    if not above:
        return _numbered_header(wide or rows, columns)
    # A row with more numbers than words is rather data with a stray word in it.
    wordy = {k: cells for k, cells in above.items() if le(*columns.count(cells))}
    if not wordy:
        line, cells = next(iter(above.items()))
        values = [parse_number(cells[i], ".") for i in filled(cells) if i in columns.numeric]
        if all(a < b for a, b in pairwise(v for v in values if v is not None)):
            return line
        raise _names_or_data(line, cells)
    above = wordy

    def score(line: int) -> int:
        cells = above[line]
        names = {cells[i] for i in filled(cells)}
        # A missing first name is no fault: that column holds row names.
        unnamed_first = 0 in columns.used and not cells[0]
        return len(names) + (len(cells) == columns.width - 1 or unnamed_first)

    top = max(map(score, above))
    best = [line for line in above if score(line) == top]
    best = [k for i, k in enumerate(best) if i == 0 or not columns.count(above[k])[0]]
    # What an empty line sets apart from a later candidate is a title.
    lines = {line for line, _ in rows}
    best = [k for k in best if lines.issuperset(range(k, best[-1]))]
    if len(best) > 1 and _is_units(above[best[1]], columns):
        named = [k for k in best if above[k][0]]
        if len(named) == 1:
            return named[0]
        raise InputError(
            f"Lines {best[0]} and {best[1]} could both be the header: {above[best[0]][:5]} or "
            f"{above[best[1]][:5]}. Set `header=` to the line with the column names."
        )
    return best[0]


def _numbered_header(rows: list[Row], columns: _Columns) -> int:
    """Tell a first row such as 0, 1, 2 or 2019, 2020, 2021 from data, or ask."""

    def counts_up(cells: list[str]) -> bool:
        texts = [cells[i].strip() for i in filled(cells) if i in columns.numeric]
        values = [int(text) for text in texts if text.isdecimal() and len(text) < 5]
        if len(values) < max(len(texts), 3 if cells[0] and 0 in values else 2):
            return False
        rising = all(0 < b - a <= (10 if values[0] else 1) for a, b in pairwise(values))
        return rising and (values[0] == 0 or 1800 < values[0] < 2100)

    (line, cells), *others = rows
    if not others or not counts_up(cells) or any(counts_up(other) for _, other in others):
        return 0
    if not cells[0] and 0 in columns.used:
        return line
    raise _names_or_data(line, cells)


def _warn_if_labels(rows: list[Row], columns: _Columns) -> None:
    """Point out a first row that is taken as data, but runs in order as years or doses do."""

    def likeness(cells: list[str]) -> int:
        found = (parse_number(cells[i], ".") for i in filled(cells) if i in columns.numeric)
        values = [value for value in found if value is not None]
        ordered = values in (sorted({*values}), sorted({*values}, reverse=True))
        years = bool(values) and all(v.is_integer() and 1000 <= v <= 2200 for v in values)
        return 2 if ordered and years else int(ordered and len(values) > 2)

    first, *others = (likeness(cells) for _, cells in rows)
    if 2 * sum(other < first for other in others) > len(others):
        line, cells = rows[0]
        warn(
            f"Read line {line} as data, but it could be column names: {cells[:8]}. "
            f"Set `header=` to {line} if it is, or to 0 if it is not."
        )


def _names_or_data(line: int, cells: list[str]) -> InputError:
    return InputError(
        f"Line {line} could be column names or data: {cells[:8]}. "
        f"Set `header=` to {line}, or to 0 if there is no header."
    )
