"""KL risk: how far the predictive distribution is from the true one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, per_replicate
from bayesridge.errors import InputError
from bayesridge.evaluate.estimate import Estimate, average_over_rows, predictive_of
from bayesridge.evaluate.quadrature import expected_log_density
from bayesridge.evaluate.reach import within_reach
from bayesridge.posterior.coefficients import given_features
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.predictive import Predictive
from bayesridge.posterior.protocols import Posterior, unwrapped
from bayesridge.truth.gaussian_kl import gaussian_kl, true_variance
from bayesridge.truth.regression import Truth, check_truth, inputs_for, law_of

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
    posterior: Posterior, truth: Truth, X: ArrayLike, *, moment_matched: bool = False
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

    Examples
    --------
    >>> import bayesridge as br
    >>> plug_in = br.Ridge(penalty=1.0, noise_sd=1.0).fit([[1], [2]], [1, 3])
    >>> kl_risk(plug_in, br.Truth(coef=[1.0], noise_sd=1.0), [[6.0]])
    KLRisk(0.5 over 1 rows)
    """
    check_truth(truth)
    posterior = unwrapped(posterior)
    predictive = predictive_of(posterior, X)
    plain = _is_gaussian(predictive, truth, moment_matched)
    rows = inputs_for(truth, X, posterior=given_features(posterior))
    true_law, noise = law_of(truth, rows), true_variance(truth, rows)
    centre = truth.likelihood.response(true_law.predictor)
    checks.replicate_shape(posterior=predictive.mean.shape[:-1], truth=centre.shape[:-1])
    squared_error, variance = np.square(predictive.mean - centre), predictive.variance
    batch, doubts = squared_error.shape[:-1], np.zeros(squared_error.shape)

    def gaussian(block: slice, part: Predictive) -> tuple[Array, Array | None]:
        t2, error2, p = noise[..., block], squared_error[..., block], variance[..., block]
        with np.errstate(divide="ignore"):
            value = gaussian_kl(truth, t2, error2, p)
        if not part.sampled:
            return value, None
        deviation = part.mixture.mean - part.mean[..., None]
        by_mean = ((part.mean - centre[..., block]) / p)[..., None] * deviation
        by_variance = ((1 - (t2 + error2) / p) / (2 * p))[..., None]
        return value, by_mean + by_variance * (deviation**2 + part.mixture.noise_variance)

    def integrated(block: slice, part: Predictive) -> tuple[Array, Array | None]:
        law = true_law.rows(block)
        log_density, shares, doubts[..., block] = expected_log_density(part, truth.likelihood, law)
        return -truth.likelihood.entropy(*law) - log_density, shares

    closed_form = plain and (moment_matched or predictive.n_components == 1)
    risk = average_over_rows(predictive, batch, gaussian if closed_form else integrated)
    lost = "There is no KL risk{where}: the truth lies beyond the draws, so it would be too high. "
    risk = within_reach(risk, doubts, 0.01 * np.abs(risk.value), lost + _REMEDIES[plain])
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


def _is_gaussian(predictive: Predictive, truth: Truth, moment_matched: bool) -> bool:
    """Return whether the predictive has Gaussian noise, once it is seen to suit the truth."""
    own = predictive.likelihood
    own.check_known()
    if own.support != truth.likelihood.support:
        raise InputError(
            f"The truth makes {truth.likelihood.support}, but the posterior predicts "
            f"{own.support}, so there is no KL divergence between them. Give the model the "
            "truth's likelihood, as in GLM(prior, likelihood) or from_draws(likelihood=)."
        )
    if moment_matched and own != GAUSSIAN:
        raise InputError(f"moment_matched is for Gaussian noise, not {own}. {_REMEDIES[False]}")
    return own == GAUSSIAN
