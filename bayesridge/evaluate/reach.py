"""Whether draws reach the values at which their predictive density is wanted.

Beyond the last draws a mixture's density falls far faster than the posterior's. A log score is then
too high, by an amount that its Monte Carlo error does not show.
"""

from collections.abc import Callable

import numpy as np

from bayesridge._base.arrays import Array, per_replicate, trailing
from bayesridge._base.text import among
from bayesridge.errors import warn
from bayesridge.evaluate.estimate import Estimate
from bayesridge.posterior.conditional import CLASSES, COUNTS
from bayesridge.posterior.likelihoods.of_model import OfModel
from bayesridge.posterior.observed import observed
from bayesridge.posterior.predictive import GaussianPredictive, Predictive

# A density that rests on fewer draws than this is not believed.
_FEWEST_DRAWS = 10
_BATCHES = 4


def doubt_in(
    part: Predictive, values: Array, shares: Array, score: Callable[[Predictive], Array]
) -> Array:
    """Return how far off each row's log score may be, given each draw's share of its density.

    Where few draws carry it, that is its distance from the ``score`` of a Gaussian fitted to them.
    Without a linear predictor, it is how much the score still improves with the number of draws.
    """
    # A slow chain repeats its most extreme draw, which must not count many times.
    carriers = trailing(part.efficiency) / (np.square(shares) @ part.mixture.weights**2)
    thin = carriers < _FEWEST_DRAWS
    if not thin.any():
        return np.zeros(thin.shape)
    if isinstance(part.likelihood, OfModel):
        doubts = _gain_from_more_draws(shares * part.mixture.weights)
    else:
        noise = part.mixture.noise_variance
        noise = None if noise is None else part.mixture.average(noise)
        fitted = GaussianPredictive(part.score_mean, part.score_variance, noise)
        doubts = np.abs(values - score(observed(fitted, part.likelihood)))
    if part.likelihood.support in (COUNTS, CLASSES):
        # A probability is at most 1, so what lies beyond the draws adds about one draw's share.
        effective = trailing(part.efficiency) * part.n_components
        doubts = np.minimum(doubts, np.logaddexp(0, np.abs(values) - np.log(effective)))
    return np.where(thin, doubts, 0.0)


def _gain_from_more_draws(shares: Array) -> Array:
    """Return how far the log of the mean density lies above that of a batch of the draws."""
    batches = np.array_split(np.abs(shares), min(_BATCHES, shares.shape[-1]), axis=-1)
    relative = [len(batches) * batch.sum(axis=-1) for batch in batches]
    return np.asarray(-np.log(np.maximum(relative, 1e-300)).mean(axis=0))


def within_reach(estimate: Estimate, doubts: Array, allowed: Array | float, lost: str) -> Estimate:
    """Return the estimate, or NaN with the warning ``lost`` where its rows' doubts matter.

    They matter if their mean exceeds both ``allowed`` and the Monte Carlo error.
    """
    beyond = doubts.mean(axis=-1) > np.maximum(allowed, estimate.se)
    if not beyond.any():
        return estimate
    warn(lost, where=among(beyond))
    return Estimate(
        value=per_replicate(np.where(beyond, np.nan, estimate.value)),
        se=per_replicate(np.where(beyond, np.nan, estimate.se)),
        per_row=np.where(trailing(beyond) & (doubts > 0), np.nan, estimate.per_row),
    )
