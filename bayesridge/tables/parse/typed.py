"""Parquet and Stata files, whose columns come with their types."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bayesridge.errors import InputError
from bayesridge.tables.convention import Convention
from bayesridge.tables.names import distinct_names, fold
from bayesridge.tables.parse.cells import MAX_CELLS, MAX_COLUMNS
from bayesridge.tables.parse.source import check_size
from bayesridge.tables.parse.wanted import Wanted


def read_typed(
    path: Path, missing: tuple[str, ...], wanted: Wanted | None, has_options: bool
) -> pd.DataFrame | None:
    """Return the table of a file that is named as Parquet or Stata, or None for any other."""
    readers = {".parquet": _parquet, ".pq": _parquet, ".dta": partial(_stata, wanted=wanted)}
    read: Any = readers.get(path.suffix.lower())
    if read is None:
        return None
    if has_options:
        raise InputError("A Parquet or Stata file knows its own layout. Set no option but missing.")
    check_size(path.stat().st_size)
    # Stata writes a missing word as an empty one.
    codes = Convention(missing=(*missing, ""))
    try:
        table = read(path, codes)
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # the readers raise almost any kind on damaged bytes
        raise InputError(
            f"The file is damaged or cut short, or is not what {path.suffix} says ({error})."
        ) from None
    return Convention(missing=missing).attach(table)


def _parquet(path: Path, codes: Convention) -> pd.DataFrame:
    from pyarrow import parquet, types

    if path.is_file():
        extent = parquet.read_metadata(path)
        _check_extent(extent.num_rows, extent.num_columns)
    stored = parquet.read_table(path)
    # Without pandas' own notes, every column has a plain type and an index is a column.
    table = stored.to_pandas(ignore_metadata=True, date_as_object=False)
    for field in stored.schema:
        if types.is_nested(field.type):
            table[field.name] = table[field.name].map(str, na_action="ignore")
    for index in (stored.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] is not None:
            (name,) = distinct_names([str(index["name"])], taken=table.columns)
            table[name] = range(index["start"], index["stop"], index["step"])
    unnamed = [name for name in table if name.startswith("__index_level_")]
    if unnamed:
        table = table.set_index(unnamed).rename_axis([None] * len(unnamed))
    return pd.DataFrame({name: codes.without_missing(column) for name, column in table.items()})


def _stata(path: Path, codes: Convention, wanted: Wanted | None) -> pd.DataFrame:
    with pd.read_stata(path, iterator=True, convert_categoricals=False) as reader:
        table, label_sets = reader.read(), reader.value_labels()
        # pandas has no public way to say which set of labels each column uses.
        labels = [label_sets.get(name) for name in reader._lbllist]
    _check_extent(*table.shape)
    columns = {name: codes.without_missing(column) for name, column in table.items()}
    for name, own in zip(table.columns, labels, strict=True):
        if own:
            columns[name] = _labelled(columns[name], own, codes, wanted)
    return pd.DataFrame(columns)


def _labelled(
    column: pd.Series, labels: dict[int, str], codes: Convention, wanted: Wanted | None
) -> pd.Series:
    """Return a column as a fit knows it, or else as its labels if every value has one."""
    column = column.mask(column.isin([k for k, label in labels.items() if label in codes.missing]))
    values = sorted(column.dropna().unique())
    known = _known_categories(str(column.name), wanted)
    if known is None:
        takes_labels = all(value in labels for value in values)
    else:
        takes_labels = _names_more(labels, known)
    if not takes_labels:
        return column
    names = {value: labels.get(value, f"{value:.15g} (no label)") for value in values}
    categories = list(dict.fromkeys(names.values()))
    return column.map(names).astype(pd.CategoricalDtype(categories, ordered=True))


def _names_more(labels: dict[int, str], known: set[str]) -> bool:
    """Return whether some of a fit's categories are labels, and no more of them are codes."""
    as_labels = known & {fold(label) for label in labels.values()}
    return bool(as_labels) and len(as_labels) >= len(known & {str(code) for code in labels})


def _known_categories(name: str, wanted: Wanted | None) -> set[str] | None:
    """Return a fit's categories of a column, which numbers lack, or None for another column."""
    if wanted is None:
        return None
    columns = dict.fromkeys(wanted.numbers, ()) | dict(wanted.categories)
    return {fold(own): {*map(fold, levels)} for own, levels in columns.items()}.get(fold(name))


def _check_extent(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"The table has {rows:,} rows by {columns:,} columns, over the limit of "
            f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. Keep only those that you need."
        )
