"""Copied rows in a wide table. The other rows fit exactly, so the copies would show no noise."""

from dataclasses import replace

import numpy as np

from bayesridge._base.arrays import Array, squared_norm
from bayesridge.tables.encode.column_design import TableDesign
from bayesridge.tables.encode.describe import name_rows

HARM = "With so many features, they would make the noise and the errors seem far too small."
# Two rows are copies if they differ by about this many sds of each column.
_CLOSE = 0.01
_FEWEST_FEATURES, _MOST_ROWS, _SPARE_ROWS = 10, 4000, 6


def copies_in(X: Array, y: Array) -> Array:
    """Return which rows nearly repeat an earlier one, if the others hardly outnumber features."""
    n, d = X.shape
    if d < _FEWEST_FEATURES or n > _MOST_ROWS:
        return np.zeros(n, bool)
    table = np.column_stack([X, y])
    spread = table.std(axis=0)
    standard = (table - table.mean(axis=0)) / np.where(spread > 0, spread, 1.0)
    squares = squared_norm(standard)
    distances = squares[:, None] + squares - 2 * standard @ standard.T
    same_target = np.abs(standard[:, -1:] - standard[:, -1]) < _CLOSE
    alike = (distances < (d + 1) * _CLOSE**2) & same_target
    copies: Array = np.tril(alike, k=-1).any(axis=1)
    return copies if n - copies.sum() <= d + _SPARE_ROWS else np.zeros(n, bool)


def without_copies(design: TableDesign) -> TableDesign:
    """Return a wide design without its copied rows, and with a notice of them."""
    copies = copies_in(design.X.to_numpy(), design.y.to_numpy())
    if not copies.any():
        return design
    notice = (
        f"Dropped as copies of earlier rows: {name_rows(design.X.index, copies)}. {HARM} To keep "
        "them, state `noise_sd=`."
    )
    return replace(
        design,
        X=design.X[~copies],
        y=design.y[~copies],
        dropped_rows=design.dropped_rows + int(copies.sum()),
        notices=[*design.notices, notice],
    )
