"""Whether ranks are uniform, by simultaneous bands on their distribution function.

The bands are those of Säilynoja, Bürkner and Vehtari (2022): binomial at each point, and so wide
that the chance of leaving them anywhere is the level.
"""

import numpy as np
from scipy.stats import binom

from bayesridge._base.arrays import Array

POINTS = np.r_[0.01, 0.025, np.linspace(0.05, 0.95, 19), 0.975, 0.99]


def counts_below(ranks: Array) -> Array:
    """Return how many of each quantity's ranks (n, quantities) lie below each point."""
    return np.asarray((ranks.T[:, None, :] <= POINTS[:, None]).sum(axis=-1))


def tails(counts: Array, n: int) -> Array:
    """Return the smaller binomial tail of counts (..., points) out of n."""
    return np.asarray(np.minimum(binom.cdf(counts, n, POINTS), binom.sf(counts - 1, n, POINTS)))


def _allowed(tail: float, n: int) -> Array:
    """Return which counts (n + 1, points) have a larger tail than this."""
    # The points are symmetric, and mirrored tails must not differ by their rounding.
    return np.asarray(tails(np.arange(n + 1)[:, None], n) > tail * (1 + 1e-9))


def chance_of(tail: float, n: int) -> float:
    """Return the chance that n uniform ranks have a tail this small at some point."""
    counts, inside, left, before = np.zeros(1, int), np.ones(1), 0.0, 0.0
    for point, allowed in zip(POINTS, _allowed(tail, n).T, strict=True):
        kept = np.flatnonzero(allowed)
        if not kept.size:
            return 1.0
        # Of the ranks above the last point, a binomial number lie below this one.
        step = binom(n - counts, (point - before) / (1 - before))
        left += inside @ (step.cdf(kept[0] - 1 - counts) + step.sf(kept[-1] - counts))
        counts, inside, before = kept, step.pmf(kept[:, None] - counts) @ inside, point
    return min(float(left), 1.0)


def band(level: float, n: int) -> tuple[Array, Array]:
    """Return the least and greatest counts, between which uniform ranks stay but for ``level``."""
    low, high = level / (2 * POINTS.size), level
    # The chance is a step function, so no root finder would land on the safe side.
    for _ in range(12):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if chance_of(middle, n) < level else (low, middle)
    allowed = _allowed(low, n)
    return allowed.argmax(axis=0), n - allowed[::-1].argmax(axis=0)
