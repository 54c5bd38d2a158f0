"""The complete rows of a table as a design matrix and its targets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from bayesridge.errors import InputError
from bayesridge.tables.encode import categories, describe, roles
from bayesridge.tables.encode.encoding import KEEP_MISSING, Encoding
from bayesridge.tables.frame import Table, open_table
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


def make_design(
    table: Table, target: str, drop: Iterable[str] = (), *, missing_category: bool = False
) -> TableDesign:
    """Encode a table for regression, without the rows that lack the target or a feature.

    Parameters
    ----------
    table : DataFrame or path
        The data, such as `read_table` returns, or a file for it to read.
    target : str
        The numeric column to predict.
    drop : list of str
        The columns to leave out.
    missing_category : bool
        Whether the missing cells of a text column are a category, so that their rows are kept.

    Returns
    -------
    TableDesign
        X and y of the complete rows, the encoding, and sentences on what was left out.

    Examples
    --------
    >>> table = pd.DataFrame({"kind": list("abab"), "x": [1, 2, 3, None], "y": [2, 3, 5, 7]})
    >>> design = make_design(table, "y")
    >>> design.encoding.features, design.dropped_rows
    (('kind=b', 'x'), 1)
    """
    table, convention = open_table(table)
    column = table[find_column(table, target)]
    if column.notna().any() and not roles.holds_numbers(column):
        raise InputError(
            f"The target {column.name!r} must be numeric, but holds values such as "
            f"{[str(cell)[:40] for cell in column.dropna().unique()[:5]]}. Choose another "
            "target (--target), or write it as numbers. Two classes need the likelihood bernoulli."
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
        notices.append(
            f"Dropped for missing cells: {describe.gaps(gaps, table.index, ~keep)}"
            + KEEP_MISSING * any(encoding.columns[name] and gaps[name].any() for name in names)
        )
        X, y = X[keep], y[keep]
    notices += encoding.doubts(table, X, y)
    worded = {name: levels for name, levels in encoding.columns.items() if levels}
    sizes = categories.sizes({name: table[name][keep] for name in worded}, worded)
    return TableDesign(X, y, encoding, int((~keep).sum()), notices, sizes)
