"""Gaussian noise, which is the default, and the stand-in for a trace that contradicts it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

import numpy as np
from scipy.special import ndtr, ndtri, roots_hermitenorm

from bayesridge._base.arrays import Array
from bayesridge._linalg.smoothing import LOG_2PI, normal_log_density
from bayesridge.errors import InputError
from bayesridge.posterior.likelihoods.base import (
    Likelihood,
    MixtureLike,
    check_likelihood,
    require_noise,
)


@dataclass(frozen=True)
class Gaussian(Likelihood):
    """The likelihood y ~ N(x'w, noise variance)."""

    def draw(self, rng: np.random.Generator, predictor: Array, noise_sd: Array | None) -> Array:
        return np.asarray(
            predictor + require_noise(noise_sd) * rng.standard_normal(predictor.shape)
        )

    def outcomes(
        self, predictor: Array, noise_sd: Array, order: int
    ) -> Iterator[tuple[Array, Array]]:
        return ((predictor + noise_sd * node, weight) for node, weight in _hermite(order))

    def entropy(self, predictor: Array, noise_sd: Array) -> Array:
        return np.asarray((1 + LOG_2PI) / 2 + np.log(noise_sd))

    def log_density(self, y: Array, mixture: MixtureLike) -> Array:
        return normal_log_density(y - mixture.mean, _total_variance(mixture))

    def mean_log_density(self, y: Array, mixture: MixtureLike) -> Array:
        noise = require_noise(mixture.noise_variance)
        at_mean = normal_log_density(y - mixture.mean, noise)
        return np.asarray(at_mean - mixture.variance / (2 * noise))

    def log_density_variance(self, y: Array, mixture: MixtureLike) -> Array:
        noise = require_noise(mixture.noise_variance)
        spread = mixture.variance / noise
        return np.asarray(spread * (spread / 2 + np.square(y - mixture.mean) / noise))

    def cdf(self, y: Array, mixture: MixtureLike) -> Array:
        return np.asarray(ndtr((y - mixture.mean) / np.sqrt(_total_variance(mixture))))

    def quantile(self, probability: float, mixture: MixtureLike) -> Array:
        own = mixture.mean + ndtri(probability) * np.sqrt(_total_variance(mixture))
        return self._invert_cdf(probability, mixture, own, own)


@dataclass(frozen=True)
class Unknown(Likelihood):
    """The likelihood of another sampler's trace that is seen not to be Gaussian."""

    def check_known(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise InputError(
            "These draws do not seem to come from y ~ Normal(X @ w, noise sd): their trace has "
            "whole-number observations and no noise variable, or a log_likelihood group of "
            "another form. So only 0-1 and logistic loss can score them. Pass the model's "
            "likelihood= to from_draws, or its noise_sd= if it is Gaussian."
        )

    draw = outcomes = entropy = noise_variance = residual_loss = cdf = quantile = check_known
    log_density = mean_log_density = log_density_variance = check_known


GAUSSIAN, UNKNOWN = Gaussian(), Unknown()


def stated(likelihood: Likelihood | None, noise_sd: object) -> Likelihood:
    """Return the likelihood that an argument ``likelihood=`` stands for."""
    if likelihood is None or isinstance(likelihood, Gaussian | Unknown):
        return likelihood or GAUSSIAN
    return check_likelihood(likelihood, noise_sd)


def _total_variance(mixture: MixtureLike) -> Array:
    return np.asarray(mixture.variance + require_noise(mixture.noise_variance))


@cache
def _hermite(order: int) -> list[tuple[Array, Array]]:
    nodes, weights = roots_hermitenorm(order)
    felt = weights > 1e-18
    return list(zip(nodes[felt], weights[felt] / weights.sum(), strict=True))
