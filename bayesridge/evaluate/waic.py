"""WAIC: the log loss on new rows, estimated from the training rows."""

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base.arrays import Array
from bayesridge._base.data import targets
from bayesridge._base.text import among
from bayesridge.errors import warn
from bayesridge.evaluate.estimate import Estimate, average_over_rows, predictive_of
from bayesridge.losses.regression import Log
from bayesridge.posterior.coefficients import is_weighted, tempering_of
from bayesridge.posterior.predictive import Predictive
from bayesridge.posterior.protocols import Posterior, unwrapped

_MOST_VARIANCE = 0.4
_REMEDY = "Use the exact loo() of a conjugate fit, or held-out rows."


def waic(posterior: Posterior, X: ArrayLike, y: ArrayLike) -> Estimate:
    """Estimate the log loss on new rows from the training rows, by WAIC.

    It is the mean over the rows of -log predictive density + Var_w log p(y | w). This is Watanabe's
    scale, that of a log loss: multiply by -n for an elpd. It warns if a row's variance exceeds
    0.4, if the fit was tempered or weighted, and for a point estimate.

    Parameters
    ----------
    posterior : Posterior
        An untempered fit whose predictive has a noise level.
    X : (..., n, d)
        The inputs that it was fitted on.
    y : (..., n)
        The targets that it was fitted on.

    Returns
    -------
    Estimate
        The mean, its Monte Carlo error and the value at each row.
    """
    posterior = unwrapped(posterior)
    predictive, variances = predictive_of(posterior, X), []
    observed = predictive.likelihood.coded(targets(y, X))

    def term(block: slice, part: Predictive) -> tuple[Array, Array | None]:
        mixture, target = part.mixture, observed[..., block]
        losses = Log().expected(target, mixture)
        with np.errstate(invalid="ignore"):
            between = np.square(losses - mixture.average(losses)[..., None])
        between[np.isnan(between)] = np.inf
        within = mixture.likelihood.log_density_variance(target[..., None], mixture)
        log_loss, influence = Log().averaged(target, part)
        variances.append(mixture.average(between + within))
        return log_loss + variances[-1], None if influence is None else influence + between

    estimate = average_over_rows(predictive, observed.shape[:-1], term)
    largest = np.concatenate(variances, axis=-1).max(axis=-1)
    if tempering_of(posterior) != 1:
        warn(f"WAIC is not valid for a tempered posterior. {_REMEDY}")
    elif is_weighted(posterior):
        warn(f"WAIC scores every row with weight 1, but this fit had other weights. {_REMEDY}")
    elif not largest.any():
        warn(
            f"For a point estimate WAIC is only the training log loss, which is too low. {_REMEDY}"
        )
    elif np.any(largest > _MOST_VARIANCE):
        warn(
            "WAIC is unreliable{where}: the log likelihood of a row has a posterior variance "
            f"above {_MOST_VARIANCE}. {_REMEDY}",
            where=among(largest > _MOST_VARIANCE),
        )
    return estimate
