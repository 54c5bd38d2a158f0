"""Values of y with weights, for a mean over any model's distribution of y at each row."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, roots_hermitenorm

from bayesridge._base.arrays import Array, row_blocks
from bayesridge.errors import InputError
from bayesridge.posterior.conditional import CENSORED, CLASSES, COUNTS, Conditional
from bayesridge.posterior.moments import NoMeanError, panel_edges, simulated
from bayesridge.truth.base import Outcome

# Beyond this many sds, a distribution function is too close to 1 to be inverted.
_FARTHEST = 7.0
_NEGLIGIBLE = 1e-11
# Counts that spread over more values than this are taken for continuous.
_MOST_COUNTS = 20_000
_STEPS_IN_A_PANEL = 200


@dataclass(frozen=True, eq=False)
class ModelLaw:
    """The `Law` of a `Conditional` that has one draw. It finds each order's values once."""

    conditional: Conditional
    #: The positions of this law's rows among those of ``conditional``.
    positions: slice | Array = field(default_factory=lambda: slice(None))
    _found: dict[int, Array] = field(default_factory=dict)

    @cached_property
    def _positions(self) -> Array:
        return np.arange(self.conditional.shape[-2])[self.positions]

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.conditional.shape[:-2], len(self._positions))

    @property
    def highest_order(self) -> int:
        return 2 if self.conditional.support == CLASSES else 128

    def rows(self, block: slice | Array) -> Self:
        return replace(self, positions=self._positions[block])

    def outcomes(self, order: int) -> Iterator[Outcome]:
        if order not in self._found:
            blocks = row_blocks(
                self.conditional.shape[-2], np.prod(self.shape[:-1], dtype=int), 256
            )
            parts = [_outcomes(self.conditional.select(block), order) for block in blocks]
            count = max(part.shape[1] for part in parts)
            self._found[order] = np.concatenate([_padded(part, count) for part in parts], axis=-1)
        found = self._found[order][..., self._positions]
        return (
            Outcome(y, weight, log) for y, weight, log in zip(*found, strict=True) if weight.any()
        )

    def entropy(self) -> float:
        return 0.0

    def moments(self, order: int = 8) -> tuple[Array, Array]:
        try:
            stated = self.conditional.mean()
        except NoMeanError:
            return np.full(self.shape, np.nan), np.full(self.shape, np.nan)
        outcomes = list(self.outcomes(order if stated is not None else self.highest_order))
        mean = sum(one.weight * one.y for one in outcomes)
        if stated is not None:
            mean = stated[..., self._positions, 0]
        variance = sum(one.weight * np.square(one.y - mean) for one in outcomes)
        return np.asarray(mean), np.asarray(variance)


def _padded(outcomes: Array, count: int) -> Array:
    """Return outcomes (3, values, ..., rows) with copies of weight 0 added, up to a number."""
    padding = np.repeat(outcomes[:, -1:], count - outcomes.shape[1], axis=1)
    padding[1] = 0.0
    return np.concatenate([outcomes, padding], axis=1)


def _outcomes(conditional: Conditional, order: int) -> Array:
    """Return the values, their weights and their log densities, as (3, values, ..., rows)."""
    shape = conditional.shape[:-1]
    found = _counts(conditional, order) if conditional.support in (COUNTS, CLASSES) else None
    y, weights = found or _quantiles(conditional, order)
    log_densities = _at_each(conditional, "log_prob", y)
    # A value that rounding has put on the edge of the support stands for nothing.
    usable = np.isfinite(log_densities) & (weights != 0)
    typical = np.take_along_axis(y, np.where(usable, weights, -1).argmax(axis=0)[None], axis=0)
    weights = np.where(usable, np.broadcast_to(weights, (len(y), *shape)), 0.0)
    return np.stack(
        [
            np.where(usable, y, typical),
            weights / weights.sum(axis=0),
            np.where(usable, log_densities, 0),
        ]
    )


def _at_each(conditional: Conditional, name: str, values: Array) -> Array:
    """Return a function of y at several values (k, ..., rows) for each row, in one call."""
    function = getattr(conditional.repeated(len(values)), name)
    joined = np.moveaxis(values, 0, -2).reshape(*values.shape[1:-1], -1)
    found = function(joined)
    if found is None:
        raise NotImplementedError
    return np.moveaxis(np.reshape(found, (*values.shape[1:-1], len(values), -1)), -2, 0)


def _counts(conditional: Conditional, order: int) -> tuple[Array, Array] | None:
    """Return some whole numbers, with weights that interpolate between them by cubics."""
    if conditional.support == CLASSES:
        y = np.multiply.outer([0.0, 1.0], np.ones(conditional.shape[:-1]))
        return y, np.exp(_at_each(conditional, "log_prob", y))
    targets = simulated(conditional, 100)
    low, span = targets.min(axis=-1), np.ptp(targets, axis=-1).max() + 4
    while True:
        if 4 * span > _MOST_COUNTS:
            return None
        values = np.add.outer(np.arange(-span, 3 * span), low)
        chances = np.exp(_at_each(conditional, "log_prob", values))
        if chances.sum(axis=0).min() > 1 - 1e-9:
            break
        span *= 2

    cumulative, count = np.cumsum(chances, axis=0), 4 * order + 1
    levels = ndtr(np.linspace(-6.0, 6.0, count))
    y, weights = np.zeros((2, count, *low.shape))
    for index in np.ndindex(low.shape):
        column = (slice(None), *index)
        total = cumulative[column]
        places = np.searchsorted(total, levels * total[-1])
        y[column], weights[column] = _interpolating(places, chances[column])
        y[column] += values[(0, *index)]
    return y, weights


def _interpolating(places: Array, chances: Array) -> tuple[Array, Array]:
    """Return distinct positions near ``places``, and weights that sum ``chances`` times a curve."""
    first, last, steps = places[0], places[-1], np.arange(len(places))
    if last - first < len(places):
        nodes = np.minimum(first + steps, last)
        return nodes, np.where(first + steps <= last, chances[nodes], 0.0)
    # Nodes that coincide move up, so the first counts, where any excess of zeros lies, all stay.
    nodes = np.maximum.accumulate(places - steps) + steps
    nodes = np.minimum(nodes, last - steps[::-1])
    every = np.arange(first, last + 1)
    start = np.clip(np.searchsorted(nodes, every, side="right") - 2, 0, len(nodes) - 4)
    weights = np.zeros(len(nodes))
    for own in range(4):
        basis = chances[every].copy()
        for other in set(range(4)) - {own}:
            basis *= (every - nodes[start + other]) / (nodes[start + own] - nodes[start + other])
        weights += np.bincount(start + own, basis, minlength=len(nodes))
    return nodes, weights


def _quantiles(conditional: Conditional, order: int) -> tuple[Array, Array]:
    """Return Gauss-Hermite nodes carried over by the quantile function, and any censored ends."""
    z, weights = roots_hermitenorm(order)
    kept, ones = np.abs(z) < _FARTHEST, np.ones(conditional.shape[:-1])
    levels, weights = np.multiply.outer(ndtr(z[kept]), ones), np.multiply.outer(weights[kept], ones)
    weights /= weights.sum(axis=0)
    if conditional.support != CENSORED:
        return _inverted(conditional, levels), weights

    ends = _bisected(conditional, np.multiply.outer([_NEGLIGIBLE, 1 - _NEGLIGIBLE], ones))
    below = np.exp(
        _at_each(conditional, "log_cdf", np.stack([ends[0], np.nextafter(ends[1], -np.inf)]))
    )
    between = np.maximum(below[1] - below[0], 0.0)
    inner = _bisected(conditional, below[0] + between * levels)
    return np.concatenate([ends, inner]), np.concatenate(
        [[below[0], 1 - below[1]], between * weights]
    )


def _inverted(conditional: Conditional, levels: Array) -> Array:
    """Return the quantiles at levels (k, ..., rows), by the best way that the model allows."""
    # PyMC's quantile functions can be NaN far in a tail.
    with suppress(NotImplementedError, InputError):
        return _at_each(conditional, "quantile", levels)
    with suppress(NotImplementedError):
        return _bisected(conditional, levels)
    return _tabulated(conditional, levels)


def _bisected(conditional: Conditional, levels: Array) -> Array:
    """Return the least floats at which the distribution function reaches the levels."""
    # Floats are in the order of these integers, so 64 halvings find one exactly.
    limit = np.float64(1e15 if conditional.support == COUNTS else 1e100).view(np.int64)
    low, high = np.full(levels.shape, -limit), np.full(levels.shape, limit)

    def as_floats(ranks: Array) -> Array:
        return np.asarray(np.copysign(np.abs(ranks).view(np.float64), ranks))

    for _ in range(64):
        middle = low // 2 + high // 2 + (low % 2 + high % 2 + 1) // 2
        reached = _at_each(conditional, "log_cdf", as_floats(middle)) >= np.log(levels)
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return as_floats(high)


def _tabulated(conditional: Conditional, levels: Array) -> Array:
    """Return quantiles from a fine table of the density, for a model that has only that."""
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
    cumulative = np.cumsum(np.exp(_at_each(conditional, "log_prob", middles)) * gaps, axis=0)
    if np.abs(cumulative[-1] - 1).max() > 1e-3:
        raise InputError(
            f"The truth's density integrates to {cumulative[-1].min():.4g} over what it simulates, "
            "not to 1. Check that log_prob is normalised, and that it agrees with simulate."
        )
    found = np.empty(levels.shape)
    for index in np.ndindex(levels.shape[1:]):
        column = (slice(None), *index)
        shares = np.r_[0.0, cumulative[column]] / cumulative[column][-1]
        found[column] = np.interp(levels[column], shares, grid[column])
    return np.round(found) if conditional.support == COUNTS else found
