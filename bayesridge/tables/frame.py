"""Opening a user's table, whether it is a frame or a file."""

import os
from typing import TypeAlias

import pandas as pd

from bayesridge.errors import InputError
from bayesridge.tables.convention import Convention
from bayesridge.tables.parse.read import read_file, read_table
from bayesridge.tables.parse.wanted import Wanted

Table: TypeAlias = pd.DataFrame | str | os.PathLike[str]


def open_table(table: Table, wanted: Wanted | None = None) -> tuple[pd.DataFrame, Convention]:
    """Return a frame with distinct strings for column names, and how its file was written."""
    if isinstance(table, str | os.PathLike):
        table = read_file(table, wanted) if wanted else read_table(table)
    if not isinstance(table, pd.DataFrame):
        import narwhals

        other = narwhals.from_native(table, eager_only=True, pass_through=True)
        table = other.to_pandas() if isinstance(other, narwhals.DataFrame) else table
    if not isinstance(table, pd.DataFrame):
        kind = f"{type(table).__module__.partition('.')[0]}.{type(table).__name__}"
        fix = "table.to_pandas()" if hasattr(table, "to_pandas") else "pandas.DataFrame(table)"
        fix = "table.collect()" if hasattr(table, "collect") else fix
        raise InputError(
            f"The table must be a pandas or polars DataFrame or a path, but is a {kind}. "
            f"Pass {fix}, with a name for each column."
        )
    # A new frame has no attrs, which pandas would copy again for every column.
    frame = pd.DataFrame(table, copy=False)
    frame.columns = pd.Index([str(name) for name in table.columns], dtype=object)
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Several columns are named {name!r}. Rename all but one.")
    return frame, Convention.of(table)
