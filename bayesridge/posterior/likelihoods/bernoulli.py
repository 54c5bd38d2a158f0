"""Two classes, whose log-odds are the linear predictor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, log_ndtr, logit, ndtr

from bayesridge._base.arrays import Array
from bayesridge._linalg.smoothing import expectation, normal_density, under_gaussian
from bayesridge.errors import InputError
from bayesridge.posterior.likelihoods.base import MixtureLike
from bayesridge.posterior.likelihoods.discrete import Discrete


@dataclass(frozen=True)
class Bernoulli(Discrete):
    """The likelihood of logistic regression: P(y = 1) = 1 / (1 + exp(-x'w)).

    Labels may be 0 and 1, or -1 and +1. Whatever is predicted or simulated is about 0 and 1, so a
    predictive's mean is the probability of 1, and squared loss is the Brier score.
    """

    support = "two classes"

    def coded(self, y: Array) -> Array:
        others = np.unique(y[y != 1])
        if others.tolist() not in ([], [0], [-1]):
            raise InputError(
                "A Bernoulli likelihood needs the labels 0 and 1, or -1 and +1, but y has "
                f"{np.unique(y)[:4].tolist()}. Recode them: 1 * (y == positive_label)."
            )
        return np.asarray(1.0 * (y == 1))

    def signed(self, y: Array) -> Array:
        return _sign(self.coded(y))

    def response(self, predictor: Array) -> Array:
        return np.asarray(expit(predictor))

    def link(self, response: Array) -> Array:
        return np.asarray(logit(np.clip(response, 0, 1)))

    def mean(self, mixture: MixtureLike) -> Array:
        return np.exp(self.log_density(np.ones(1), mixture))

    def response_variance(self, mixture: MixtureLike) -> Array:
        return _mean_of(lambda s, mean: np.square(expit(s) - mean), mixture, self.mean(mixture))

    def noise_variance(self, mixture: MixtureLike) -> Array:
        return _mean_of(lambda predictor: expit(predictor) * expit(-predictor), mixture)

    def draw(self, rng: np.random.Generator, predictor: Array, noise_sd: Array | None) -> Array:
        return np.asarray(1.0 * (rng.random(predictor.shape) < expit(predictor)))

    def _likely_values(self, predictor: Array) -> Array:
        return np.stack([np.zeros(predictor.shape), np.ones(predictor.shape)])

    def log_at(self, predictor: Array, y: Array) -> Array:
        # SciPy's log_expit is several times slower.
        margin = _sign(y) * predictor
        return np.asarray(np.minimum(margin, 0) - np.log1p(np.exp(-np.abs(margin))))

    def slope(self, predictor: Array, y: Array) -> Array:
        return np.asarray(_sign(y) * expit(-_sign(y) * predictor))

    def curvature(self, predictor: Array, y: Array) -> Array:
        return np.asarray(expit(predictor) * expit(-predictor))

    def likely_predictor(self, y: Array) -> Array:
        return _sign(y)

    def pins_level(self, y: Array) -> Array:
        return np.asarray(np.ptp(y, axis=-1) > 0)

    def log_density(self, y: Array, mixture: MixtureLike) -> Array:
        margin = _sign(y) * mixture.mean
        return under_gaussian(margin, mixture.variance, log_expit, _log_mean_probability)

    def mean_log_density(self, y: Array, mixture: MixtureLike) -> Array:
        margin = _sign(y) * mixture.mean
        return -under_gaussian(margin, mixture.variance, _logistic_loss, _mean_logistic_loss)

    def log_density_variance(self, y: Array, mixture: MixtureLike) -> Array:
        mean = self.mean_log_density(y, mixture)
        return _mean_of(lambda s, y, mean: np.square(self.log_at(s, y) - mean), mixture, y, mean)

    def cdf(self, y: Array, mixture: MixtureLike) -> Array:
        return np.where(y >= 1, 1.0, (y >= 0) * np.exp(self.log_density(np.zeros(1), mixture)))


def _sign(y: Array) -> Array:
    return np.where(y > 0, 1.0, -1.0)


def _mean_of(function: Callable[..., Array], mixture: MixtureLike, *arguments: Array) -> Array:
    return expectation(function, mixture.mean, mixture.variance, *arguments, centre=0.0, width=2.0)


def _logistic_loss(margin: Array) -> Array:
    return np.asarray(-log_expit(margin))


def _mean_logistic_loss(mean: Array, sd: Array) -> Array:
    def mean_hinge(margin: Array, sd: Array) -> Array:
        return np.asarray(sd * normal_density(margin / sd) - margin * ndtr(-margin / sd))

    return _convolve(mean, sd, _logistic_loss, mean_hinge)


def _log_mean_probability(mean: Array, sd: Array) -> Array:
    # sigmoid(m) = exp(m) sigmoid(-m) turns a tiny probability into a factor times a larger one.
    tilted = mean + sd**2 / 2 < 0
    centre = np.where(tilted, -mean - sd**2, mean)
    # A wide Gaussian can still leave it too small for a float, so take out its leading factor.
    leading = np.where(sd < 1, 0.0, log_ndtr(centre / sd))
    wide = leading[sd >= 1]
    relative = _convolve(centre, sd, expit, lambda margin, sd: np.exp(log_ndtr(margin / sd) - wide))
    return np.asarray(np.log(relative) + leading + tilted * (mean + sd**2 / 2))


def _convolve(
    mean: Array, sd: Array, soft: Callable[[Array], Array], hard: Callable[[Array, Array], Array]
) -> Array:
    """Return E soft(N(mean, sd^2)), for a sharp function blurred by logistic noise, ``soft``.

    Quadrature runs over the narrower of the two noises. ``hard`` is the sharp function's
    expectation under the Gaussian.
    """
    value, narrow = np.empty(mean.shape), sd < 1
    centre, spread = mean[narrow], sd[narrow]
    nodes, weights = np.polynomial.hermite_e.hermegauss(32)
    weights = weights / weights.sum()
    value[narrow] = sum(w * soft(centre + spread * z) for z, w in zip(nodes, weights, strict=True))
    centre, spread = mean[~narrow], sd[~narrow]
    shifts = 0.7 * np.arange(-55, 56)
    value[~narrow] = sum(0.7 * expit(e) * expit(-e) * hard(centre + e, spread) for e in shifts)
    return value
