"""Many sparse positive definite matrices of one pattern, factorised together as L D L'.

They are the blocks of one matrix for SuperLU, so a small one costs no call of its own.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from bayesridge._base.arrays import Array
from bayesridge._linalg.sparsity import Colouring

_WITHOUT_PIVOTING = {"diag_pivot_thresh": 0.0, "options": {"SymmetricMode": True, "Equil": False}}


class Elimination:
    """An order of the columns that keeps the factor sparse. Every attribute is in that order.

    Attributes
    ----------
    order, places : (d,)
        The columns as they are eliminated, and the place of each among those.
    rows, columns : (entries,)
        The entries of the matrix, column by column.
    """

    def __init__(self, colouring: Colouring) -> None:
        rest = np.flatnonzero(~colouring.is_dense)
        if len(rest):
            among = colouring.pattern[rest][:, rest].astype(float)
            definite = sparse.csc_array(among + sparse.diags_array(among.sum(axis=0)))
            rest = rest[splu(definite, "MMD_AT_PLUS_A", **_WITHOUT_PIVOTING).perm_c.argsort()]
        self.order = np.concatenate([rest, np.flatnonzero(colouring.is_dense)])
        self.places, self.size = self.order.argsort(), len(self.order)
        self._pattern = sparse.csc_array(colouring.pattern[self.order][:, self.order])
        self._pattern.sort_indices()
        self.rows = self._pattern.indices
        self.columns = np.repeat(np.arange(self.size), np.diff(self._pattern.indptr))

    def blocks(self, values: Array) -> Any:
        """Return the block diagonal matrix whose blocks have these entries (n, entries)."""
        n, entries = values.shape
        indices = np.add.outer(self.size * np.arange(n), self.rows).ravel()
        starts = np.add.outer(entries * np.arange(n), self._pattern.indptr[:-1])
        indptr = np.append(starts, values.size)
        parts = values.ravel(), indices.astype(np.intc), indptr.astype(np.intc)
        return sparse.csc_array(parts, shape=(n * self.size, n * self.size))

    @cached_property
    def below(self) -> list[Array]:
        """The rows under the diagonal that each column of L has."""
        indptr = self._pattern.indptr
        found = [own[own > j] for j, own in enumerate(np.split(self.rows, indptr[1:-1]))]
        for own in found:
            if len(own):
                found[own[0]] = np.union1d(found[own[0]], own[1:])
        return found[: self.size]

    @cached_property
    def keys(self) -> Array:
        """Each entry of L, as its column times the size plus its row. They rise."""
        each = [j * self.size + np.append(j, own) for j, own in enumerate(self.below)]
        return np.concatenate([np.empty(0, int), *each])

    def entry_of(self, i: Array, j: Array) -> Array:
        """Return where some entries, or their mirror images, lie among `keys`."""
        return np.asarray(
            np.searchsorted(self.keys, np.minimum(i, j) * self.size + np.maximum(i, j))
        )


class Factors:
    """The factors of matrices with the entries ``values`` (n, entries). Vectors are (n, d).

    Attributes
    ----------
    rounding : (n,)
        About how far rounding moves each log determinant. It is infinite for a matrix that is not
        positive definite, whose other results mean nothing.
    """

    def __init__(self, elimination: Elimination, values: Array) -> None:
        self._elimination = elimination
        is_diagonal = elimination.rows == elimination.columns
        diagonal = values[:, is_diagonal]
        usable = np.asarray(np.isfinite(values).all(axis=1) & (diagonal > 0).all(axis=1))
        # With a unit diagonal, nothing can overflow.
        self._scales = np.where(usable[:, None], diagonal, 1.0) ** -0.5
        values = values * self._scales[:, elimination.rows] * self._scales[:, elimination.columns]
        self._lu = self._factorised(np.where(usable[:, None], values, is_diagonal))
        if self._lu is None:
            usable &= [self._factorised(np.nan_to_num(own)[None]) is not None for own in values]
            self._lu = self._factorised(np.where(usable[:, None], values, is_diagonal))
        pivots = self._lu.U.diagonal().reshape(diagonal.shape)
        usable &= (pivots > 0).all(axis=1)
        self._pivots = np.where(usable[:, None], pivots, 1.0)
        self.rounding = np.where(usable, np.finfo(float).eps * np.sum(1 / self._pivots, 1), np.inf)
        self.log_determinant = np.log(self._pivots / self._scales**2).sum(axis=1)

    def _factorised(self, values: Array) -> Any:
        """Return SuperLU's factors, or None if it meets a pivot of 0."""
        matrix = self._elimination.blocks(values)
        try:
            lu = splu(matrix, "NATURAL", relax=1, panel_size=1, **_WITHOUT_PIVOTING)
        except RuntimeError:
            return None
        return lu if np.array_equal(lu.perm_r, np.arange(matrix.shape[0])) else None

    def blur(self, vectors: Array) -> Array:
        """Return the rounding of each vector's coarsest entry, in sds given the other entries."""
        standard = np.abs(vectors[:, self._elimination.order]) / self._scales
        return np.asarray(np.finfo(float).eps * standard.max(axis=1))

    def solve(self, vectors: Array) -> Array:
        """Return each matrix's inverse times its vector."""
        return self._restored(self._scales * vectors[:, self._elimination.order])

    def colour(self, white: Array) -> Array:
        """Return vectors whose covariance is the inverse, given standard normal ones."""
        return self._restored(self._lu.L @ (np.sqrt(self._pivots) * white).ravel())

    def _restored(self, scaled: Array) -> Array:
        # One block's infinity must not reach the others.
        solved = self._lu.solve(np.nan_to_num(scaled, posinf=0, neginf=0).ravel())
        return np.asarray(
            (self._scales * solved.reshape(self._scales.shape))[:, self._elimination.places]
        )

    def inverse(self, rows: Array, columns: Array) -> Array:
        """Return some entries (n, asked) of each inverse, by Takahashi's recursion.

        They must lie within the pattern. The recursion needs no entry outside that of the factor.
        """
        elimination, (n, d) = self._elimination, self._pivots.shape
        own_columns, own_rows = np.divmod(elimination.keys, d)
        factor = sparse.coo_array(self._lu.L)
        block, column = np.divmod(factor.col.astype(int), d)
        lower = np.zeros((len(own_rows), n))
        lower[elimination.entry_of(factor.row % d, column), block] = factor.data

        inverse, starts = np.empty_like(lower), np.flatnonzero(own_rows == own_columns)
        for j in reversed(range(d)):
            below = elimination.below[j]
            own = slice(starts[j] + 1, starts[j] + 1 + len(below))
            known = inverse[elimination.entry_of(below[:, None], below)]
            inverse[own] = -np.einsum("abn,bn->an", known, lower[own])
            inverse[starts[j]] = 1 / self._pivots[:, j] - np.sum(inverse[own] * lower[own], axis=0)
        rows, columns = elimination.places[rows], elimination.places[columns]
        scales = self._scales[:, rows] * self._scales[:, columns]
        return np.asarray(inverse[elimination.entry_of(rows, columns)].T * scales)
