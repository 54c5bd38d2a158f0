"""The rows that a comparison holds out."""

import numpy as np
from scipy import linalg

from bayesridge._base.arrays import Array, squared_norm
from bayesridge._base.data import Rows
from bayesridge.workflows.table_model import FEWEST_SPARE_ROWS

_SHARE = 0.25
_WHOLE = 1 - 1e-8


def held_out_rows(rows: Rows, order: Array) -> Array:
    """Return up to a quarter of the rows, from the start of ``order``, that a refit can spare.

    Without its only rows a rare category would be predicted by the prior, and under a weak prior
    that one error would swamp the others. So the rest keep the design's rank, and half its spare
    rows for the noise. Where the rows are too few for that, it is the first quarter.
    """
    quarter = round(_SHARE * len(order))
    basis = _basis(rows)
    spare = int(rows.count) - basis.shape[1]
    if spare < FEWEST_SPARE_ROWS:
        return order[:quarter]

    leverages = squared_norm(basis)
    candidates = order[leverages[order] < _WHOLE][: min(quarter, spare // 2)]
    _, shares, directions = np.linalg.svd(basis[candidates], full_matrices=False)
    theirs_alone = directions[shares > _WHOLE]
    if not len(theirs_alone):
        return candidates
    _, pivots = linalg.qr(theirs_alone @ basis[candidates].T, mode="r", pivoting=True)
    return np.delete(candidates, pivots[: len(theirs_alone)])


def _basis(rows: Rows) -> Array:
    """Return orthonormal columns that span an intercept and the columns of the rows in use."""
    design = np.column_stack([np.ones(len(rows.y)), rows.X - rows.centre(rows.X)])
    design *= (rows.precisions > 0)[:, None]
    lengths = np.linalg.norm(design, axis=0)
    return np.asarray(linalg.orth(design / np.where(lengths > 0, lengths, 1.0), rcond=1e-10))
