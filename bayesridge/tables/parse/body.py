"""The data rows below a header: without empty rows and footers, and all of one width."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from bayesridge.errors import InputError, warn
from bayesridge.tables.numbers import is_gap, is_number
from bayesridge.tables.parse.dialect import Row
from bayesridge.tables.parse.header import Header, filled
from bayesridge.tables.parse.wanted import Wanted

_FOOTER_ROWS = 20
_TOTAL = re.compile(
    r"((grand )?totals?|totale|sum|summe|gesamt|average|mean|итого|合计|合計):?", re.IGNORECASE
)


def data_rows(rows: Iterable[Row], header: Header, wanted: Wanted | None) -> Iterator[Row]:
    """Yield each data row, with exactly one cell for each of the header's names.

    If the rows are ``wanted`` for prediction, whatever could be a row is one.
    """
    names, width = header.names, len(header.names)
    needed = filled(names)[-1] + 1 if header.line else width
    rows = _without_blanks(rows, header, keep_empty=wanted is not None)
    for line, cells in _without_footer(rows, names[:needed], wanted):
        if len(cells) != width:
            if cells[0].startswith("#") and len(cells) != needed and not is_gap(cells[0]):
                continue
            if len(cells) < needed or filled(cells[width:]):
                origin = (
                    f"the header on line {header.line} calls for" if header.line else "most have"
                )
                raise InputError(
                    f"Line {line} has {len(cells)} cells where {origin} {width}: {cells[:12]}. "
                    "Correct the line, quoting any cell that holds the separator, "
                    "or set `separator=` or `header=`."
                )
            cells = (cells + [""] * width)[:width]
        yield line, cells


def _without_blanks(rows: Iterable[Row], header: Header, keep_empty: bool) -> Iterator[Row]:
    width = len(header.names)
    single = width == 1 or (len(filled(header.names)) == 1 and bool(header.names[0]))
    previous = header.first_line - 1
    for line, cells in rows:
        if line < header.first_line or not cells:
            continue
        # Joining files repeats their header.
        if cells == header.names and not all(map(is_number, cells)) and not single:
            continue
        if single:
            # With one column, an empty line between values is how a missing value is saved.
            yield from ((gap, [""] * width) for gap in range(previous + 1, line))
            previous = line + cells[0].count("\n")
        elif not cells[0][-1:].isalnum() and not filled(cells):
            if not keep_empty or len(cells) == 1:
                continue
            cells = [""] * width
        yield line, cells


def _without_footer(rows: Iterable[Row], names: list[str], wanted: Wanted | None) -> Iterator[Row]:
    tail: deque[Row] = deque()
    for row in rows:
        tail.append(row)
        if len(tail) > _FOOTER_ROWS:
            yield tail.popleft()
    last = list(tail)
    end, width = len(last), len(names)
    while width > 1 and end > 1:
        empty = wanted and not filled(last[end - 1][1])
        if not empty and not _is_footer(last, end - 1, width):
            break
        end -= 1
    yield from last[:end]
    for line, cells in last[end:]:
        if wanted and wanted.could_be_row(names, cells):
            yield line, cells
        else:
            warn(f"Skipped line {line} as a note or total below the table: {cells[:8]}.")


def _is_footer(rows: list[Row], index: int, width: int) -> bool:
    cells = rows[index][1]
    positions = filled(cells)
    if not positions:
        return False
    first = positions[0]
    label = cells[first].strip()
    above = [other[first].strip() for _, other in rows[:index] if len(other) > first]
    if _TOTAL.fullmatch(label):
        only_numbers = all(is_number(cells[i]) or is_gap(cells[i]) for i in positions[1:])
        # Among repeated labels, "average" is more likely one more category.
        is_grade = label.lower() in ("average", "mean") and len(set(above)) < len(above)
        return index > 2 and only_numbers and label not in above and not is_grade
    if len(positions) > 1 or is_number(label) or is_gap(label) or label in above:
        return False
    # A lone word can also be a data row whose other cells are missing.
    return len(cells) < width or (" " in label and (":" in label or _is_set_apart(rows, index)))


def _is_set_apart(rows: list[Row], index: int) -> bool:
    """Return whether only lone cells lie between this row and an empty one above it."""
    while index > 0 and len(filled(rows[index][1])) == 1:
        if rows[index][0] > rows[index - 1][0] + 1 or not filled(rows[index - 1][1]):
            return True
        index -= 1
    return False
