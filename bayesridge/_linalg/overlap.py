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
    rank : int
        The number of slopes, or combinations of them, that the rows determine.
    interpolates : bool
        Whether there are no more rows than coefficients.
    own_parts : (d, d)
        The centred design times this has the parts of the columns that the others do not predict,
        each up to a factor.
    """

    inflation: Array
    undetermined: Array
    rank: int
    interpolates: bool
    own_parts: Array


def overlap_of(rows: Rows) -> Overlap:
    """Return the overlap of the columns, apart from any intercept."""
    form = StandardForm(rows)
    factor = np.zeros((0, form.d))
    for block in row_blocks(form.n, 1, budget=max(2**18 // form.d, 4 * form.d)):
        factor = np.asarray(np.linalg.qr(np.vstack([factor, form.design(block)]), mode="r"))
    lengths = np.linalg.norm(factor, axis=0)
    lengths = np.where(lengths > 0, lengths, 1.0)
    _, values, right = np.linalg.svd(factor / lengths, False)
    seen = values > _NULL * values.max()
    inverse_root = right[seen] / values[seen, None]
    return Overlap(
        inflation=np.maximum(np.linalg.norm(inverse_root, axis=0), 1.0),
        undetermined=np.square(right[seen]).sum(axis=0) < 1 - 1e-6,
        rank=int(seen.sum()),
        interpolates=form.d + form.intercept >= form.n,
        own_parts=(inverse_root / lengths).T @ inverse_root,
    )


def concentration(rows: Rows, own_parts: Array) -> Array:
    """Return how many times its rms each of some `Overlap.own_parts` is, where it is not small.

    That is the root of its kurtosis: 1 for a balanced dummy, and 10 for one of a hundredth of rows.
    """
    form = StandardForm(rows)
    squares, fourths = np.zeros((2, own_parts.shape[1]))
    for block in row_blocks(form.n, form.d):
        part = np.square(form.design(block) @ own_parts)
        squares += part.sum(axis=0)
        fourths += np.square(part).sum(axis=0)
    ratios = np.sqrt(form.n * fourths) / np.where(squares > 0, squares, np.inf)
    return np.asarray(np.maximum(ratios, 1.0))
