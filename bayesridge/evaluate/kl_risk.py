"""KL risk: how far the predictive distribution is from the true one."""

from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, per_replicate
from bayesridge.draws.predictive import ModelPredictive
from bayesridge.errors import InputError
from bayesridge.evaluate.estimate import Estimate, average_over_rows, predictive_of
from bayesridge.evaluate.quadrature import expected_log_density
from bayesridge.evaluate.reach import within_reach
from bayesridge.posterior.coefficients import given_features
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.moments import NoMeanError
from bayesridge.posterior.predictive import GaussianPredictive, Predictive
from bayesridge.posterior.protocols import Posterior, unwrapped
from bayesridge.truth.base import KnownTruth, Law, checked_inputs
from bayesridge.truth.gaussian_kl import gaussian_kl
from bayesridge.truth.regression import Truth

_REMEDIES = {
    True: "Pass moment_matched=True to score the Gaussian with the same mean and variance.",
    False: "Score posterior.gaussian(), which has the same mean and covariance.",
}


@dataclass(frozen=True, eq=False, repr=False)
class KLRisk(Estimate):
    """An `Estimate` of KL risk, which is ``discounted_error + uncertainty_penalty``.

    Attributes
    ----------
    discounted_error : float or (...)
        The mean of error^2 / (2 p), for predictive variance p.
    uncertainty_penalty : float or (...)
        The rest: for Gaussians, the mean of (t2 / p + log(p / t2) - 1) / 2.
    optimal_variance : (..., m)
        t2 + error^2: the Gaussian predictive variance that would minimise each row's risk.
    reliable : bool or (...)
        False where the truth lies beyond the draws, so that ``value`` is NaN.
    """

    discounted_error: PerReplicate
    uncertainty_penalty: PerReplicate
    optimal_variance: Array
    reliable: PerReplicate


def kl_risk(
    posterior: Posterior, truth: KnownTruth, X: ArrayLike, *, moment_matched: bool = False
) -> KLRisk:
    """Return the mean over rows of KL(true density of y || predictive density), in nats.

    Gaussians have a closed form; other predictives are integrated or summed under the truth, whose
    y must be of the same kind: real numbers, two classes or counts. Draws bias the
    risk up by about v / (2 noise variance ESS) for score variance v. If the truth lies beyond
    them, the risk is NaN, and a warning says how to get one. A Student-t predictive is
    integrated to about 1e-9 until the true sd is ten times its scale, and to 1% at 1000 times.

    Parameters
    ----------
    posterior : Posterior
        Any fit whose predictive has a noise level.
    truth : Truth
        The process that generates y.
    X : (..., m, d)
        The rows, with the columns of the fit. An intercept needs no column.
    moment_matched : bool
        Whether to score the Gaussian with the predictive's mean and variance instead. For draws
        from a nearly Gaussian posterior this stays accurate wherever the truth lies. It needs
        Gaussian noise; with another likelihood, score ``posterior.gaussian()``.

    Returns
    -------
    KLRisk
        The risk, its Monte Carlo error and its two parts.

    Notes
    -----
    The truth counts as beyond the draws once the likely excess is over both the risk's ``se`` and
    1% of it. For a log loss in `bayes_error` the second limit is 0.01 nats.

    Examples
    --------
    >>> import bayesridge as br
    >>> plug_in = br.Ridge(penalty=1.0, noise_sd=1.0).fit([[1], [2]], [1, 3])
    >>> kl_risk(plug_in, br.Truth(coef=[1.0], noise_sd=1.0), [[6.0]])
    KLRisk(0.5 over 1 rows)
    """
    predictive, law = _beside(posterior, truth, X, moment_matched)
    (centre, noise), (mean, variance) = law.moments(), _moments(predictive)
    squared_error = np.square(mean - centre)

    def gaussian(block: slice, part: Predictive) -> tuple[Array, Array | None]:
        t2, error2, p = noise[..., block], squared_error[..., block], variance[..., block]
        with np.errstate(divide="ignore"):
            value = gaussian_kl(cast("Truth", truth), t2, error2, p)
        if not part.sampled:
            return value, None
        deviation = part.mixture.mean - part.mean[..., None]
        by_mean = ((part.mean - centre[..., block]) / p)[..., None] * deviation
        by_variance = ((1 - (t2 + error2) / p) / (2 * p))[..., None]
        return value, by_mean + by_variance * (deviation**2 + part.mixture.noise_variance)

    is_one_gaussian = predictive.likelihood == GAUSSIAN and predictive.n_components == 1
    if (moment_matched or is_one_gaussian) and isinstance(truth, Truth):
        risk = average_over_rows(predictive, squared_error.shape[:-1], gaussian)
    elif moment_matched:
        matched = GaussianPredictive(mean, predictive.score_variance, predictive.noise_variance)
        risk = _integrated(matched, law)
    else:
        risk = _integrated(predictive, law)
    # A classifier can be so sure that its variance rounds to 0.
    discounted = per_replicate((squared_error / (2 * variance + 1e-300)).mean(axis=-1))
    return KLRisk(
        value=risk.value,
        se=risk.se,
        per_row=risk.per_row,
        discounted_error=discounted,
        uncertainty_penalty=risk.value - discounted,
        optimal_variance=noise + squared_error,
        reliable=per_replicate(~np.isnan(risk.value)),
    )


def risk_alone(posterior: Posterior, truth: KnownTruth, X: ArrayLike) -> Estimate:
    """Return `kl_risk` without its two parts, for which any model's draws must simulate."""
    predictive, law = _beside(posterior, truth, X, moment_matched=False)
    if isinstance(predictive, ModelPredictive):
        return _integrated(predictive, law)
    return kl_risk(posterior, truth, X)


def _beside(
    posterior: Posterior, truth: KnownTruth, X: ArrayLike, moment_matched: bool
) -> tuple[Predictive, Law]:
    """Return the predicted and the true distribution of y, once they are seen to be comparable."""
    posterior = unwrapped(posterior)
    rows = checked_inputs(truth, X, posterior=given_features(posterior))
    predictive = predictive_of(posterior, X)
    _check_suits(predictive, truth, moment_matched)
    law = truth._law(rows)
    checks.replicate_shape(posterior=predictive._shape[:-1], truth=law.shape[:-1])
    return predictive, law


def _integrated(predictive: Predictive, true_law: Law) -> Estimate:
    doubts = np.zeros(np.broadcast_shapes(predictive._shape, true_law.shape))

    def term(block: slice, part: Predictive) -> tuple[Array, Array | None]:
        law = true_law.rows(block)
        log_density, shares, doubts[..., block] = expected_log_density(part, law)
        return -law.entropy() - log_density, shares

    risk = average_over_rows(predictive, doubts.shape[:-1], term)
    lost = "There is no KL risk{where}: the truth lies beyond the draws, so it would be too high. "
    if isinstance(predictive, ModelPredictive):
        lost += "Take more draws, as by NUTS(build, draws=10_000)."
    else:
        lost += _REMEDIES[predictive.likelihood == GAUSSIAN]
    return within_reach(risk, doubts, 0.01 * np.abs(risk.value), lost)


def _moments(predictive: Predictive) -> tuple[Array, Array]:
    """Return the mean and the variance of a new observation, or NaN if it has none."""
    try:
        return predictive.mean, predictive.variance
    except NoMeanError:
        return np.full(predictive._shape, np.nan), np.full(predictive._shape, np.nan)


def _check_suits(predictive: Predictive, truth: KnownTruth, moment_matched: bool) -> None:
    own = predictive.likelihood
    own.check_known()
    if own.support != truth.likelihood.support:
        raise InputError(
            f"The truth makes {truth.likelihood.support}, but the posterior predicts "
            f"{own.support}, so there is no KL divergence between them. Give the model the "
            "truth's likelihood, as in GLM(prior, likelihood) or from_draws(likelihood=)."
        )
    if moment_matched and own != GAUSSIAN:
        if isinstance(predictive, ModelPredictive):
            raise InputError("moment_matched is for a linear model. Leave it out.")
        raise InputError(f"moment_matched is for Gaussian noise, not {own}. {_REMEDIES[False]}")
