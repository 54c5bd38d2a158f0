"""Any Gaussian prior, row weights and a flat intercept, reduced to plain ridge regression."""

from collections.abc import Iterator

import numpy as np

from bayesridge._base.arrays import Array, row_blocks, trailing, vecmat
from bayesridge._base.data import Rows
from bayesridge._linalg.root import IDENTITY, Root
from bayesridge._linalg.svd import SVD, careful_svd, polish


class StandardForm:
    """The problem min |t - Z u|^2 + penalty |u|^2, where the slopes are mean + L u.

    Z = sqrt(weights) (X - centre) L and t = sqrt(weights) (y - centre - (X - centre) mean).
    Centring is what integrating out a flat intercept amounts to. Z is made a block at a time,
    so X is never copied whole. Every array has as many replicate axes as the data; those along
    which the design is shared have length 1.
    """

    def __init__(self, rows: Rows, root: Root = IDENTITY, mean: Array | None = None) -> None:
        self.rows, self.root = rows, root
        self.n, self.d = rows.X.shape[-2:]
        self.intercept = rows.columns.intercept
        self.mean = np.zeros(1) if mean is None else mean
        self.batch = np.broadcast_shapes(rows.batch, root.batch, self.mean.shape[:-1])
        design_axes = rows.X.shape[:-2], rows.precisions.shape[:-1], root.batch
        self.design_batch = np.broadcast_shapes(*design_axes, (1,) * len(self.batch))
        self.total_weight = rows.precisions.sum(axis=-1)
        self.x_centre = rows.centre(rows.X) if self.intercept else np.zeros(self.d)
        self.y_centre = rows.centre(rows.y[..., None]) if self.intercept else np.zeros(1)
        target = rows.y - self.y_centre if self.intercept else rows.y
        if self.mean.any():
            slopes = np.broadcast_to(self.mean, (*self.mean.shape[:-1], self.d))
            target = target - vecmat(slopes, (rows.X - self.x_centre[..., None, :]).mT)
        if rows.weights is not None:
            target = target * np.sqrt(rows.weights)
        self.target = np.broadcast_to(target, (*self.batch, self.n))

    @property
    def wide(self) -> bool:
        """Whether the features are enough to interpolate the rows."""
        return bool(self.n - self.intercept <= self.d)

    def features(self, X: Array) -> Array:
        """Return any rows (..., m, d), centred and whitened like the training rows."""
        return self.root.whiten_features(X - self.x_centre[..., None, :] if self.intercept else X)

    def blocks(self, numbers_per_row: int = 0) -> Iterator[slice]:
        """Return slices of the rows, shorter ones if each row is to hold very many numbers."""
        return row_blocks(self.n, max(min(self.d, 256), numbers_per_row // 16))

    def design(self, block: slice | Array = slice(None)) -> Array:
        """Return a block of the rows of Z, by default all of them."""
        Z = self.features(self.rows.X[..., block, :])
        if self.rows.weights is not None:
            Z = Z * np.sqrt(self.rows.weights[..., block, None])
        return np.broadcast_to(Z, self.design_batch + Z.shape[-2:])

    def normal_equations(self) -> tuple[Array, Array]:
        """Return Z'Z and Z't."""
        # A block must have many more rows than columns, or adding its product dominates.
        products = map(
            self._products, row_blocks(self.n, 1, max(2**18 // max(self.d, 1), 4 * self.d))
        )
        gram, cross = next(products)
        for more in products:
            gram += more[0]
            cross += more[1]
        return gram, cross

    def _products(self, block: slice) -> tuple[Array, Array]:
        Z = self.design(block)
        return Z.mT @ Z, vecmat(self.target[..., block], Z)

    def constant(self) -> Array:
        """Return the unit vector (..., n) along which an intercept moves the fit, or zeros."""
        direction = np.sqrt(self.rows.precisions / trailing(self.total_weight)) * self.intercept
        return np.broadcast_to(direction, (*self.design_batch, self.n))

    def coefficients(self, white: Array) -> Array:
        """Convert u (..., m, d) to the user's coefficients (..., m, intercept + d)."""
        slopes = self.root.colour(white)
        if self.mean.any():
            slopes = slopes + self.mean[..., None, :]
        if not self.intercept:
            return np.asarray(slopes)
        intercept = self.y_centre[..., None] - slopes @ self.x_centre[..., None]
        return np.concatenate([intercept, slopes], axis=-1)

    def careful_svds(
        self, wanted: Array, polished: bool = False
    ) -> Iterator[tuple[tuple[slice, ...], SVD]]:
        """Yield the replicates that use each ``wanted`` design, and its careful SVD."""
        if not wanted.any():
            return
        Z, constant = self.design(), self.constant()
        centres = self.root.whiten_features(self.x_centre[..., None, :])[..., 0, :]
        removed = np.abs(centres) * np.sqrt(trailing(self.total_weight))
        removed = np.broadcast_to(removed, (*self.design_batch, self.d))
        for index in map(tuple, np.argwhere(wanted)):
            users = tuple(
                slice(None) if size == 1 else slice(i, i + 1)
                for i, size in zip(index, self.design_batch, strict=True)
            )
            direction = constant[index] if self.intercept else None
            svd = careful_svd(Z[index], direction, removed[index])
            yield users, polish(svd, Z[index], direction) if polished else svd


def r_factor(rows: Rows) -> Array:
    """Return the R factor of sqrt(weights) [1, X, y], built a block at a time."""
    width = len(rows.columns.names) + 1
    factor = np.zeros((0, width))
    for block in row_blocks(len(rows.y), min(width, 64)):
        table = np.column_stack([rows.columns.design(rows.X[block]), rows.y[block]])
        weighted = table * np.sqrt(rows.precisions[block, None])
        factor = np.asarray(np.linalg.qr(np.vstack([factor, weighted]), mode="r"))
    return factor
