"""Noise with heavy tails."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, digamma, gammaln, ndtri, stdtr, stdtrit

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._linalg.smoothing import expectation, normal_log_density
from bayesridge.posterior.likelihoods.base import Fittable, MixtureLike, require_noise


def student_log_density(residual: Array, dof: Array | float, squared_scale: Array | float) -> Array:
    spread = dof * squared_scale
    kernel = (dof + 1) / 2 * np.log1p(np.square(residual) / spread)
    return np.asarray(-betaln(dof / 2, 0.5) - 0.5 * np.log(spread) - kernel)


def scale_for_sd(dof: float) -> float:
    """Return the scale at which a Student-t variable has sd 1. It needs more than 2 ``dof``."""
    return float(np.sqrt((dof - 2) / dof))


@dataclass(frozen=True)
class StudentT(Fittable):
    """The likelihood y = x'w + scale t, for a standard Student-t variable t. It resists outliers.

    Parameters
    ----------
    dof : float
        The degrees of freedom. Above 2, the noise has the sd scale sqrt(dof / (dof - 2)).
    scale : float, optional
        PyMC's and Stan's ``sigma``. Leave it out only for draws that sampled it, and give those
        to `from_draws` as ``noise_sd``.
    """

    dof: float
    scale: float | None = None

    concave = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "dof", checks.positive("dof", self.dof))
        if self.scale is not None:
            object.__setattr__(self, "scale", checks.positive("scale", self.scale))

    @property
    def takes_noise(self) -> bool:
        return self.scale is None

    def _scale(self, noise_sd: Array | None = None) -> Array:
        return require_noise(noise_sd) if self.scale is None else np.array([self.scale])

    def _scale_in(self, mixture: MixtureLike) -> Array:
        noise = mixture.noise_variance
        return self._scale(None if noise is None else np.sqrt(noise))

    def noise_variance(self, mixture: MixtureLike) -> Array:
        ratio = scale_for_sd(self.dof) ** -2 if self.dof > 2 else np.inf
        return np.asarray(ratio * self._scale_in(mixture) ** 2)

    def draw(self, rng: np.random.Generator, predictor: Array, noise_sd: Array | None) -> Array:
        return np.asarray(
            predictor + self._scale(noise_sd) * rng.standard_t(self.dof, predictor.shape)
        )

    def outcomes(
        self, predictor: Array, noise_sd: Array, order: int
    ) -> Iterator[tuple[Array, Array]]:
        # Double-exponential nodes reach far into a slow tail.
        reach = np.arcsinh(min(4 + 25 / (self.dof - 2), 100))
        grid = np.linspace(-reach, reach, 4 * order + 1)
        nodes = np.sinh(np.sinh(grid))
        density = np.exp(student_log_density(nodes, self.dof, 1.0))
        weights = density * np.cosh(np.sinh(grid)) * np.cosh(grid)
        values = (predictor + self._scale(noise_sd) * node for node in nodes)
        return zip(values, weights / weights.sum(), strict=True)

    def entropy(self, predictor: Array, noise_sd: Array) -> Array:
        half = self.dof / 2
        shape = (half + 0.5) * (digamma(half + 0.5) - digamma(half)) + betaln(half, 0.5)
        return np.asarray(shape + np.log(self.dof**0.5 * self._scale(noise_sd)))

    def log_at(self, predictor: Array, y: Array) -> Array:
        return self._log(predictor, y, self._scale())

    def _log(self, predictor: Array, y: Array, scale: Array) -> Array:
        return student_log_density(y - predictor, self.dof, scale**2)

    def slope(self, predictor: Array, y: Array) -> Array:
        residual, spread = y - predictor, self.dof * self._scale() ** 2
        return np.asarray((self.dof + 1) * residual / (spread + residual**2))

    def curvature(self, predictor: Array, y: Array) -> Array:
        square, spread = np.square(y - predictor), self.dof * self._scale() ** 2
        return np.asarray(
            (self.dof + 1) / (spread + square) * (spread - square) / (spread + square)
        )

    def likely_predictor(self, y: Array) -> Array:
        return y

    def log_density(self, y: Array, mixture: MixtureLike) -> Array:
        scale, residual = self._scale_in(mixture), y - mixture.mean
        if not mixture.variance.any():
            return self._log(mixture.mean, y, scale)
        # The noise is Gaussian given a gamma precision: a trapezoid rule in that precision's log.
        half = self.dof / 2
        outlier = np.log1p(np.max(np.square(residual / scale)) / self.dof)
        low, high = (
            -outlier - 30 / half - min(1, 8 / half**0.5),
            np.log1p(30 / half + 8 / half**0.5),
        )
        step, total = 0.5 / np.sqrt(half + 1.5), np.array(-np.inf)
        for t in step * np.arange(np.floor(low / step), high / step):
            term = normal_log_density(residual, mixture.variance + scale**2 * np.exp(min(-t, 600)))
            total = np.logaddexp(total, term + half * (t - np.expm1(t)))
        return np.asarray(total + np.log(step) + half * (np.log(half) - 1) - gammaln(half))

    def _mean_of(
        self, function: Callable[..., Array], y: Array, mixture: MixtureLike, *more: Array
    ) -> Array:
        """Return the mean of function(x'w, y, scale, *more)."""
        scale, predictor = self._scale_in(mixture), (mixture.mean, mixture.variance)
        width = scale * min(1, self.dof**0.5)
        return expectation(function, *predictor, y, scale, *more, centre=y, width=width)

    def mean_log_density(self, y: Array, mixture: MixtureLike) -> Array:
        return self._mean_of(self._log, y, mixture)

    def log_density_variance(self, y: Array, mixture: MixtureLike) -> Array:
        def square(predictor: Array, y: Array, scale: Array, mean: Array) -> Array:
            return np.asarray(np.square(self._log(predictor, y, scale) - mean))

        return self._mean_of(square, y, mixture, self.mean_log_density(y, mixture))

    def cdf(self, y: Array, mixture: MixtureLike) -> Array:
        return self._mean_of(lambda s, y, scale: stdtr(self.dof, (y - s) / scale), y, mixture)

    def quantile(self, probability: float, mixture: MixtureLike) -> Array:
        # A sum can pass the sum of two quantiles only if one of its terms passes its own.
        sd, scale = np.sqrt(mixture.variance), self._scale_in(mixture)
        low, high = (
            mixture.mean + sd * ndtri(share) + scale * stdtrit(self.dof, share)
            for share in (probability / 2, (1 + probability) / 2)
        )
        return self._invert_cdf(probability, mixture, low, high)
