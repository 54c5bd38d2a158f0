"""The independent units of a table: its rows, or groups of them."""

import numpy as np
import pandas as pd

from bayesridge._base.arrays import Array
from bayesridge._base.text import listed
from bayesridge.errors import InputError
from bayesridge.tables.encode import categories, roles
from bayesridge.tables.names import find_column

FEWEST_UNITS = 10


def with_named_index(table: pd.DataFrame) -> pd.DataFrame:
    """Return the columns, with any levels of the index that may be dates or identifiers."""
    added = {}
    for position in range(table.index.nlevels):
        level = table.index.get_level_values(position)
        column = level.to_series(index=table.index)
        name = "the index" if level.name is None else str(level.name)
        is_dates = roles.reason_to_leave_out(column.rename("")) == roles.DATES
        is_names = table.index.nlevels == 1 and _holds_names(column)
        if level.name is None and is_names and not is_dates:
            name = "row id"
        if name not in table and (level.name is not None or is_dates or is_names):
            added[name] = column
    return table.assign(**added)


def _holds_names(column: pd.Series) -> bool:
    """Return whether rows' labels could name units. Numbers repeat wherever frames were joined."""
    is_text = pd.api.types.infer_dtype(column) == "string"
    return bool(is_text and column.nunique() >= FEWEST_UNITS)


def group_column(
    table: pd.DataFrame, target: str, groups: str | None, independent: bool
) -> str | None:
    """Return the column whose values are independent groups, or None if the rows themselves are."""
    if groups is not None and independent:
        raise InputError("Give `groups=` or `independent=True`, not both.")
    if groups is not None:
        if not isinstance(groups, str):
            raise InputError("groups must be the name of a column. Add the groups to the table.")
        name = find_column(table, groups)
        if name == target:
            raise InputError(f"{name!r} is the target, so it cannot be the group too.")
        return name
    if independent:
        return None
    others = {name: column for name, column in table.items() if name != target}
    dates = roles.times_in(others)
    units = [name for name, own in others.items() if roles.is_repeating_identifier(own)]
    first = table.columns[0]
    # The reader calls a file's unnamed first column so, if its row names repeat.
    is_row_names = first == "column_1" and first != target and "column_2" not in table
    if is_row_names and _holds_names(table[first]):
        units = list(dict.fromkeys([first, *units]))
    # Free text may repeat by chance, so it counts only if no column is named as an identifier.
    units = [name for name in units if roles.is_named_as_unit(others[name])] or units
    if dates:
        raise InputError(
            f"The table has dates or times ({listed(map(repr, dates))}), and rows of a time series "
            "depend on each other, so a bound from a random split need not hold later. If they are "
            "independent, say so with `independent=True`. If only groups of them "
            "are, name the column with `groups=`."
        )
    if len(units) > 1:
        raise InputError(
            f"Several identifiers repeat: {listed(map(repr, units))}. Name the one whose groups "
            "are independent with `groups=`, or if the rows are, set `independent=True`."
        )
    return units[0] if units else None


def refuse_dependent_rows(table: pd.DataFrame) -> None:
    """Refuse held-out rows that have dates, or a column that is named as a unit and repeats."""
    # As text, since a pipeline's cells may be anything.
    columns = {
        name: own.map(str, na_action="ignore") if own.dtype == object else own
        for name, own in with_named_index(table).items()
    }
    units = [
        name
        for name, own in columns.items()
        if roles.is_named_as_unit(own) and roles.is_repeating_identifier(own)
    ]
    doubts = [*units, *roles.times_in(columns)]
    if doubts:
        raise InputError(
            f"X has dates or an identifier that repeats ({listed(map(repr, doubts))}), so its rows "
            "may depend on each other and on the training rows. Hold out whole groups, and pass "
            "each row's as `groups=`. If the rows are independent, set `independent=True`."
        )


def unit_codes(table: pd.DataFrame, group: str | None) -> Array:
    """Return each row's unit, counted from 0, or -1 if its group is missing."""
    if group is None:
        return np.arange(len(table))
    # As text, so that 7 and "7 " are one patient.
    labels = table[group].astype(object).map(categories.label, na_action="ignore")
    return np.asarray(pd.factorize(labels)[0])
