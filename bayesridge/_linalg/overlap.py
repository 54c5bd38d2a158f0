"""How far the columns of a design repeat each other."""

from typing import NamedTuple

import numpy as np

from bayesridge._base.arrays import Array, row_blocks
from bayesridge._base.data import Rows
from bayesridge._linalg.standard_form import StandardForm

# A combination of standardised columns that is this much shorter than the longest is 0.
_NULL = 1e-10


class Overlap(NamedTuple):
    """What the rows of one data set can tell about each slope.

    Attributes
    ----------
    inflation : (d,)
        The root of the variance inflation factor: a column's sd over that of the part of it which
        the others do not predict. Exact repeats are left out of it.
    undetermined : (d,) bool
        The columns that enter an exact repeat.
    interpolates : bool
        Whether the columns can fit any targets, which leaves nothing to show the noise.
    """

    inflation: Array
    undetermined: Array
    interpolates: bool


def overlap_of(rows: Rows) -> Overlap:
    """Return the overlap of the columns, apart from any intercept."""
    form = StandardForm(rows)
    factor = np.zeros((0, form.d))
    for block in row_blocks(form.n, 1, budget=max(2**18 // form.d, 4 * form.d)):
        factor = np.asarray(np.linalg.qr(np.vstack([factor, form.design(block)]), mode="r"))
    lengths = np.linalg.norm(factor, axis=0)
    _, values, right = np.linalg.svd(factor / np.where(lengths > 0, lengths, 1.0), False)
    seen = values > _NULL * values.max()
    return Overlap(
        inflation=np.maximum(np.linalg.norm(right[seen] / values[seen, None], axis=0), 1.0),
        undetermined=np.square(right[seen]).sum(axis=0) < 1 - 1e-6,
        interpolates=bool(seen.sum() + form.intercept >= form.n),
    )
