"""The series that a gradient supplies, by Stein's identity.

If t is the derivative of log p along a direction in which z moves at unit rate, then h(z) t + h'(z)
has mean 0 for any smooth bounded h. That holds for any direction that is fixed apart from the
draws. Bounded functions keep the tails of these series light.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.verify.chains import blocks
from bayesridge.verify.density.smoothness import Evaluated
from bayesridge.verify.density.space import Space, part
from bayesridge.verify.folds import Frame, can_whiten, folds_of
from bayesridge.verify.judge import Family, Fault, Series
from bayesridge.verify.pairs import for_pairs, mean_products, pairs_of
from bayesridge.verify.power import sighted
from bayesridge.verify.quantities import Quantities


class Axes(NamedTuple):
    """Coordinates z (k, all draws), and the derivatives t of the log density along them.

    Each series is signed so that it is positive if the draws are too high, or too wide.
    """

    z: Array
    t: Array

    def mean(self, j: Any) -> Array:
        return np.asarray(-self.t[j])

    def spread(self, j: Any) -> Array:
        h = np.tanh(self.z[j])
        return np.asarray(h * h - 1 - h * self.t[j])

    def skew(self, j: Any) -> Array:
        z = self.z[j]
        return np.asarray(np.exp(-z * z / 2) * (z - self.t[j]))

    def peak(self, j: Any) -> Array:
        z = self.z[j]
        return np.asarray(np.exp(-z * z / 2) * (z * z - 1 - z * self.t[j]))


class Stein:
    """The gradient of the ``smooth`` coordinates, along three sets of directions.

    The whitened axes show a fault in a thin direction of the posterior. With too many coordinates
    for that, they are the coordinates themselves. The columns of the covariance move one
    coordinate, or one quantity, and take the others along, as a fault in it would.
    """

    def __init__(self, space: Space, draws: Evaluated, smooth: Array, values: Quantities) -> None:
        self._values, self._chains = values, values.chains
        self._names = [name for name, kept in zip(space.names, smooth, strict=True) if kept]
        self._has_own = (space.own >= 0) & smooth[space.own]
        self._own = np.where(self._has_own, np.cumsum(smooth)[space.own] - 1, 0)

        folds, k = folds_of(self._chains.kinds), len(self._names)
        self._dense = can_whiten(min(len(fold.teacher) for fold in folds), k)
        shape = (k, self._chains.size)
        self._white = Axes(np.empty(shape, np.float32), np.empty(shape, np.float32))
        plain = np.empty(shape, np.float32) if self._dense else self._white.z
        self._columns = Axes(plain, np.empty(shape, np.float32))
        self._along_quantities = np.empty(values.values.shape, np.float32)
        for tested, teacher in folds:
            taught = part(draws.points[teacher], smooth)
            frame = Frame.of(taught, dense=self._dense)
            taught, scores = frame.standardise(taught), values.scores[:, teacher].T
            if not self._dense:
                # Nothing is whitened, so no digits cancel, and single precision is twice as fast.
                taught = taught.astype(np.float32)
            slopes = np.empty((len(tested), k), taught.dtype)
            for block in blocks(len(tested), k):
                rows = tested[block]
                points, gradients = (
                    part(draws.points[rows], smooth),
                    part(draws.slopes[rows], smooth),
                )
                self._columns.z[:, rows] = frame.standardise(points).T
                self._white.z[:, rows] = frame.whiten(points).T
                self._white.t[:, rows] = frame.slopes(gradients).T
                slopes[block] = gradients * frame.sd
            for found, of in ((self._columns.t, taught), (self._along_quantities, scores)):
                # This never forms a covariance that is larger than the draws.
                found[:, tested] = np.linalg.multi_dot([slopes, taught.T, of]).T / len(teacher)

    def families(self) -> list[Family]:
        """Return the series of means, spreads, shapes and correlations."""
        white, columns, values = self._white, self._columns, self._values
        given = list(self._names)
        if self._dense:
            given[1:] = [f"{name} given those before it" for name in given[1:]]

        def by_quantity(j: int) -> Fault:
            return Fault(f"the mean of {values.names[j]}", "", (j,))

        everyone = np.arange(len(values.names))
        means = self._family(0.25, self._quantity_mean, len(everyone), by_quantity)
        spreads = self._by_coordinate(0.08, "spread", given, white.spread)
        found = [
            sighted(means, everyone, values),
            sighted(self._by_coordinate(0.15, "mean", given, white.mean), self._own, values),
            spreads,
            self._by_coordinate(0.08, "shape", given, white.skew),
            self._by_coordinate(0.08, "shape", given, white.peak),
        ]
        if len(given) > 1:
            found += [
                self._by_coordinate(0.08, "spread", self._names, columns.spread),
                self._overall_spread(0.1),
                self._pairs(0.15, spreads.most_ess),
            ]
        return found

    def controls(self, quantities: slice) -> list[Array]:
        """Return series of mean 0 that follow each quantity, and its square."""
        own, has_own = self._own[quantities], self._has_own[quantities, None]
        found = [self._quantity_mean(quantities)]
        for axes in (self._white, self._columns):
            square = -axes.z[own] * axes.t[own] - 1
            found += [has_own * axes.mean(own), has_own * square]
        shapes = (self._columns.spread, self._columns.skew)
        return found + [has_own * series(own) for series in shapes]

    def _quantity_mean(self, j: Any) -> Array:
        return np.asarray(-self._along_quantities[j])

    def _family(
        self, share: float, series: Series, count: int, describe: Callable[[int], Fault]
    ) -> Family:
        return Family.of(share, series, count, self._chains, describe, skewed=True)

    def _quantities_of(self, *coordinates: int) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self._has_own & np.isin(self._own, coordinates)).tolist())

    def _by_coordinate(
        self, share: float, what: str, names: Sequence[str], series: Series
    ) -> Family:
        def describe(j: int) -> Fault:
            return Fault(f"the {what} of {names[j]}", "", self._quantities_of(j))

        return self._family(share, series, len(names), describe)

    def _overall_spread(self, share: float) -> Family:
        """Return the sum of the spreads along each set of axes, which shows a fault in them all."""
        parts = blocks(len(self._names), self._chains.size)
        totals = np.array(
            [
                sum(axes.spread(block).sum(axis=0, dtype=float) for block in parts)
                for axes in (self._white, self._columns)
            ]
        )
        return self._family(share, totals.__getitem__, 2, lambda _: Fault("the overall spread", ""))

    def _pairs(self, share: float, spread_ess: Array) -> Family:
        """Return tanh(z) of one axis times t of another, along which that z does not move."""
        (z, t), k = self._white, len(self._names)
        first, second = pairs_of(k)

        def errors(run: slice) -> Array:
            h, slopes = np.tanh(z[run]), t[run]
            # In units of the largest, so that no square overflows.
            slopes = slopes / (np.abs(slopes).max(axis=-1, keepdims=True) + 1e-30)
            means, squares = mean_products(h, slopes), mean_products(h * h, slopes * slopes)
            return np.asarray(-means / np.sqrt(np.maximum(squares - means**2, 1e-24)))

        def series(pairs: Array) -> Array:
            return np.asarray(-np.tanh(z[first[pairs]]) * t[second[pairs]])

        def describe(pair: int) -> Fault:
            i, j = first[pair], second[pair]
            label = f"the correlation of {self._names[i]} and {self._names[j]}"
            return Fault(label, "", self._quantities_of(i, j))

        ess = np.maximum(spread_ess[first], spread_ess[second])
        return Family(share, for_pairs(k, errors), ess, series, describe, skewed=True)
