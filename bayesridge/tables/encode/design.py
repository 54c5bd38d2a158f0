"""From a table to a design matrix and its targets."""

from collections.abc import Iterable
from dataclasses import replace

from bayesridge.errors import InputError
from bayesridge.tables.encode.column_design import TableDesign, of_columns
from bayesridge.tables.encode.formula_design import of_formula
from bayesridge.tables.encode.formula_syntax import parse
from bayesridge.tables.encode.targets import is_two_classes, with_two_classes
from bayesridge.tables.frame import Table, open_table
from bayesridge.tables.names import find_column, fold


def make_design(
    table: Table,
    target: str,
    drop: Iterable[str] = (),
    *,
    missing_category: bool = False,
    classes: bool | None = False,
) -> TableDesign:
    """Encode a table as `fit_table` does, without the rows that lack the target or a feature.

    Parameters
    ----------
    table : DataFrame or path
        The data, such as `read_table` returns, or a file for it to read.
    target : str
        The column to predict from all the others, or a formula.
    drop : list of str
        The columns to leave out.
    missing_category : bool
        Whether the missing cells of a text column are a category, so that their rows are kept.
    classes : bool or None
        Whether a target column of any two values becomes 0 and 1. With None, it does if they are
        words, truth values, or -1 and +1.

    Returns
    -------
    TableDesign
        X and y of the complete rows, the encoding, and sentences on what was left out.

    Notes
    -----
    Column names match despite case, spacing and underscores. So do categories, such as ``male`` and
    ``Male.``, unless they are short codes such as ``AA`` and ``Aa``. The baseline is the first in
    sorted order, or the first that a ``Categorical`` declares. In a frame, strings such as ``"01"``
    are categories, and so is ``"250.1"`` beside ``"250.10"``.

    Text is left out if all its values differ, or if it has more than 10 and more than one for every
    two rows. To keep a column that is named like an identifier, rename it.

    Notices point out rows labelled as totals, codes such as -999, and numbers that could be a
    spreadsheet's dates. Their "data row 1" is the first row below the header, not counting empty
    ones. In a frame with an unnamed index of integers, it is the row labelled 0.

    A formula may not say ``x * x``, ``log(x)**2``, ``after - before ~ dose``, ``(x - 50) * g``,
    ``maximum(a, b, c)``, a sum or a negation of comparisons, a comparison with no category, or
    ``levels=`` that omit a category. Unless they are given, a spline's bounds are the column's
    range, rounded outward to two digits.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"kind": list("abab"), "x": [1, 2, 3, None], "y": [2, 3, 5, 7]})
    >>> design = make_design(table, "y")
    >>> design.encoding.features, design.dropped_rows
    (('kind=b', 'x'), 1)
    """
    frame, convention = open_table(table)
    is_formula = "~" in str(target) and fold(target) not in map(fold, frame.columns)
    if is_formula and drop:
        raise InputError("A formula names its own columns. Leave out `drop=`.")

    column = parse(target).plain_target if is_formula else target
    if classes is None and column is not None:
        classes = is_two_classes(frame[find_column(frame, column)])
    event = None
    if classes and column is not None:
        frame, event = with_two_classes(frame, column, as_declared=True)

    if is_formula:
        design = of_formula(frame, convention, target, missing_category)
    else:
        design = of_columns(frame, convention, target, drop, missing_category)
    if event is None:
        return design
    encoding = replace(design.encoding, event=event)
    return replace(design, encoding=encoding, notices=[event, *design.notices])
