"""How a file wrote its cells, which a fit keeps so that new files are read in the same way."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesridge.tables.numbers import parse_number

FRACTION = "fraction"
"""The unit of a workbook's percentages, which show as 12% and hold 0.12."""

_KEY = "bayesridge"


@dataclass(frozen=True)
class Convention:
    """What `read_table` found out about a file. A frame carries it in its ``attrs``.

    Attributes
    ----------
    separator, encoding : str or None
        The separator is empty for a workbook, and None if there was no file.
    decimal : str or None
        The decimal mark, if it was given or some cell proved it.
    doubtful : str or None
        A cell such as 2.500 that was read with a decimal point for want of any proof.
    missing : tuple of str
        The user's own codes for a missing cell.
    units : dict
        For each column that has one, its currency sign, ``"%"`` or `FRACTION`.
    padded : tuple of str
        The columns of numbers that are written like the codes 01 and 02.
    unnamed : int
        The number of columns if the file has no header, and else 0.
    """

    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    doubtful: str | None = None
    missing: tuple[str, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    padded: tuple[str, ...] = ()
    unnamed: int = 0

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """Return the convention that a frame carries, or an empty one."""
        return cls.from_dict(table.attrs.get(_KEY, {}))

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Rebuild a convention from its fields, as JSON returns them."""
        values: dict[str, Any] = {k: tuple(v) if type(v) is list else v for k, v in stored.items()}
        return cls(**values)

    def attach(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the frame, which now carries this convention."""
        # As plain values, because pandas writes attrs to Parquet as JSON.
        table.attrs[_KEY] = asdict(self)
        return table

    def decimal_for(self, separator: str | None) -> str | None:
        """Return the mark to expect in another file, unless its separator speaks against it."""
        unlikely = (separator, self.decimal) in ((",", ","), (";", "."))
        return None if unlikely and separator != self.separator else self.decimal

    def without_missing(self, column: pd.Series) -> pd.Series:
        """Return a column with NaN for the user's codes, which match numbers by value."""
        if not self.missing:
            return column
        values = []
        for code in self.missing:
            value = parse_number(code, self.decimal or ".")
            values.append(parse_number(code, ".") if value is None else value)
        numbers = [value for value in values if value is not None]
        if column.dtype.kind == "f":
            # In single precision, -99.9 is another number.
            with np.errstate(over="ignore"):
                numbers += np.array(numbers, f"f{column.dtype.itemsize}").tolist()
        found = column.isin(numbers if column.dtype.kind in "iuf" else [*self.missing, *numbers])
        return column.mask(found) if found.any() else column
