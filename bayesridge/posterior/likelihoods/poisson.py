"""Counts, whose log rate is the linear predictor."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, pdtr, wrightomega

from bayesridge._base.arrays import Array
from bayesridge._linalg.smoothing import expectation
from bayesridge.errors import InputError
from bayesridge.posterior.likelihoods.base import MixtureLike
from bayesridge.posterior.likelihoods.discrete import Discrete

# Beyond this x'w the terms of the log probability cancel to worse than 0.01.
_LARGEST_LOG_RATE = 28.0


@dataclass(frozen=True)
class Poisson(Discrete):
    """The likelihood of counts y ~ Poisson(exp(x'w)). A predictive's mean is the mean count."""

    support = "counts"

    def coded(self, y: Array) -> Array:
        others = y[(y < 0) | (y % 1 != 0)]
        if others.size:
            raise InputError(
                f"A Poisson likelihood needs the counts 0, 1, 2, ..., but y has {others[0]:g}. "
                "Pass the counts themselves, not rates or their logarithms."
            )
        return y

    def response(self, predictor: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(predictor))

    def link(self, response: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(np.maximum(response, 0)))

    def mean(self, mixture: MixtureLike) -> Array:
        return self.response(mixture.mean + mixture.variance / 2)

    noise_variance = mean

    def response_variance(self, mixture: MixtureLike) -> Array:
        square = self.response(2 * (mixture.mean + mixture.variance))
        return np.asarray(-square * np.expm1(-mixture.variance))

    def draw(self, rng: np.random.Generator, predictor: Array, noise_sd: Array | None) -> Array:
        return np.asarray(rng.poisson(_rate(predictor)), dtype=float)

    def _likely_values(self, predictor: Array) -> Array:
        rate = _rate(predictor)
        sd = np.sqrt(rate)
        # The terms of a sum change over a distance of about one sd, so most can be stepped over.
        first, step = np.floor(np.maximum(rate - 8 * sd, 0)), np.maximum(np.floor(sd / 2), 1)
        count = np.max((rate + 8 * sd + 12 - first) / step)
        return np.asarray(first + np.multiply.outer(np.arange(count), step))

    def log_at(self, predictor: Array, y: Array) -> Array:
        return np.asarray(y * predictor - self.response(predictor) - gammaln(y + 1))

    def slope(self, predictor: Array, y: Array) -> Array:
        return np.asarray(y - self.response(predictor))

    def curvature(self, predictor: Array, y: Array) -> Array:
        return self.response(predictor)

    def likely_predictor(self, y: Array) -> Array:
        return np.asarray(np.log(y + 0.5))

    def pins_level(self, y: Array) -> Array:
        return np.asarray(y.any(axis=-1))

    def log_density(self, y: Array, mixture: MixtureLike) -> Array:
        mean, variance = mixture.mean, mixture.variance
        if not variance.any():
            return self.log_at(mean, y)
        # An unlikely count puts the integrand's peak far out in the Gaussian's tail. So integrate
        # about that peak, where (peak - mean) / variance = y - exp(peak).
        positive = np.maximum(variance, 1e-300)
        omega = wrightomega(np.log(positive) + mean + positive * y)
        small = mean + positive * y - omega
        peak = np.where(omega > 1, np.log(np.maximum(omega, 1) / positive), small)
        rate = self.response(peak)

        def relative(step: Array, rate: Array) -> Array:
            return np.asarray(np.exp(-rate * (np.expm1(np.minimum(step, 600)) - step)))

        centre, width = np.maximum(-peak, 0), np.maximum(rate, 1) ** -0.5
        rest = expectation(relative, np.zeros(1), variance, rate, centre=centre, width=width)
        return np.asarray(
            self.log_at(peak, y) - np.square(peak - mean) / 2 / positive + np.log(rest)
        )

    def mean_log_density(self, y: Array, mixture: MixtureLike) -> Array:
        return np.asarray(y * mixture.mean - self.mean(mixture) - gammaln(y + 1))

    def log_density_variance(self, y: Array, mixture: MixtureLike) -> Array:
        # By Stein's lemma, Cov(x'w, exp(x'w)) is Var(x'w) times the mean rate.
        linear = y * mixture.variance * (y - 2 * self.mean(mixture))
        return np.asarray(np.maximum(linear + self.response_variance(mixture), 0))

    def cdf(self, y: Array, mixture: MixtureLike) -> Array:
        def chance(predictor: Array, y: Array) -> Array:
            return np.asarray(pdtr(y, self.response(predictor)))

        centre, width = np.log(y + 1), (y + 1) ** -0.5
        return expectation(chance, mixture.mean, mixture.variance, y, centre=centre, width=width)


def _rate(predictor: Array) -> Array:
    if predictor.max() > _LARGEST_LOG_RATE:
        raise InputError(
            f"A Poisson log rate reaches {predictor.max():.3g}, a count of more than 10^12. "
            "Use smaller coefficients or inputs."
        )
    return np.asarray(np.exp(predictor))
