"""Writing tables as CSV that a spreadsheet will not run."""

from typing import TYPE_CHECKING, Any

from bayesridge._base.files import PathLike, atomic_path
from bayesridge._base.text import printable

if TYPE_CHECKING:
    import pandas as pd


def csv_text(table: "pd.DataFrame") -> str:
    """Return the table without its index, with a ' before text that looks like a formula."""
    safe = table.rename(columns=_inert)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            safe.isetitem(position, table.iloc[:, position].map(_inert))
    return str(safe.to_csv(index=False, lineterminator="\n"))


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{printable(cell)}" if is_formula else printable(cell)


def write_csv(table: "pd.DataFrame", path: PathLike) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(csv_text(table), encoding="utf-8")
