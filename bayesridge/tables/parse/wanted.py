"""What a fit needs from a new file, which takes the place of the reader's guesses."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bayesridge.tables.convention import Convention
from bayesridge.tables.names import distinct_names, fold
from bayesridge.tables.numbers import is_gap, is_number
from bayesridge.tables.parse.dialect import Row


@dataclass(frozen=True)
class Wanted:
    """A fit's columns of numbers, the categories of its others, and how its file wrote them."""

    numbers: Collection[str]
    categories: Mapping[str, Collection[str]]
    convention: Convention

    def header_line(self, rows: list[Row]) -> int | None:
        """Return the line that names the columns, 0 if there is none, or None if that is open."""
        names = {*map(fold, [*self.numbers, *self.categories])}
        filled = {line: {*map(fold, cells)} - {""} for line, cells in rows}
        lines = [line for line, cells in filled.items() if names <= cells]
        if lines:
            return max(lines, key=lambda line: len(filled[line]))
        first = rows[0][1]
        return 0 if len(first) == self.convention.unnamed and any(map(is_number, first)) else None

    def positions(self, header: Sequence[str]) -> tuple[set[int], set[int]]:
        """Return where the numbers and where the categories stand below a header."""
        names = distinct_names([name or f"column_{i}" for i, name in enumerate(header, 1)])
        exact = {name: i for i, name in enumerate(names)}
        loose = {fold(name): i for i, name in enumerate(names)}
        numbers, categories = (
            {exact.get(name, loose.get(fold(name), -1)) for name in group} - {-1}
            for group in (self.numbers, self.categories)
        )
        return numbers, categories

    def could_be_row(self, header: Sequence[str], cells: list[str]) -> bool:
        """Return whether a line has all its cells, and no word where the fit needs a number."""
        if len(cells) < len(header):
            return False
        needed = (cells[i].strip() for i in self.positions(header)[0])
        return all(is_number(c) or is_gap(c) or c in self.convention.missing for c in needed)
