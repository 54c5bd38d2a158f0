"""Quadrature of a smooth density of a few unbounded variables, on a lattice that finds its range.

The trapezoid rule converges geometrically for such a density. The lattice is even in t, and z =
centre + root sinh(t), so a long tail costs few nodes. It spreads from node to neighbour until the
density has fallen away, so it holds only the nodes that matter.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from scipy.special import logsumexp, sici

from bayesridge._base.arrays import Array, trailing
from bayesridge._base.roots import find_roots

#: From points (n, k) to their log densities. NaN means that one cannot be computed.
LogDensity: TypeAlias = Callable[[Array], Array]
#: No node is followed below this fall in the log density, however much a moment needs it.
DEEPEST = 60.0
_FINER, _COARSER = 1.4, 1.2
# A sum that needs more refinements than this converges slowly, and may agree with the last by luck.
_FEW_ROUNDS = 2


class TooManyNodesError(ArithmeticError):
    """A lattice would need more nodes than it may have."""


class Frame(NamedTuple):
    """The map z = centre + root sinh(t), for points (n, k)."""

    centre: Array
    root: Array

    def points(self, t: Array) -> Array:
        return np.asarray(self.centre + np.sinh(t) @ self.root.T)

    def coordinates(self, z: Array) -> Array:
        return np.asarray(np.arcsinh(np.linalg.solve(self.root, (z - self.centre).T).T))

    def log_jacobian(self, t: Array) -> Array:
        return np.asarray(np.linalg.slogdet(self.root).logabsdet + np.log(np.cosh(t)).sum(axis=-1))


@dataclass(frozen=True)
class Plan:
    """Where a lattice lies, and how far it goes.

    Attributes
    ----------
    steps : (k,)
        The spacing in t.
    boxes : (boxes, 2, k)
        The least and the greatest t of each region that it starts from.
    depth : float
        How far the log density falls before it ends.
    emphasis : function, optional
        The log of a factor at each point, by which it looks further, so that moments converge too.
    shift : float
        The share of a step by which the nodes are moved.
    """

    frame: Frame
    steps: Array
    boxes: Array
    depth: float
    most_nodes: int
    emphasis: Callable[[Array], Array] | None = None
    shift: float = 0.0


class Grid:
    """The integral of exp(log_density) by the trapezoid rule.

    The function is not kept: it is a method of the grid's owner, and the cycle would keep the
    owner's rows in memory.

    Attributes
    ----------
    indices, t, points : (nodes, k)
        Each node on the lattice, in t, and in z.
    logs : (nodes,)
        The log density in t.
    outer : (nodes,)
        Which nodes lie on the edge.
    lost : (2, k)
        The mass next to nodes that could not be computed, below and above along each axis.
    """

    def __init__(self, log_density: LogDensity, plan: Plan) -> None:
        self.plan = plan
        k = len(plan.steps)
        self._base = 2 ** (62 // max(k, 1))
        self._units = self._base ** np.arange(k, dtype=np.int64)
        indices, logs = self._spread(log_density)
        order = np.argsort(indices @ self._units)
        failed = indices[np.isnan(logs)] @ self._units
        kept = order[logs[order] > -np.inf]
        self.indices, self.logs = indices[kept], logs[kept]
        self._keys = self.indices @ self._units
        self.t = self.t_of(self.indices)
        self.points = plan.frame.points(self.t)

        total = logsumexp(self.logs)
        self.log_weights = self.logs - total
        self.weights = np.exp(self.log_weights)
        self.log_integral = float(total + np.log(plan.steps).sum())
        neighbours = self._keys + trailing(np.stack([-self._units, self._units]))
        self.lost = np.isin(neighbours, failed) @ self.weights
        self.outer = np.asarray(~np.isin(neighbours, self._keys).all(axis=(0, 1)))

    def t_of(self, indices: Array) -> Array:
        return np.asarray((indices + self.plan.shift) * self.plan.steps)

    def _spread(self, log_density: LogDensity) -> tuple[Array, Array]:
        """Return every node that was tried, and its log density in t."""
        plan, k = self.plan, len(self.plan.steps)
        moves = np.concatenate([np.eye(k, dtype=np.int64), -np.eye(k, dtype=np.int64)])
        if k == 1:
            # Two nodes at a time would cost more in calls than in work.
            moves = np.concatenate([moves * length for length in range(1, 5)])
        front = np.concatenate([_within(box / plan.steps, plan.most_nodes) for box in plan.boxes])
        found: list[tuple[Array, Array]] = []
        seen, top = set[int](), -np.inf
        while True:
            keys, first = np.unique(front @ self._units, return_index=True)
            front = front[first[[key not in seen for key in keys.tolist()]]]
            seen.update(keys.tolist())
            if not len(front):
                indices, logs = map(np.concatenate, zip(*found, strict=True))
                return indices, logs
            if len(seen) > plan.most_nodes or np.abs(front).max(initial=0) > self._base // 4:
                raise TooManyNodesError
            t = self.t_of(front)
            with np.errstate(all="ignore"):
                points = plan.frame.points(t)
                logs = log_density(points) + plan.frame.log_jacobian(t)
                extra = 0.0 if plan.emphasis is None else plan.emphasis(points)
            found.append((front, logs))
            top = np.fmax.reduce(logs, initial=top)
            is_live = logs > top - np.minimum(plan.depth + extra, DEEPEST)
            front = (front[is_live, None] + moves).reshape(is_live.sum() * len(moves), k)

    @classmethod
    def refined(cls, log_density: LogDensity, plan: Plan, aliasing: float) -> Self:
        """Return a grid on which leaving out every other node moves the sums by ``aliasing``.

        A grid that has lost much of its mass is returned at once, since no step would mend it.
        """
        while True:
            grid = cls(log_density, plan)
            is_coarse = grid.aliasing() > aliasing
            if not is_coarse.any() or grid.lost.sum() > aliasing:
                return grid
            plan = grid._finer(np.where(is_coarse, _FINER, 1.0))

    def _finer(self, factors: Array) -> Plan:
        if len(self.logs) * factors.prod() > self.plan.most_nodes:
            raise TooManyNodesError
        return replace(self.plan, steps=self.plan.steps / factors)

    def aliasing(self) -> Array:
        """Return how far three moments move if every other node along each axis is left out."""
        signed = trailing(self.weights) * (1 - 2 * (self.indices % 2))
        return np.asarray(
            np.abs([(signed * self.t**power).sum(axis=0) for power in range(3)]).max(0)
        )

    def confirmed(self, log_density: LogDensity, tolerance: float) -> "Confirmed":
        """Return a grid, finer if need be, beside a coarser one that shares no node with it.

        If the nodes run out first, the error is above ``tolerance``.
        """
        shifted = replace(self.plan, steps=self.plan.steps * _COARSER, shift=0.37)
        grid, coarser = self, Grid(log_density, shifted)
        gaps = [grid._distance(coarser)]
        while True:
            error = max(gaps[-2:]) if len(gaps) > _FEW_ROUNDS else gaps[-1]
            if error <= tolerance:
                return Confirmed(grid, coarser, error)
            try:
                finer = Grid(log_density, grid._finer(np.full(len(shifted.steps), _COARSER**1.5)))
            except TooManyNodesError:
                return Confirmed(grid, coarser, error)
            grid, coarser = finer, grid
            gaps.append(grid._distance(coarser))

    def _distance(self, other: "Grid") -> float:
        """Return the largest difference in the log integral, or in a moment of the standard t."""
        mean = self.weights @ self.t
        sd = np.sqrt(self.weights @ np.square(self.t - mean))

        def moments(grid: Grid) -> Array:
            standard = (grid.t - mean) / sd
            powers = np.hstack([standard, np.square(standard) / 2])
            return np.append(grid.weights @ powers, grid.log_integral)

        return float(np.abs(moments(self) - moments(other)).max())

    def logs_at(self, indices: Array) -> Array:
        """Return the log density in t at nodes (..., k), or -inf beyond the lattice."""
        keys = indices @ self._units
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[places] == keys, self.logs[places], -np.inf)

    def cdf(self, axis: int, z: Array) -> Array:
        """Return the mass below z on an axis, by integrating the nodes' sinc interpolant."""
        return self._cdf_of(axis)(z)

    def _cdf_of(self, axis: int) -> Callable[[Array], Array]:
        frame = self.plan.frame
        # Each line of the lattice is cut along the direction that moves z most.
        along = int(np.abs(frame.root[axis]).argmax())
        slope, step = frame.root[axis, along], self.plan.steps[along]
        t, weights = self.t[:, along], self.weights
        offsets = self.points[:, axis] - slope * np.sinh(t)
        if np.count_nonzero(frame.root[axis]) == 1:
            t, line = np.unique(t, return_inverse=True)
            weights, offsets = np.bincount(line, weights), frame.centre[axis]
        low, high = self.points[:, axis].min(), self.points[:, axis].max()

        def below(z: Array) -> Array:
            cuts = np.arcsinh((trailing(np.clip(z, low, high)) - offsets) / slope)
            shares = np.sign(slope) * sici(np.pi * (cuts - t) / step)[0] / np.pi
            inside = np.clip(0.5 + shares @ weights, 0, 1)
            return np.where(z <= low, 0.0, np.where(z >= high, 1.0, inside))

        return below

    def quantile(self, axis: int, probabilities: Array) -> Array:
        values, below = self.points[:, axis], self._cdf_of(axis)
        low, high = (np.full(probabilities.shape, end) for end in (values.min(), values.max()))
        return find_roots(lambda z: below(z) - probabilities, low, high, fatol=1e-12)


class Confirmed(NamedTuple):
    """A grid, and how far its sums lie from those of a coarser one."""

    grid: Grid
    coarser: Grid
    error: float


def _within(box: Array, most: int) -> Array:
    """Return the nodes (n, k) that cover a box (2, k), which is measured in steps."""
    low, high = np.floor(box[0]).astype(np.int64), np.ceil(box[1]).astype(np.int64)
    if np.prod(high - low + 1.0) > most:
        raise TooManyNodesError
    return np.asarray(low + np.argwhere(np.ones(high - low + 1, bool)))
