"""Thinning a run to about independent draws, and ranking a true value among them."""

import numpy as np
from scipy.special import ndtri

from bayesridge._base.arrays import Array
from bayesridge.draws import mixing
from bayesridge.draws.base import Draws
from bayesridge.verify.quantities import normal_scores

_FEWEST_DRAWS, _MOST_DRAWS = 4, 100
_QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]


def thinned(draws: Draws) -> dict[str, Array]:
    """Return evenly spaced draws (kept, ...), no more than the slowest parameter is worth."""
    _, flat = draws._entries()
    size, moving = flat[0].size, flat[np.ptp(flat, axis=(1, 2)) > 0]
    worth = min(_least_ess(moving), _MOST_DRAWS) if moving.size else 0
    count = min(int(max(worth, _FEWEST_DRAWS)), size)
    kept = np.linspace(0, size, count, endpoint=False).astype(int)
    return {name: values[kept] for name, values in draws._theta.items()}


def _least_ess(draws: Array) -> float:
    """Return the least effective sample size of a mean, a square or a quantile.

    A chain that swings from side to side has a good mean, and may yet keep its distance.
    """
    z = normal_scores(draws.reshape(len(draws), -1)).reshape(draws.shape)
    series = [z, z * z, *(1.0 * (z <= cut) for cut in ndtri(_QUANTILES))]
    sizes = np.concatenate([mixing.ess(own) for own in series])
    return float(np.fmin.reduce(sizes, initial=np.inf))


def rank_shares(values: Array, rng: np.random.Generator) -> Array:
    """Return the rank of each row's first value, spread at random over its ties to be uniform."""
    tied = np.isclose(values, values[:, :1], rtol=1e-12, atol=0)
    below = ((values < values[:, :1]) & ~tied).sum(axis=1)
    return np.asarray((below + rng.random(len(values)) * tied.sum(axis=1)) / values.shape[1])
