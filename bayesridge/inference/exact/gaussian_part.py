"""The Gaussian parameters w given the others, h, and the density of h without them.

The gradient in w is b - A w, so a few gradients give the sparse precision A. Then log p(h) is log
p(w*, h) + (d log 2 pi - log det A) / 2 at the mean w* = A^-1 b.
"""

from collections.abc import Callable, Iterator
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from bayesridge._base.arrays import Array, row_blocks
from bayesridge._linalg.smoothing import LOG_2PI
from bayesridge._linalg.sparse_factors import Elimination, Factors
from bayesridge._linalg.sparsity import Colouring, Pattern, symmetric_pattern_of
from bayesridge.inference.exact.coordinates import Coordinates

#: A difference of a quadratic's gradient is exact, and rounding harms a long one least.
STRIDE = 2.0**30
# A log density that rounding may move by more than this is not believed.
_MOST_ROUNDING = 0.25
# No bounded parameter is followed beyond this coordinate, and no other beyond the second.
_REACH, _FREE_REACH = 150.0, 1e30


class Given(NamedTuple):
    """The Gaussians at some points of h. A ``log_density`` of NaN could not be computed."""

    log_density: Array
    #: The model's vectors, with w at its mean.
    vectors: Array
    rounding: Array
    factors: Factors | None


class GaussianPart:
    """``density`` gives a model's log density and its gradient. w has the ``positions`` in it."""

    def __init__(
        self,
        density: Callable[[Array], tuple[Array, Array]],
        base: Array,
        positions: Array,
        coordinates: Coordinates,
    ) -> None:
        self._density, self._base = density, base
        self.positions, self.coordinates, self.size = positions, coordinates, len(positions)
        self._use(sparse.csr_array((self.size, self.size), dtype=bool))

    def _use(self, pattern: Pattern) -> None:
        self.colouring = Colouring(pattern)
        self._elimination = Elimination(self.colouring)
        self.moves = np.zeros((self.colouring.count + 1, len(self._base)))
        self.moves[1:, self.positions] = STRIDE * self.colouring.probes

    def widened(self, pattern: Pattern) -> Self:
        """Return the part whose precision may be nonzero at these entries too."""
        wider = copy(self)
        wider._use(self.colouring.pattern + pattern)
        return wider

    def widened_at(self, z: Array) -> Self:
        """Return the part whose precision may be nonzero wherever it is at this point."""
        [vector], _ = self._vectors(z[None])
        slope = self._slope(vector)

        def product(direction: Array) -> Array:
            moved = vector.copy()
            moved[self.positions] += STRIDE * direction
            return np.asarray(self._slope(moved) - slope)

        return self.widened(symmetric_pattern_of(product, self.size))

    def centred_at(self, z: Array) -> Self:
        """Return the part that measures w from its mean at this point, which lessens rounding."""
        centred = copy(self)
        centred._base = self.given(z[None]).vectors[0]
        return centred

    def _vectors(self, z: Array) -> tuple[Array, Array]:
        vectors = np.tile(self._base, (len(z), 1))
        vectors[:, self.coordinates.positions], log_jacobian = self.coordinates.values(z)
        return vectors, log_jacobian

    def _slope(self, vector: Array) -> Array:
        return np.asarray(self._at(vector[None])[1][0])

    def _at(self, vectors: Array) -> tuple[Array, Array]:
        """Return the model's log densities (n,), and their gradients (n, d) in w."""
        values, slopes = np.full(len(vectors), np.nan), np.full(vectors.shape, np.nan)
        for i, vector in enumerate(vectors):
            try:
                values[i], slopes[i] = self._density(vector)
            except (ValueError, ArithmeticError):
                continue
        # An infinite density is an overflow.
        return np.where(values == np.inf, np.nan, values), slopes[:, self.positions]

    def blocks(self, n: int) -> Iterator[slice]:
        """Return slices of points that are few enough to be held at once."""
        return row_blocks(n, self.moves.size + len(self._elimination.rows), 2**18)

    def given(self, z: Array) -> Given:
        """Return the Gaussians at points (n, k)."""
        vectors, log_jacobian = self._vectors(z)
        reach = np.where(self.coordinates.is_transformed, _REACH, _FREE_REACH)
        log_jacobian[np.any(~(np.abs(z) < reach), axis=1)] = np.nan
        if not self.size:
            return Given(self._at(vectors)[0] + log_jacobian, vectors, np.zeros(len(z)), None)

        values, slopes = self._at((vectors[:, None] + self.moves).reshape(-1, vectors.shape[1]))
        slopes, elimination = slopes.reshape(len(z), -1, self.size), self._elimination
        products = (slopes[:, :1] - slopes[:, 1:]) / STRIDE
        rows, columns = elimination.order[elimination.rows], elimination.order[elimination.columns]
        factors = Factors(elimination, self.colouring.entries(products, rows, columns))
        values, slopes = values[:: len(self.moves)], slopes[:, 0]
        is_outside = (values == -np.inf) & ~np.isnan(log_jacobian)

        def step_to_the_mean() -> Array:
            step = factors.solve(slopes)
            vectors[:, self.positions] += step
            return np.asarray(np.sum(slopes * step, axis=1) / 2)

        gain = step_to_the_mean()
        if not np.all(factors.rounding * (1 + np.abs(gain)) < 1e-9):
            # A second step mends what rounding has left of the first.
            values, slopes = self._at(vectors)
            gain = step_to_the_mean()
        logs = values + gain + (self.size * LOG_2PI - factors.log_determinant) / 2 + log_jacobian
        rounding = factors.rounding * (1 + np.abs(gain)) + factors.blur(vectors[:, self.positions])
        logs[~(rounding < _MOST_ROUNDING)] = np.nan
        logs[is_outside] = -np.inf
        return Given(logs, vectors, rounding, factors)

    def log_density(self, z: Array) -> Array:
        """Return log p(h) at points (n, k), with w integrated out."""
        found = [self.given(z[block]).log_density for block in self.blocks(len(z))]
        return np.concatenate([np.empty(0), *found])

    def drawn(self, z: Array, white: Array) -> tuple[Given, Array]:
        """Return the Gaussians at some points, and a vector from each, given standard noise."""
        given = self.given(z)
        vectors = given.vectors.copy()
        if given.factors is not None:
            vectors[:, self.positions] += given.factors.colour(white)
        return given, vectors

    def misfits(self, z: Array, white: Array) -> Array:
        """Return where the model's density is not that of the Gaussian, at one vector a point."""
        found = []
        for block in self.blocks(len(z)):
            given, vectors = self.drawn(z[block], white[block])
            fall = self._at(given.vectors)[0] - self._at(vectors)[0]
            expected = np.square(white[block]).sum(axis=1) / 2
            slack = (1 + expected) * (1e-6 + 100 * given.rounding)
            found.append(np.isfinite(given.log_density) & ~(np.abs(fall - expected) < slack))
        return np.concatenate(found)
