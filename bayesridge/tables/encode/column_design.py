"""The design that has a feature, or a set of dummies, for each column of a table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from bayesridge.errors import InputError
from bayesridge.tables.convention import Convention
from bayesridge.tables.encode import categories, describe, roles
from bayesridge.tables.encode.encoding import KEEP_MISSING, Encoding
from bayesridge.tables.names import find_column


@dataclass(frozen=True, eq=False)
class TableDesign:
    """The complete rows of a table, ready to fit, with sentences on what was left out."""

    X: pd.DataFrame
    y: pd.Series
    encoding: Encoding
    dropped_rows: int
    notices: list[str]
    #: The number of rows in each category, under names such as ``species=Gentoo``.
    category_sizes: Mapping[str, int] = field(default_factory=dict)


def of_columns(
    table: pd.DataFrame,
    convention: Convention,
    target: str,
    drop: Iterable[str],
    missing_category: bool,
) -> TableDesign:
    """Return the design that predicts one column from all the others that can be features."""
    column = table[find_column(table, target)]
    if column.notna().any() and not roles.holds_numbers(column):
        raise InputError(
            f"The target {column.name!r} must be numeric, but holds values such as "
            f"{[str(cell)[:40] for cell in column.dropna().unique()[:5]]}. Choose another "
            "`target=`, or write it as numbers. Two classes need the likelihood bernoulli."
        )
    y = pd.Series(roles.as_numbers(column), index=table.index, name=column.name, copy=True)
    if not roles.is_numeric(column):
        table = table.copy()
        table[column.name] = y.to_numpy()
    encoding = replace(Encoding.learn(table, target, drop, missing_category), convention=convention)
    encoded = encoding.apply(table)
    X, notices = encoded.X, encoding.notices
    keep = encoded.complete & y.notna().to_numpy()
    if not keep.all():
        names = [
            n for n, v in encoding.columns.items() if categories.MISSING_LEVEL not in (v or ())
        ]
        gaps = {name: table[name].isna().to_numpy() for name in (y.name, *names)}
        sentence = f"Dropped for missing cells: {describe.gaps(gaps, table.index, ~keep)}"
        if any(encoding.columns[name] and gaps[name].any() for name in names):
            sentence += KEEP_MISSING
        notices.append(sentence)
        X, y = X[keep], y[keep]
    notices += encoding.doubts(table, X, y)
    worded = {name: levels for name, levels in encoding.columns.items() if levels}
    sizes = categories.sizes({name: table[name][keep] for name in worded}, worded)
    return TableDesign(X, y, encoding, int((~keep).sum()), notices, sizes)
