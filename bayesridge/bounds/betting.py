"""An upper bound on the mean of bounded losses, by betting against each candidate for it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, per_replicate
from bayesridge._linalg.smoothing import normal_density
from bayesridge.errors import InputError

_CANDIDATES, _MOST_ROUNDS = 2000, 10_000


def betting_bound(losses: ArrayLike, delta: float = 0.05) -> PerReplicate:
    """Return a bound on the true mean loss of one fixed predictor, which adapts to its variance.

    Against each candidate u on a grid, a gambler starts with the wealth W = delta, and at each loss
    l multiplies it by 1 + b (u - l). The bet b lies between 0 and 0.95 / (1 - u), and depends only
    on earlier losses. If the true mean is at least u, W is a nonnegative supermartingale, so by
    Ville's inequality it ever reaches 1 with a chance of at most delta. Such a u is rejected, and
    the bound is the next candidate above the largest that remains. Should the true mean exceed it,
    the last candidate below that mean was rejected, which therefore has a chance of at most delta.

    The bet is phi(Phi^-1(W)) / (W sqrt(rounds left times the mean of (u - l)^2 so far)), which
    would just reach 1 at the end if the losses were Gaussian. That mean starts from ten rounds of
    0.025 + (u - 1/9)^2. The grid has steps of 1 / 2000. For over 10,000 losses it is ten times as
    fine, each bet is kept for several of them, and Hoeffding's inequality spends delta / 100 to
    reject the distant candidates at once.

    Parameters
    ----------
    losses : (..., m) array
        Independent losses between 0 and 1 with one mean, in an order that does not depend on them.
        Shuffle rows that may be sorted, as `certify_held_out` does.
    delta : float
        The chance that the bound is allowed to fail.

    Returns
    -------
    float or (...) array
        A bound on the true mean loss, at most 1, that holds with probability 1 - ``delta``.

    Examples
    --------
    >>> betting_bound(np.zeros(100))
    0.0315
    """
    values, delta = checks.shares("losses", losses), checks.probability("delta", delta)
    if values.ndim == 0:
        raise InputError("losses must have one value for each row, but is a single number.")
    steps, reach = _CANDIDATES, 1.0
    m = values.shape[-1]
    if m > _MOST_ROUNDS:
        steps, reach, delta = 10 * steps, np.sqrt(np.log(100 / delta) / (2 * m)), 0.99 * delta
    candidates, bounds = np.arange(1, steps), np.empty(values.shape[:-1])
    for index in np.ndindex(bounds.shape):
        gaps = candidates / steps - values[index].mean()
        # Candidates below the observed mean matter only if all those above it are rejected.
        for part in (gaps >= 0, gaps < 0):
            near = candidates[part & (np.abs(gaps) <= reach)]
            left = _unrejected(values[index], near, steps, delta)
            if left:
                break
        bounds[index] = (max(left, int(np.sum(gaps < -reach))) + 1) / steps
    return per_replicate(bounds)


def _unrejected(losses: Array, candidates: Array, steps: int, delta: float) -> int:
    """Return the largest candidate, in steps of the grid, that is never rejected, or else 0."""
    u, m = candidates / steps, len(losses)
    wealth, squares = np.full(u.shape, delta), 10 * (0.025 + (u - 1 / 9) ** 2)
    size = -(-m // _MOST_ROUNDS)
    for t in range(0, m if u.size else 0, size):
        floor = np.maximum(wealth, 1e-12)
        bet = normal_density(ndtri(floor)) / (floor * np.sqrt((m - t) * squares / (10 + t)))
        gains = u - losses[t : t + size, None]
        wealth = wealth * (1 + np.minimum(bet, 0.95 / (1 - u)) * gains).prod(axis=0)
        squares = squares + np.square(gains).sum(axis=0)
        kept = wealth < 1
        if not kept.all():
            u, wealth, squares = u[kept], wealth[kept], squares[kept]
    return round(float(u.max(initial=0.0)) * steps)
