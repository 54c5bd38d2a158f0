"""Quadrature of a smooth density of a few unbounded variables, on a grid that finds its own range.

The trapezoid rule converges geometrically for such a density. Each axis is z = centre + width
sinh(t) for evenly spaced t, so that a long tail costs few nodes.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod
from typing import TypeAlias

import numpy as np
from scipy.special import logsumexp, sici

from bayesridge._base.arrays import Array, trailing
from bayesridge._base.roots import find_roots

#: How far the log density falls before the grid ends.
_DEPTH = 60.0
_TOLERANCE = 1e-7
_CORE_DEPTH = 4.0
_SCAN, _FIRST_SIZE, _MANY_NODES, _MOST_NODES = 21, 29, 2**11, 2**19
_REACH = 120.0

Integrand: TypeAlias = Callable[..., Array]


class UnboundedError(ArithmeticError):
    """The density does not fall away along the axis that is the first argument."""


class UnconvergedError(ArithmeticError):
    """The sums still move when the axis that is the first argument is refined."""


class Grid:
    """The integral of exp(log_density), a function of one broadcasting array for each axis.

    ``guesses`` has a point on each axis at which the density is positive. The function is not
    kept: it is a method of the grid's owner, and the cycle would keep the owner's rows in memory.
    """

    def __init__(self, log_density: Integrand, guesses: Sequence[float]) -> None:
        widest = np.add.outer(np.clip(guesses, -40, 40), [-_REACH, _REACH])
        ends = self._zoom(log_density, widest, _DEPTH)[0]
        core, self._centres = self._zoom(log_density, ends, _CORE_DEPTH)
        # The steeper side of the peak sets the spacing.
        self._widths = np.abs(core - trailing(self._centres)).min(axis=1).clip(np.ptp(core, 1) / 20)
        ends = np.arcsinh((ends - trailing(self._centres)) / trailing(self._widths))
        sizes = np.full(len(ends), _FIRST_SIZE)
        while True:
            self._t = [np.linspace(a, b, size) for (a, b), size in zip(ends, sizes, strict=True)]
            self._logs = self._stretched(log_density, np.ix_(*self._t))
            self._check_ends()
            total = logsumexp(self._logs)
            self.log_weights = self._logs - total
            coarse = np.array([self._error(axis) > _TOLERANCE for axis in range(len(ends))], bool)
            if not coarse.any():
                break
            sizes[coarse] = sizes[coarse] * 3 // 2
            if prod(sizes) > _MOST_NODES:
                raise UnconvergedError(int(np.argmax(sizes)))
        self.log_integral = float(total + sum(np.log(t[1] - t[0]) for t in self._t))
        #: The nodes of each axis, which broadcast to the shape of ``log_weights``.
        self.nodes = self._unstretched(np.ix_(*self._t))

    def _unstretched(self, t: Sequence[Array]) -> list[Array]:
        return [self._centres[j] + self._widths[j] * np.sinh(own) for j, own in enumerate(t)]

    def _stretched(self, log_density: Integrand, t: Sequence[Array]) -> Array:
        slopes = (np.log(self._widths[j] * np.cosh(own)) for j, own in enumerate(t))
        return np.asarray(_at(log_density, self._unstretched(t)) + sum(slopes))

    @staticmethod
    def _zoom(log_density: Integrand, ends: Array, depth: float) -> tuple[Array, Array]:
        """Return the box (axes, 2) in which the log density falls by ``depth``, and its top."""
        size = _SCAN
        while size < 10 * _SCAN:
            nodes = [np.linspace(low, high, size) for low, high in ends]
            logs = _at(log_density, np.ix_(*nodes))
            rises = np.asarray(sum(_hidden_rise(logs, axis) for axis in range(logs.ndim)))
            places = np.argwhere(logs + rises >= logs.max() - depth)
            kept = np.clip([places.min(axis=0) - 1, places.max(axis=0) + 1], 0, size - 1).T
            ends = np.reshape([own[j] for own, j in zip(nodes, kept, strict=True)], (-1, 2))
            if np.any(np.ptp(kept, axis=1) < 0.7 * size) and np.all(np.ptp(ends, axis=1) > 1e-9):
                continue
            if rises.flat[logs.argmax()] < depth / 2:
                break
            size *= 2
        top = np.unravel_index(logs.argmax(), logs.shape)
        return ends, np.array([own[j] for own, j in zip(nodes, top, strict=True)])

    def _check_ends(self) -> None:
        for axis in range(self._logs.ndim):
            if self._logs.take([0, -1], axis).max() > self._logs.max() + np.log(_TOLERANCE**1.5):
                raise UnboundedError(axis)

    def _marginal(self, axis: int) -> Array:
        weights = np.moveaxis(np.exp(self.log_weights), axis, 0)
        return np.asarray(weights.reshape(len(weights), -1).sum(axis=1))

    def _error(self, axis: int) -> float:
        """Return how far three moments move if every other node of an axis is left out."""
        weights, t = self._marginal(axis), self._t[axis]
        signs = (-1.0) ** np.arange(len(t))
        return float(np.abs((signs * weights) @ np.vander(t, 3)).max())

    def rule(self) -> tuple[Array, Array]:
        """Return a mask of the nodes that matter, and their log weights."""
        kept = np.array(self.log_weights > self.log_weights.max() - _DEPTH)
        if kept.sum() > _MANY_NODES:
            # Every other node is the rule that was checked against `_TOLERANCE`.
            kept &= np.all(np.indices(kept.shape) % 2 == 0, axis=0)
        return kept, self.log_weights[kept] - logsumexp(self.log_weights[kept])

    def cdf(self, axis: int, z: Array) -> Array:
        """Return the mass below z on an axis, by integrating the nodes' sinc interpolant."""
        nodes, t = self._t[axis], np.arcsinh((z - self._centres[axis]) / self._widths[axis])
        steps = (trailing(np.clip(t, nodes[0], nodes[-1])) - nodes) / (nodes[1] - nodes[0])
        inside = np.clip(0.5 + sici(np.pi * steps)[0] @ self._marginal(axis) / np.pi, 0, 1)
        return np.where(t <= nodes[0], 0.0, np.where(t >= nodes[-1], 1.0, inside))

    def quantile(self, axis: int, probabilities: Array) -> Array:
        low, high = (np.full(probabilities.shape, z) for z in self.nodes[axis].flat[[0, -1]])
        return find_roots(lambda z: self.cdf(axis, z) - probabilities, low, high, fatol=1e-12)

    @cached_property
    def _ceilings(self) -> Array:
        """A bound on the log density in each cell. A grid that has converged hides no peak."""
        top = self._logs
        for axis in range(top.ndim):
            top = np.maximum(np.delete(top, 0, axis), np.delete(top, -1, axis))
        return np.asarray(top + 0.25)

    def draw(self, log_density: Integrand, size: int, rng: np.random.Generator) -> list[Array]:
        """Return draws of the density itself, not of the nodes, by rejection."""
        ceilings, kept = self._ceilings.ravel(), np.empty((len(self._t), 0))
        chances = np.exp(ceilings - logsumexp(ceilings))
        while self._t and kept.shape[1] < size:
            cells = rng.choice(len(chances), size, p=chances)
            corners = zip(self._t, np.unravel_index(cells, self._ceilings.shape), strict=True)
            t = np.array([rng.uniform(nodes[j], nodes[j + 1]) for nodes, j in corners])
            shortfall = ceilings[cells] - self._stretched(log_density, list(t))
            accepted = rng.exponential(size=size) > shortfall
            kept = np.hstack([kept, t[:, accepted]])
        return self._unstretched(list(kept[:, :size]))


def _at(log_density: Integrand, points: Sequence[Array]) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(np.fmax(log_density(*points), -1e300))


def _hidden_rise(logs: Array, axis: int) -> Array:
    """Return how much higher a concave peak can be than each local maximum along an axis."""
    steps = np.diff(np.moveaxis(logs, axis, 0), axis=0)
    wall = np.full((2, *steps.shape[1:]), 1e300)
    steps = np.concatenate([wall, steps, -wall])
    far_up, up, down, far_down = steps[:-3], steps[1:-2], -steps[2:-1], -steps[3:]
    # A concave function lies below the extensions of its chords on either side.
    rise = np.maximum(np.minimum(up, far_down), np.minimum(down, far_up))
    return np.moveaxis(np.where((up >= 0) & (down >= 0), np.maximum(rise, 0.0), 0.0), 0, axis)
