"""Any number of rows as O(d^2) numbers, from which a Gaussian likelihood is the same."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base.arrays import Array, row_blocks
from bayesridge._base.data import Rows
from bayesridge.errors import InputError

# The summary holds twice the square of this many numbers.
_MOST_FEATURES = 2000


@dataclass(frozen=True, eq=False)
class Summary(Rows):
    """Sufficient statistics, held as a few rows with the weighted mean and scatter of the data.

    They lie in pairs about the mean, along the rows of the scatter's triangular root. Nothing is
    ever squared, so they lose no more digits than a QR decomposition does.
    """

    #: The real rows' `count` and `log_weight`.
    totals: tuple[int, float] = field(default=(0, 0.0), kw_only=True)

    summarised = True

    @property
    def used(self) -> Array:
        return np.asarray(self.totals[0])

    @property
    def log_weight(self) -> Array:
        return np.asarray(self.totals[1])

    @classmethod
    def of_rows(cls, *parts: Rows) -> Self:
        if any(part.batch for part in parts):
            raise InputError("Only the fit of one data set can do without its rows. Pass one.")
        d = parts[0].X.shape[-1]
        if d > _MOST_FEATURES:
            raise InputError(
                f"A fit can do without its rows for at most {_MOST_FEATURES:,} features, and this "
                f"has {d:,}. Keep the rows."
            )
        shares = np.array([part.precisions.sum() for part in parts])
        means = np.array([[*p.centre(p.X), *p.centre(p.y[:, None])] for p in parts])
        # From the first mean, so that a constant column stays exactly constant.
        centre = means[0] + shares @ (means - means[0]) / shares.sum()
        root = np.zeros((len(centre), len(centre)))
        for part in parts:
            for block in row_blocks(len(part.y), min(len(centre), 64)):
                offsets = np.column_stack([part.X[block], part.y[block]]) - centre
                weighted = offsets * np.sqrt(part.precisions[block, None])
                root = np.asarray(np.linalg.qr(np.vstack([root, weighted]), mode="r"))
        # Each sign of the root is a trace of a real row.
        root *= np.where(np.diag(root) < 0, -1.0, 1.0)[:, None]
        weight = shares.sum() / (2 * len(root))
        table = centre + np.vstack([root, -root]) / np.sqrt(2 * weight)
        totals = sum(int(part.count) for part in parts), sum(float(p.log_weight) for p in parts)
        weights = np.full(len(table), weight)
        return cls(table[:, :-1], table[:, -1], weights, parts[0].columns, totals=totals)

    def extend(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None) -> Self:
        self.columns.check(X)
        return self.of_rows(self, Rows.of(X, y, weights))
