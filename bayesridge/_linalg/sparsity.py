"""Finding a sparse matrix from a few of its products with vectors."""

from collections.abc import Callable
from math import isqrt
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from bayesridge._base.arrays import Array, row_blocks

#: A SciPy sparse array that is true wherever a matrix may be nonzero.
Pattern: TypeAlias = Any
_ROUNDS = 4


def pattern_of(product: Callable[[Array], Array], columns: int) -> Pattern:
    """Return where a matrix may be nonzero, from about 4 sqrt(columns) products.

    Each round sorts the columns into buckets. An entry may be nonzero only if its row responds to
    its column's bucket in every round.
    """
    rng, buckets, rounds = np.random.default_rng(0), isqrt(columns) + 1, _ROUNDS
    if columns <= rounds * buckets:
        buckets, rounds = max(columns, 1), 1
    homes = [rng.permutation(columns) % buckets for _ in range(rounds)]
    sizes = rng.uniform(1, 2, columns)
    responses = [
        np.column_stack([product(sizes * (home == bucket)) != 0 for bucket in range(buckets)])
        for home in homes
    ]
    parts = []
    for block in row_blocks(len(responses[0]), columns, 2**22):
        each = [own[block][:, home] for own, home in zip(responses, homes, strict=True)]
        parts.append(sparse.csr_array(np.all(each, axis=0)))
    return (
        sparse.vstack(parts, format="csr") if parts else sparse.csr_array((0, columns), dtype=bool)
    )


def symmetric_pattern_of(product: Callable[[Array], Array], size: int) -> Pattern:
    """Return exactly where a symmetric matrix is nonzero."""
    possible = pattern_of(product, size)
    colouring = Colouring(possible.multiply(possible.T))
    rows, columns = colouring.pattern.nonzero()
    products = np.reshape([product(probe) for probe in colouring.probes], (colouring.count, size))
    kept = colouring.entries(products, rows, columns) != 0
    return sparse.csr_array((kept[kept], (rows[kept], columns[kept])), shape=(size, size))


class Colouring:
    """Groups of the columns of a symmetric matrix, so that one product for each reveals it all.

    A dense column has a colour of its own, and gives its row too. The others share a colour unless
    they meet in a row that is not dense.

    Attributes
    ----------
    pattern : (d, d)
        Where the matrix may be nonzero.
    colours, is_dense : (d,)
        Each column's group, and whether it is alone in it for being dense.
    """

    def __init__(self, pattern: Pattern) -> None:
        d = pattern.shape[0]
        self.pattern = sparse.csr_array(pattern + sparse.eye_array(d, dtype=bool))
        degrees, counts = np.diff(self.pattern.indptr), self.pattern.astype(float)

        def fewest_colours(is_dense: Array) -> float:
            return float(is_dense.sum() + (counts @ ~is_dense)[~is_dense].max(initial=0))

        choices = [degrees > most for most in np.unique(np.append(degrees, 0))]
        self.is_dense = min(choices, key=fewest_colours)
        rest = np.flatnonzero(~self.is_dense)
        among = counts[rest][:, rest]
        conflicts, own = sparse.csr_array(among @ among), np.full(len(rest), -1)
        for j in range(len(rest)):
            taken = set(own[conflicts.indices[conflicts.indptr[j] : conflicts.indptr[j + 1]]])
            own[j] = next(colour for colour in range(len(taken) + 1) if colour not in taken)
        self.colours = np.cumsum(self.is_dense) - 1
        self.colours[rest] = self.is_dense.sum() + own
        self.count = int(self.colours.max(initial=-1)) + 1

    @property
    def probes(self) -> Array:
        """The vector (colours, d) to multiply by for each colour."""
        return np.asarray(np.arange(self.count)[:, None] == self.colours, float)

    def entries(self, products: Array, rows: Array, columns: Array) -> Array:
        """Return some entries (..., n) of the matrix, given its products (..., colours, d)."""
        # Of an entry and its mirror image, both are read from the same place.
        rank = np.arange(len(self.colours)) + len(self.colours) * self.is_dense
        is_mirrored = rank[rows] > rank[columns]
        i, j = np.where(is_mirrored, columns, rows), np.where(is_mirrored, rows, columns)
        return np.asarray(products[..., self.colours[j], i])
