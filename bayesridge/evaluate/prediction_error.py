"""The error of a random draw from the posterior, and the error of its average."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.data import targets
from bayesridge.errors import InputError
from bayesridge.evaluate.estimate import Estimate, average_over_rows, predictive_of
from bayesridge.evaluate.reach import doubt_in, within_reach
from bayesridge.losses.base import Loss, check_loss, targets_for
from bayesridge.losses.classification import Logistic
from bayesridge.losses.regression import Log, Squared
from bayesridge.posterior.predictive import Predictive
from bayesridge.posterior.protocols import Posterior

_SQUARED = Squared()
_NEGLIGIBLE_NATS = 0.01
_BEYOND = (
    "There is no log loss{where}: some targets lie beyond the draws, so it would be too high. "
    "Take more draws, or of a linear model score posterior.gaussian(), which has their moments."
)


def gibbs_error(
    posterior: Posterior, X: ArrayLike, y: ArrayLike, *, loss: Loss = _SQUARED
) -> Estimate:
    """Return the mean loss of a random draw from the posterior, in the loss's own units.

    This is the mean over the rows of E loss(y, x'w), for w drawn from the posterior.

    Parameters
    ----------
    posterior : Posterior
        Any fit whose ``predict`` returns a `Predictive`.
    X : (..., m, d)
        The rows, with the columns of the fit. An intercept needs no column.
    y : (..., m)
        The target of each row.
    loss : Loss
        One of `bayesridge.losses`. By default it is the squared error.

    Returns
    -------
    Estimate
        The mean, its Monte Carlo error and the value at each row.

    Notes
    -----
    Under a Student-t posterior with 1 to 1.05 degrees of freedom, absolute and logistic errors lose
    accuracy.

    Examples
    --------
    >>> import bayesridge as br
    >>> posterior = br.KnownNoiseModel(br.Prior(sd=1.0), noise_sd=1.0).fit([[1], [2]], [1, 3])
    >>> gibbs_error(posterior, [[1]], [1]), bayes_error(posterior, [[1]], [1])
    (Estimate(0.1944 over 1 rows), Estimate(0.02778 over 1 rows))
    """
    return mean_loss(check_loss(loss).gibbs, loss, *_prepare(posterior, X, y))


def bayes_error(
    posterior: Posterior, X: ArrayLike, y: ArrayLike, *, loss: Loss = _SQUARED
) -> Estimate:
    """Return the mean loss of the averaged prediction, in the loss's own units.

    That prediction is the posterior mean for squared, absolute and clipped loss, the predictive
    density for log loss, the mean probability for logistic loss and the majority vote for 0-1 loss.
    Its error is at most the Gibbs error if ``loss.convex``, and can exceed it otherwise. A log or
    logistic loss is NaN, with a warning, if the targets lie beyond a posterior's draws.

    Parameters
    ----------
    posterior : Posterior
        Any fit whose ``predict`` returns a `Predictive`.
    X : (..., m, d)
        The rows, with the columns of the fit. An intercept needs no column.
    y : (..., m)
        The target of each row.
    loss : Loss
        One of `bayesridge.losses`. By default it is the squared error.

    Returns
    -------
    Estimate
        The mean, its Monte Carlo error and the value at each row.
    """
    predictive, y = _prepare(posterior, X, y)
    if isinstance(loss, Log | Logistic) and predictive.sampled:
        return _log_score(loss, predictive, y)
    return mean_loss(check_loss(loss).averaged, loss, predictive, y)


def _log_score(loss: Loss, draws: Predictive, y: Array) -> Estimate:
    """Return a loss that is minus the log of a mean over the draws, if they reach the targets."""
    doubts = []

    def term(y: Array, part: Predictive) -> tuple[Array, Array | None]:
        values, shares = loss.averaged(y, part)
        assert shares is not None
        doubts.append(doubt_in(part, values, shares, lambda other: loss.averaged(y, other)[0]))
        return values, shares

    estimate = mean_loss(term, loss, draws, y)
    return within_reach(estimate, np.concatenate(doubts, axis=-1), _NEGLIGIBLE_NATS, _BEYOND)


def _prepare(posterior: Posterior, X: ArrayLike, y: ArrayLike) -> tuple[Predictive, Array]:
    return predictive_of(posterior, X), targets(y, X)


def mean_loss(term: Callable[..., Any], loss: Loss, predictive: Predictive, y: Array) -> Estimate:
    """Average ``term``, which is a method of ``loss``, over targets that are already numbers."""
    checks.replicate_shape(posterior=predictive._shape[:-1], y=y.shape[:-1])
    y = targets_for(loss, predictive.likelihood, y)
    found = average_over_rows(predictive, y.shape[:-1], lambda rows, part: term(y[..., rows], part))
    top = loss.upper_bound
    if top < np.inf and np.any(np.abs(found.per_row - top / 2) > top / 2 * (1 + 1e-9)):
        raise InputError(f"{loss} gave values outside [0, {top:g}]. Clip it to its upper_bound.")
    return found
