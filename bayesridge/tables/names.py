"""Matching the names of columns, and keeping them distinct."""

import unicodedata
from collections.abc import Iterable, Sequence

import pandas as pd

from bayesridge.errors import InputError, unknown_name


def find_column(table: pd.DataFrame, name: str) -> str:
    """Return the table's own spelling of a column name, ignoring case, spacing and underscores.

    >>> find_column(pd.DataFrame({"Price ": [1]}), "price")
    'Price '
    """
    names = [str(column) for column in table.columns]
    found = [n for n in names if n == name] or [n for n in names if fold(n) == fold(name)]
    if len(found) > 1:
        raise InputError(f"{name!r} could mean any of {found}. Spell it exactly, or rename one.")
    if not found:
        error = unknown_name("column", name, names)
        if names[:1] == ["column_1"]:
            raise InputError(f"{error} If the file has a header, set `header=` to its line.")
        raise error
    return found[0]


def fold(name: object) -> str:
    """Return a name without its case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().replace("_", " ").split())


def match_columns(
    table: pd.DataFrame, wanted: Sequence[str], unwanted: Sequence[str]
) -> list[pd.Series]:
    """Return the wanted columns. An unwanted one, such as a target "Y", never stands for "y"."""
    known = {*wanted, *unwanted}
    others = table.iloc[:0][[name for name in table.columns if name not in known]]
    spellings = {*map(fold, others.columns)}
    absent = [name for name in wanted if name not in table and fold(name) not in spellings]
    if absent:
        raise InputError(
            f"The table lacks columns that the model needs: {absent[:30]}. "
            f"It has {table.columns[:30].tolist()}."
        )
    return [table[name if name in table else find_column(others, name)] for name in wanted]


def distinct_names(wanted: Sequence[str], taken: Iterable[str] = ()) -> list[str]:
    """Return the names, with a number added to each that is already in use.

    >>> distinct_names(["x", "x", "x_2"])
    ['x', 'x_3', 'x_2']
    """
    reserved, used, names = set(wanted), set(taken), []
    for given in wanted:
        name, copy = given, 1
        while name in used or (copy > 1 and name in reserved):
            copy += 1
            name = f"{given}_{copy}"
        used.add(name)
        names.append(name)
    return names
