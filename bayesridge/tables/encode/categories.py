"""The categories of a column, however they are spelled."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesridge.errors import InputError
from bayesridge.tables.names import fold
from bayesridge.tables.numbers import as_written, parse_number

MISSING_LEVEL = "(missing)"


def label(value: object) -> str:
    """Return the name of a category, the same whether its cell was read as text or not."""
    if isinstance(value, float):
        return str(as_written(float(value))).removesuffix(".0")
    text = str(value).strip()
    return text.lower() if text.lower() in ("true", "false") else text


def _key(name: str) -> str:
    """Return what spellings of one word share. In codes such as AA, Aa and aa, case matters."""
    word = fold(name).rstrip(".")
    return word if len({*filter(str.isalpha, word)}) > 2 or word == "no" else name


def respellings(column: pd.Series, levels: tuple[str, ...]) -> dict[str, str]:
    """Return the level for each of a column's values that is only another spelling of it."""
    distinct = column.dropna().drop_duplicates()
    pairs = zip(map(label, distinct), find_codes(distinct, levels), strict=True)
    return {name: levels[code] for name, code in pairs if code >= 0 and levels[code] != name}


def with_missing_level(column: pd.Series) -> pd.Series:
    """Return a column whose missing cells are one more category."""
    declared = column.cat.categories if column.dtype == "category" else None
    filled = column.astype(object).where(column.notna(), MISSING_LEVEL)
    if declared is None:
        return filled
    return filled.astype(pd.CategoricalDtype([*dict.fromkeys([*declared, MISSING_LEVEL])]))


def find_levels(column: pd.Series) -> tuple[str, ...]:
    """Return the categories in declared or else sorted order, each in its commonest spelling."""
    counts: Counter[str] = Counter()
    for value, count in column.value_counts().items():
        counts[label(value)] += count
    # Unused categories of a pandas Categorical have a count of zero.
    rarest_first = sorted(+counts, key=lambda name: (counts[name], name))
    levels = sorted({_key(name): name for name in rarest_first}.values())
    declared = column.cat.categories if column.dtype == "category" else ()
    order = {label(value): i for i, value in enumerate(declared)}
    return tuple(sorted(levels, key=lambda name: (name == MISSING_LEVEL, order.get(name, 0))))


def find_codes(column: pd.Series, levels: tuple[str, ...]) -> NDArray[np.intp]:
    """Return the position of each cell among the levels, or -1 if it is none of them."""
    codes, distinct = pd.factorize(column)
    by_key = {_key(level): i for i, level in enumerate(levels)}
    # Another program may have read the category "01" as the number 1, or written 2 as "2.0".
    by_value: dict[float, list[int]] = {}
    for i, level in enumerate(levels):
        value = parse_number(level, ".")
        if value is not None:
            by_value.setdefault(as_written(value), []).append(i)

    def find(cell: object) -> int:
        value = parse_number(label(cell), ".")
        alike = [] if value is None else by_value.get(as_written(value), [])
        if len(alike) > 1 and column.dtype.kind in "iuf":
            raise InputError(
                f"Column {column.name!r} has the number {cell}, which could be any of the "
                f"categories {[levels[i] for i in alike]}. Pass text, or the file's path."
            )
        return by_key.get(_key(label(cell)), alike[0] if len(alike) == 1 else -1)

    absent = by_key.get(_key(MISSING_LEVEL), -1)
    positions: NDArray[np.intp] = np.array([*map(find, distinct.tolist()), absent])[codes]
    return positions


def sizes(
    columns: pd.DataFrame | Mapping[str, pd.Series], levels: Mapping[str, tuple[str, ...]]
) -> dict[str, int]:
    """Return the number of rows in each category of some columns, as ``column=category``."""
    found: dict[str, int] = {}
    for name, own in levels.items():
        counts = np.bincount(find_codes(columns[name], own), minlength=len(own))
        found |= {f"{name}={level}": int(count) for level, count in zip(own, counts, strict=True)}
    return found
