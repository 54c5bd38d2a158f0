"""How a posterior's means and sds respond when its prior is raised to a power."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayesridge._base.arrays import Array, trailing
from bayesridge.draws import mixing
from bayesridge.draws.linear import LinearDraws
from bayesridge.draws.weights import LOG_WEIGHT
from bayesridge.errors import InputError
from bayesridge.evaluate.conflict import covered_by
from bayesridge.learners.exact import prior_scale
from bayesridge.learners.exact.conjugate import ConjugatePosterior
from bayesridge.learners.exact.prior_scale import ScalePath
from bayesridge.posterior.coefficients import GaussianPosterior

#: The power of the finite change. For a Gaussian prior it halves the precision.
WEAKER = 0.5
_WIDE = np.geomspace(0.01, 100, 81)
# Reweighting, and a Gaussian approximation, hold only near the prior that was used.
_NEAR = np.geomspace(2**-0.5, 2**0.5, 21)
# With this many, an sd is good to about 4%.
_FEWEST_EFFECTIVE = 400
_STEP = 1e-3


class Response(NamedTuple):
    """The fields of a `Sensitivity` that are about the prior's power."""

    shift: Array
    se: Array
    prior_share: Array
    mean_if_weaker: Array
    sd_if_weaker: Array
    path: Callable[[], ScalePath]


def of_conjugate(fit: ConjugatePosterior) -> Response:
    def sd_at(power: float) -> Array:
        return prior_scale.refitted(fit, power).sd

    weaker = prior_scale.refitted(fit, WEAKER)
    return Response(
        shift=prior_scale.mean_slope(fit) / fit.sd,
        se=np.zeros(fit.mean.shape),
        prior_share=_share(sd_at),
        mean_if_weaker=weaker.mean,
        sd_if_weaker=weaker.sd,
        path=partial(_exact_path, fit),
    )


def _share(sd_at: Callable[[float], Array]) -> Array:
    """Return the derivative of the log of the posterior's precision by the log of the power."""
    return np.asarray(np.log(sd_at(np.exp(-_STEP)) / sd_at(np.exp(_STEP))) / _STEP)


def _exact_path(fit: ConjugatePosterior) -> ScalePath:
    if prior_scale.is_flat(fit):
        raise InputError("A flat prior has no scale to vary. Give the model a positive penalty.")
    return prior_scale.scale_path(fit, _WIDE)


def of_gaussian(posterior: GaussianPosterior, prior: object) -> Response:
    (mean, root), part = covered_by(posterior, prior)
    offset = root.whiten((posterior.mean[..., part] - mean)[..., None, :])[..., 0, :]
    cross = root.whiten(posterior.cov[..., part])

    def gain(power: float) -> Array:
        return np.eye(offset.shape[-1]) + (power - 1) * root.whiten(cross[..., part, :].mT)

    def moved(power: float) -> Array:
        """Return the change of the mean, for each unit of power beyond 1."""
        return np.asarray(-(cross @ np.linalg.solve(gain(power), trailing(offset)))[..., 0])

    def mean_at(power: float) -> Array:
        return np.asarray(posterior.mean + (power - 1) * moved(power))

    def sd_at(power: float) -> Array:
        lost = np.sum(cross * np.linalg.solve(gain(power), cross.mT).mT, axis=-1)
        with np.errstate(invalid="ignore"):
            return np.asarray(np.sqrt(posterior.sd**2 - (power - 1) * lost))

    return Response(
        shift=moved(1.0) / posterior.sd,
        se=np.zeros(posterior.mean.shape),
        prior_share=_share(sd_at),
        mean_if_weaker=mean_at(WEAKER),
        sd_if_weaker=sd_at(WEAKER),
        path=lambda: ScalePath(_NEAR, np.stack([mean_at(power) for power in _NEAR**-2])),
    )


def of_draws(draws: LinearDraws, log_prior: Array) -> Response:
    shape, log_prior = draws.coef.shape[:2], log_prior.ravel()
    log_weight = np.ravel(draws.sample_stats.get(LOG_WEIGHT, np.zeros(shape)))
    weights, coef = softmax(log_weight), draws.coef.reshape(log_prior.size, -1)
    white = (coef - draws.mean) / draws.sd
    products = white * trailing(log_prior - weights @ log_prior)
    shift = weights @ products
    # The linearisation of a covariance over an sd, both of them weighted means.
    series = weights.size * trailing(weights) * (products - shift * (1 + white**2) / 2)

    efficiency = draws._efficiency

    def weights_at(power: float) -> Array:
        """Return the draws' weights under this power, or NaN if too few of them count."""
        shares = softmax(log_weight + (power - 1) * log_prior)
        return np.where(efficiency / np.square(shares).sum() > _FEWEST_EFFECTIVE, shares, np.nan)

    weaker = weights_at(WEAKER)
    mean_if_weaker = weaker @ coef
    return Response(
        shift=shift,
        se=mixing.mean_error(series.T.reshape(-1, *shape)),
        prior_share=-weights @ (products * white),
        mean_if_weaker=mean_if_weaker,
        sd_if_weaker=np.sqrt(weaker @ np.square(coef - mean_if_weaker)),
        path=lambda: ScalePath(_NEAR, np.stack([weights_at(power) @ coef for power in _NEAR**-2])),
    )
