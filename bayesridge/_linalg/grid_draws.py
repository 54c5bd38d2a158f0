"""Independent draws of the density that a grid integrates, and not of its nodes, by rejection."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from bayesridge._base.arrays import Array, row_blocks
from bayesridge._linalg.grid import Grid

#: From points (n, k) to their log densities, and a row of values to keep for each.
Trial = Callable[[Array], tuple[Array, Array]]
_STENCIL = np.arange(-1, 3)


def draw(grid: Grid, trial: Trial, size: int, rng: np.random.Generator) -> Array:
    """Return the rows that ``trial`` gives at ``size`` draws.

    A point is proposed under a ceiling over its cell. The density may be dear, so an interpolant
    first turns away the points that clearly lie above it.
    """
    k, frame = grid.indices.shape[1], grid.plan.frame
    if not k:
        return trial(np.empty((size, 0)))[1]
    corners = np.argwhere(np.ones([2] * k, bool))
    # A grid that has converged hides no more of a peak than this.
    ceilings = np.max([grid.logs_at(grid.indices + one) for one in corners], axis=0)
    ceilings += 0.1 + 0.15 * k
    chances, kept, needed = softmax(ceilings), [], size
    acceptance = np.exp(grid.logs - ceilings.max()).sum() / np.exp(ceilings - ceilings.max()).sum()
    while needed:
        count = min(int(needed / acceptance) + 20, 2**18)
        cells, shares = rng.choice(len(chances), count, p=chances), rng.random((count, k))
        heights = ceilings[cells] - rng.exponential(size=count)
        is_near = heights < _cover(grid, cells, shares)
        t, heights = grid.t_of(grid.indices[cells] + shares)[is_near], heights[is_near]
        with np.errstate(all="ignore"):
            logs, rows = trial(frame.points(t))
        kept.append(rows[heights < logs + frame.log_jacobian(t)][:needed])
        needed -= len(kept[-1])
    return np.concatenate(kept)


def _cover(grid: Grid, cells: Array, shares: Array) -> Array:
    """Return a value that lies a little above the log density, at points within cells."""
    k, top = shares.shape[1], grid.logs.max()
    offsets, found = np.argwhere(np.ones([4] * k, bool)) - 1, np.empty(len(cells))
    for block in row_blocks(len(cells), len(offsets), 2**20):
        distinct, which = np.unique(cells[block], return_inverse=True)
        around = grid.logs_at(grid.indices[distinct, None] + offsets)
        cubic = linear = np.maximum(around, top - grid.plan.depth - 10)[which]
        for x in shares[block].T:
            cubic = _contracted(cubic, _lagrange(x))
            linear = _contracted(linear, np.maximum(1 - np.abs(x[:, None] - _STENCIL), 0))
        # The two interpolants differ by far more than the cubic errs.
        found[block] = (cubic + np.abs(cubic - linear) / 2 + 0.02 * (1 + top - cubic))[:, 0]
    return found


def _lagrange(x: Array) -> Array:
    """Return the weights (n, 4) of cubic interpolation at x in [0, 1]."""
    return np.asarray(np.vander(x, 4) @ np.linalg.inv(np.vander(_STENCIL, 4)))


def _contracted(values: Array, weights: Array) -> Array:
    return np.asarray((weights[:, None] @ values.reshape(len(values), 4, -1))[:, 0])
