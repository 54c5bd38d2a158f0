"""A table that is a design as it stands, with a feature in every column."""

import pandas as pd

from bayesridge.errors import InputError, warn
from bayesridge.tables.convention import Convention
from bayesridge.tables.encode import describe, units
from bayesridge.tables.names import find_column


def as_matrix(table: pd.DataFrame, columns: list[str] | None) -> pd.DataFrame:
    """Return the named columns, or else all, if every cell is a number. Doubts draw a warning."""
    written, said = Convention.of(table), describe.totals(table)
    if columns is not None:
        table = table[[find_column(table, name) for name in columns]]
    for name, column in table.items():
        bad = pd.to_numeric(column, errors="coerce").isna().to_numpy()
        if bad.any():
            raise InputError(
                f"Column {name!r} has no number in {describe.name_rows(table.index, bad)}. "
                "Every cell of a design must be a number: correct it, or set columns or decimal."
            )
        said += units.percentages(name, written.units.get(name))
    for sentence in said:
        warn(sentence)
    return table
