"""A posterior's means, sds and intervals, as a table and as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bayesridge._base.arrays import Array
from bayesridge._base.text import show_beside

if TYPE_CHECKING:
    import pandas as pd


def summary_table(
    names: Sequence[str], *, kind: str, mean: Array, sd: Array, interval: tuple[Array, Array]
) -> "pd.DataFrame":
    """Return arrays (..., names) as a table with a row for each replicate and name."""
    import pandas as pd

    columns = {"mean": mean, "sd": sd, "lower": interval[0], "upper": interval[1]}
    index = pd.Index(names, name=kind)
    if mean.ndim > 1:
        index = pd.MultiIndex.from_product([*map(range, mean.shape[:-1]), index])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index=index)


def summary_text(title: str, summary: "pd.DataFrame") -> str:
    """Return a summary at the level 0.9, with each row rounded to suit its sd."""
    cells = summary.apply(lambda row: row.apply(show_beside, sd=row["sd"]), axis=1)
    return f"{title} (90% intervals)\n{cells.to_string(max_rows=20)}"
