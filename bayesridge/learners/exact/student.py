"""The Student-t predictive of an unknown noise level."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import digamma, stdtr, stdtrit

from bayesridge._base.arrays import Array, trailing
from bayesridge._linalg.smoothing import LOG_2PI
from bayesridge.posterior.likelihoods.student import student_log_density
from bayesridge.posterior.mixture import Mixture
from bayesridge.posterior.predictive import Predictive

# A trapezoid rule in the log precision, stretched on the left to follow its slow tail there.
_GRID = np.arange(-11.0, 8.1, 0.4)
_NODES, _STRETCH = _GRID - np.exp(-_GRID - 4), 1 + np.exp(-_GRID - 4)


def inverse_gamma_mean(shape: Array, scale: Array) -> Array:
    """Return the mean of InvGamma(shape, scale), which is infinite for a shape of 1 or less."""
    return np.where(shape > 1, scale / np.where(shape > 1, shape - 1, 1.0), np.inf)


def scaled(unit: Array, factor: Array) -> Array:
    """Return ``unit * factor``, where an exact 0 stays 0 even if the factor is infinite."""
    return np.asarray(unit * np.where(unit == 0, 0.0, factor))


@dataclass(frozen=True, eq=False, repr=False)
class StudentPredictive(Predictive):
    """The predictive in which x'w is N(centre, s2 leverage) given s2 ~ InvGamma(shape, scale)."""

    centre: Array
    leverage: Array
    shape: Array
    scale: Array

    n_components = len(_NODES)

    @property
    def mean(self) -> Array:
        return self.centre

    @property
    def score_variance(self) -> Array:
        return scaled(self.leverage, self.noise_variance)

    @property
    def noise_variance(self) -> Array:
        return trailing(inverse_gamma_mean(self.shape, self.scale))

    @property
    def tail_index(self) -> Array:
        return np.where(self.leverage > 0, 2 * trailing(self.shape), np.inf)

    @property
    def mixture(self) -> Mixture:
        shape, scale = trailing(self.shape, 2), trailing(self.scale, 2)
        log_ratio = _NODES * np.minimum(1.0, shape**-0.5)
        weights = np.exp(shape * (log_ratio - np.expm1(log_ratio))) * _STRETCH
        noise = scale / shape * np.exp(-np.maximum(log_ratio, -400.0))
        weights /= weights.sum(axis=-1, keepdims=True)
        return Mixture(self.centre[..., None], self.leverage[..., None] * noise, noise, weights)

    def rows(self, block: slice | Array) -> Self:
        return replace(self, centre=self.centre[..., block], leverage=self.leverage[..., block])

    def _squared_scale(self, noise: bool) -> Array:
        return np.asarray(trailing(self.scale / self.shape) * (self.leverage + noise))

    def _log_prob(self, y: Array) -> Array:
        dof = 2 * trailing(self.shape)
        return student_log_density(y - self.centre, dof, self._squared_scale(noise=True))

    def _cdf(self, y: Array, noise: bool = True) -> Array:
        standard = (y - self.centre) / np.sqrt(self._squared_scale(noise))
        return np.asarray(stdtr(2 * trailing(self.shape), standard))

    def _score_cdf(self, value: Array) -> Array:
        return self._cdf(value, noise=False)

    def _mean_log_prob(self, y: Array) -> Array:
        # For a small shape, most of E log s2 lies beyond any quadrature node.
        shape, scale = trailing(self.shape), trailing(self.scale)
        misfit = np.square(y - self.centre) * shape / scale + self.leverage
        return np.asarray(-(LOG_2PI + np.log(scale) - digamma(shape) + misfit) / 2)

    def _quantile(self, probability: float, noise: bool) -> Array:
        standard = stdtrit(2 * trailing(self.shape), probability)
        return np.asarray(self.centre + standard * np.sqrt(self._squared_scale(noise)))
