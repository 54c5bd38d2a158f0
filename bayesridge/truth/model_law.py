"""Values of y with weights, for a mean over any model's distribution of y at each row."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr

from bayesridge._base.arrays import Array, row_blocks
from bayesridge.posterior.conditional import CLASSES, COUNTS, Conditional
from bayesridge.posterior.moments import NoMeanError, simulated
from bayesridge.truth.base import Outcome
from bayesridge.truth.quantile_rule import QuantileRule, at_each

# Counts that spread over more values than this are taken for continuous.
_MOST_COUNTS = 20_000


@dataclass(frozen=True, eq=False)
class ModelLaw:
    """The `Law` of a `Conditional` that has one draw. It finds each order's values once."""

    conditional: Conditional
    #: The positions of this law's rows among those of ``conditional``.
    positions: slice | Array = field(default_factory=lambda: slice(None))
    _found: dict[int, Array] = field(default_factory=dict)
    _rules: list[QuantileRule] = field(default_factory=list)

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
        if not self._rules:
            replicates = np.prod(self.shape[:-1], dtype=int)
            blocks = row_blocks(self.conditional.shape[-2], replicates, 256)
            self._rules.extend(QuantileRule(self.conditional.select(block)) for block in blocks)
        if order not in self._found:
            parts = [_outcomes(rule, order) for rule in self._rules]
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


def _outcomes(rule: QuantileRule, order: int) -> Array:
    """Return the values, their weights and their log densities, as (3, values, ..., rows)."""
    conditional = rule.conditional
    shape = conditional.shape[:-1]
    found = _counts(conditional, order) if conditional.support in (COUNTS, CLASSES) else None
    y, weights = found or rule.nodes(order)
    log_densities = at_each(conditional, "log_prob", y)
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


def _counts(conditional: Conditional, order: int) -> tuple[Array, Array] | None:
    """Return some whole numbers, with weights that interpolate between them by cubics."""
    if conditional.support == CLASSES:
        y = np.multiply.outer([0.0, 1.0], np.ones(conditional.shape[:-1]))
        return y, np.exp(at_each(conditional, "log_prob", y))
    targets = simulated(conditional, 100)
    low, span = targets.min(axis=-1), np.ptp(targets, axis=-1).max() + 4
    while True:
        if 4 * span > _MOST_COUNTS:
            return None
        values = np.add.outer(np.arange(-span, 3 * span), low)
        chances = np.exp(at_each(conditional, "log_prob", values))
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
