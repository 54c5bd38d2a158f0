"""A quadrature for any distribution of y: a Gaussian's nodes, carried over by the quantiles."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtr, roots_hermitenorm, roots_legendre

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.posterior.conditional import CENSORED, COUNTS, Conditional
from bayesridge.posterior.moments import panel_edges

# Beyond this many sds, a distribution function is too close to 1 to be inverted.
_FARTHEST = 7.0
_NEGLIGIBLE = 1e-11
_STEPS_IN_A_PANEL = 200
# The quantile function counts as smooth if two rules agree on some means this closely.
_SMOOTH = 1e-3
_FIRST_EDGES = np.array([-6.0, -4.5, -3, -2, -1, 0, 1, 2, 3, 4.5, 6])
_ROUNDS, _HALVED = 16, 3


class QuantileRule:
    """Values of y and their weights at each row, for a `Conditional` that has one draw.

    A mixture's quantile function can jump or bend sharply, which no Gauss-Hermite rule resolves.
    Such a distribution gets panels that close in on those places.
    """

    def __init__(self, conditional: Conditional) -> None:
        self.conditional, self._ones = conditional, np.ones(conditional.shape[:-1])

    def nodes(self, order: int) -> tuple[Array, Array]:
        """Return the values and the weights (k, ..., rows), with any censored ends."""
        levels, weights = self._hermite(order) if self._edges is None else self._in_panels(order)
        if self.conditional.support != CENSORED:
            return self._quantiles(levels), weights
        ends, below, between = self._censored
        end_weights = [below, 1 - below - between]
        values = np.concatenate([ends, self._quantiles(levels)])
        return values, np.concatenate([end_weights, between * weights])

    def _at_each_row(self, values: Array) -> Array:
        return np.multiply.outer(values, self._ones)

    def _hermite(self, order: int) -> tuple[Array, Array]:
        z, weights = roots_hermitenorm(order)
        kept = np.abs(z) < _FARTHEST
        shares = weights[kept] / weights[kept].sum()
        return self._at_each_row(ndtr(z[kept])), self._at_each_row(shares)

    def _in_panels(self, order: int) -> tuple[Array, Array]:
        assert self._edges is not None
        places, weights = roots_legendre(order.bit_length())
        widths = np.diff(self._edges, axis=0)
        z = np.concatenate(self._edges[:-1] + np.multiply.outer((1 + places) / 2, widths))
        masses = np.concatenate(np.multiply.outer(weights, widths)) * np.exp(-np.square(z) / 2)
        return ndtr(z), masses / masses.sum(axis=0)

    @cached_property
    def _censored(self) -> tuple[Array, Array, Array]:
        """The two ends, the mass at the lower one, and the mass between them."""
        ends = _bisected(
            self.conditional, self._at_each_row(np.array([_NEGLIGIBLE, 1 - _NEGLIGIBLE]))
        )
        inside = np.stack([ends[0], np.nextafter(ends[1], -np.inf)])
        below, not_above = np.exp(at_each(self.conditional, "log_cdf", inside))
        return ends, below, np.maximum(not_above - below, 0.0)

    def _quantiles(self, levels: Array) -> Array:
        """Return the quantiles of the part that is not censored, at levels (k, ..., rows)."""
        if self.conditional.support == CENSORED:
            _, below, between = self._censored
            return _bisected(self.conditional, below + between * levels)
        found = self._by_formula(levels)
        return self._without_formula(levels) if found is None else found

    def _by_formula(self, levels: Array) -> Array | None:
        # PyMC's quantile functions can be NaN far in a tail.
        with suppress(NotImplementedError, InputError):
            return at_each(self.conditional, "quantile", levels)
        return None

    @cached_property
    def _without_formula(self) -> Callable[[Array], Array]:
        if self.conditional.log_cdf(self._ones) is None:
            return _tabulated(self.conditional)
        return partial(_bisected, self.conditional)

    def _is_smooth(self) -> bool:
        # Only a family with one mode has a formula.
        if self._by_formula(self._at_each_row(np.array([0.5]))) is not None:
            return True
        low, middle, high = self._quantiles(self._at_each_row(ndtr([-1.0, 0.0, 1.0])))

        def means_by(order: int) -> Array:
            levels, weights = self._hermite(order)
            y = self._quantiles(levels)
            # The first shows a gap between modes, and the second a narrow peak.
            standard = np.arcsinh((y - middle) / (high - low + 1e-300))
            log_density = at_each(self.conditional, "log_prob", y)
            log_density = np.where(np.isfinite(log_density), log_density, 0.0)
            return np.asarray(np.sum(weights * np.stack([standard, log_density]), axis=1))

        # The nodes of these two orders interlace, so they never put a jump in the same place.
        return bool(np.all(np.abs(means_by(15) - means_by(16)) < _SMOOTH))

    @cached_property
    def _edges(self) -> Array | None:
        """The panels' edges (edges, ..., rows) in a Gaussian's sds, unless none are needed."""
        if self._is_smooth():
            return None

        def points_at(z: Array) -> Array:
            y = self._quantiles(ndtr(z))
            return np.stack([z, y, at_each(self.conditional, "log_prob", y)])

        points = points_at(self._at_each_row(_FIRST_EDGES))
        for _ in range(_ROUNDS):
            middles = (points[0, 1:] + points[0, :-1]) / 2
            worst = np.argsort(-_roughness(*points), axis=0)[:_HALVED]
            points = np.concatenate([points, points_at(np.take_along_axis(middles, worst, 0))], 1)
            points = np.take_along_axis(points, np.argsort(points[:1], axis=1), axis=1)
        return np.asarray(points[0])


def _roughness(z: Array, y: Array, log_density: Array) -> Array:
    """Return each panel's mass, times how far its mean log density lies from that of its ends."""
    masses = np.diff(ndtr(z), axis=0)
    with np.errstate(all="ignore"):
        mean = np.log(masses / np.diff(y, axis=0))
        gaps = np.abs(mean - log_density[1:]) + np.abs(mean - log_density[:-1])
    return np.asarray(masses * np.nan_to_num(gaps, posinf=0.0))


def at_each(conditional: Conditional, name: str, values: Array) -> Array:
    """Return a function of y at several values (k, ..., rows) for each row, in one call."""
    function = getattr(conditional.repeated(len(values)), name)
    joined = np.moveaxis(values, 0, -2).reshape(*values.shape[1:-1], -1)
    found = function(joined)
    if found is None:
        raise NotImplementedError
    return np.moveaxis(np.reshape(found, (*values.shape[1:-1], len(values), -1)), -2, 0)


def _bisected(conditional: Conditional, levels: Array) -> Array:
    """Return the least floats at which the distribution function reaches the levels."""
    # Floats are in the order of these integers, so 64 halvings find one exactly.
    limit = np.float64(1e15 if conditional.support == COUNTS else 1e100).view(np.int64)
    low, high = np.full(levels.shape, -limit), np.full(levels.shape, limit)

    def as_floats(ranks: Array) -> Array:
        return np.asarray(np.copysign(np.abs(ranks).view(np.float64), ranks))

    for _ in range(64):
        middle = low // 2 + high // 2 + (low % 2 + high % 2 + 1) // 2
        reached = at_each(conditional, "log_cdf", as_floats(middle)) >= np.log(levels)
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return as_floats(high)


def _tabulated(conditional: Conditional) -> Callable[[Array], Array]:
    """Return the quantile function from a fine table, for a model that has only a density."""
    edges = panel_edges(conditional)
    steps = np.arange(_STEPS_IN_A_PANEL) / _STEPS_IN_A_PANEL
    widths = np.diff(edges, axis=0)
    grid = np.concatenate(
        [
            start + np.multiply.outer(steps, width)
            for start, width in zip(edges, widths, strict=False)
        ]
    )
    middles, gaps = (grid[1:] + grid[:-1]) / 2, np.diff(grid, axis=0)
    if conditional.support == COUNTS:
        middles = np.round(middles)
    cumulative = np.cumsum(np.exp(at_each(conditional, "log_prob", middles)) * gaps, axis=0)
    if np.abs(cumulative[-1] - 1).max() > 1e-3:
        raise InputError(
            f"The truth's density integrates to {cumulative[-1].min():.4g} over what it simulates, "
            "not to 1. Check that log_prob is normalised, and that it agrees with simulate."
        )

    def quantiles(levels: Array) -> Array:
        found = np.empty(levels.shape)
        for index in np.ndindex(levels.shape[1:]):
            column = (slice(None), *index)
            shares = np.r_[0.0, cumulative[column]] / cumulative[column][-1]
            found[column] = np.interp(levels[column], shares, grid[column])
        return np.round(found) if conditional.support == COUNTS else found

    return quantiles
