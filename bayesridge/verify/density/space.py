"""A log density over one vector, evaluated at many points that may lie anywhere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesridge._base.arrays import Array

# What a density may raise far from its mass, as from a failed Cholesky factor.
_OUT_OF_RANGE = (ArithmeticError, IndexError, ValueError)


class Walkers(NamedTuple):
    """Points (n, p), and the log density at each."""

    points: Array
    values: Array


@dataclass(frozen=True, eq=False)
class Space:
    """The coordinates of a posterior, and the quantities that the user knows it by.

    Attributes
    ----------
    value, value_and_slope : function of one point
        The log density, and the log density with its gradient.
    restore : function
        It takes points (n, p) to the quantities (quantities, n).
    prior_draws : function
        It takes a number and a generator, and gives points from the prior, or NaN for none.
    names : list of str
        What the user would call each coordinate.
    blocks : list of arrays
        The coordinates of each variable.
    whole, has_slope : (p,)
        Which coordinates are whole numbers, and which have a gradient.
    lower, upper : (p,)
        The density counts as 0 beyond these limits, and is not evaluated there.
    own : (quantities,)
        The coordinate that is closest to being each quantity, or -1 for a derived one.
    at_many : function, optional
        It gives the log density and its gradient at many points (n, p) in one call.
    """

    value: Callable[[Array], float]
    value_and_slope: Callable[[Array], tuple[float, Array]]
    restore: Callable[[Array], Array]
    prior_draws: Callable[[int, np.random.Generator], Array]
    names: Sequence[str]
    blocks: Sequence[Array]
    whole: Array
    has_slope: Array
    lower: Array
    upper: Array
    own: Array
    at_many: Callable[[Array], tuple[Array, Array]] | None = None

    def _inside(self, points: Array) -> list[int]:
        inside = (points >= self.lower) & (points <= self.upper) & np.isfinite(points)
        return list(np.flatnonzero(inside.all(axis=-1)).tolist())

    def log_density(self, points: Array) -> Array:
        """Return the log density at points (n, p), or -inf where it is not finite."""
        if self.at_many is not None:
            return self.with_gradient(points)[0]
        values, function = np.full(len(points), -np.inf), self.value
        with np.errstate(all="ignore"):
            for i in self._inside(points):
                try:
                    values[i] = function(points[i])
                except _OUT_OF_RANGE:
                    continue
        return np.where(np.isfinite(values), values, -np.inf)

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        """Return `log_density` and the gradients, which may not be finite."""
        values, slopes = np.full(len(points), -np.inf), np.zeros(points.shape)
        function, inside = self.value_and_slope, self._inside(points)
        with np.errstate(all="ignore"):
            if self.at_many is not None and inside:
                values[inside], slopes[inside] = self.at_many(points[inside])
            else:
                for i in inside:
                    try:
                        values[i], slopes[i] = function(points[i])
                    except _OUT_OF_RANGE:
                        continue
        return np.where(np.isfinite(values), values, -np.inf), slopes


def part(points: Array, kept: Array) -> Array:
    """Return the coordinates of a mask, without a copy if that is all of them."""
    return points if kept.all() else points[..., kept]
