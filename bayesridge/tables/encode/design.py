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
