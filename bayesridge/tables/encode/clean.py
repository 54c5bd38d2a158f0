"""A table's columns as the numbers and the categories that a fit knows."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesridge.tables.encode import categories, describe, roles, units
from bayesridge.tables.frame import Table, open_table
from bayesridge.tables.names import match_columns
from bayesridge.tables.numbers import is_number
from bayesridge.tables.parse.wanted import Wanted


class Clean(NamedTuple):
    """Columns of floats or of categories, which rows have every cell, and which an unseen one."""

    frame: pd.DataFrame
    complete: NDArray[np.bool_]
    unseen: NDArray[np.bool_]
    notices: list[str]


def clean_columns(
    table: Table,
    columns: Mapping[str, tuple[str, ...] | None],
    others: Sequence[str],
    wanted: Wanted,
    unseen_as_baseline: bool,
) -> Clean:
    """Return ``columns``, each with its categories or None. None is taken from ``others``."""
    table, written = open_table(table, wanted)
    fitted = wanted.convention
    notices = units.check_decimal(fitted, written)
    if written.unnamed and fitted.unnamed not in (0, written.unnamed):
        notices.append(
            f"The file has no header and {written.unnamed} columns, and the fit's had "
            f"{fitted.unnamed}. They are matched by position, from the left."
        )
    found: dict[str, Any] = {}
    gaps, unseen = {}, np.zeros(len(table), dtype=bool)
    matched = match_columns(table, list(columns), others)
    for (name, levels), column in zip(columns.items(), matched, strict=True):
        column = fitted.without_missing(column)
        if levels is None:
            found[name] = roles.as_numbers(column)
            gaps[name] = np.isnan(found[name])
            if written.separator is not None and not gaps[name].all():
                pair = fitted.units.get(name, ""), written.units.get(str(column.name), "")
                found[name], said = units.convert(found[name], name, *pair)
                notices += said
            continue
        codes = categories.find_codes(column, levels)
        found[name] = pd.Categorical.from_codes(codes, levels)
        gaps[name] = column.isna().to_numpy() & (codes < 0)
        if not roles.is_numeric(column):
            # As versions or codes, 1.10 and 1.1 may be two things.
            merged = categories.respellings(column, levels)
            merged = {old: level for old, level in merged.items() if is_number(old)}
            if merged:
                notices.append(describe.respelled(name, merged))
        new = (codes < 0) & ~gaps[name]
        if new.any():
            unseen |= new
            notices.append(describe.unseen(column, new, levels[0] if unseen_as_baseline else None))
    incomplete = np.any([np.zeros(len(table), bool), *gaps.values()], axis=0)
    if incomplete.any():
        notices.append(f"Cells are missing in {describe.gaps(gaps, table.index, incomplete)}")
    return Clean(pd.DataFrame(found, table.index, copy=False), ~incomplete, unseen, notices)
