"""Losses for a real-valued target.

For classes and counts, the probability or the rate stands in the place of the linear predictor.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._linalg.smoothing import normal_density
from bayesridge.losses.base import Loss
from bayesridge.posterior.mixture import Mixture
from bayesridge.posterior.predictive import Predictive, log_prob_and_shares, response_variance


class _ResidualLoss(Loss):
    """A function of r = E[y | x'w] - y. Its averaged prediction is the posterior mean."""

    @property
    def _corners(self) -> tuple[float, ...]:
        """The values of r at which the loss is not smooth."""
        return ()

    @abstractmethod
    def _at(self, r: Array) -> Array: ...

    @abstractmethod
    def _slope(self, r: Array) -> Array: ...

    @abstractmethod
    def _smoothed(self, mean: Array, sd: Array) -> Array:
        """Return the mean loss for r ~ N(mean, sd^2)."""

    def expected(self, y: Array, mixture: Mixture) -> Array:
        forms = self._at, self._smoothed, self._corners
        return mixture.likelihood.residual_loss(y[..., None], mixture, *forms)

    def averaged(self, y: Array, predictive: Predictive) -> tuple[Array, Array | None]:
        predictive.likelihood.check_known()
        r = predictive.mean - y
        if not predictive.sampled:
            return self._at(r), None
        means = predictive.likelihood.mean(predictive.mixture)
        return self._at(r), self._slope(r)[..., None] * means


@dataclass(frozen=True)
class Squared(_ResidualLoss):
    """The squared error (y - x'w)^2. The averaged prediction is the posterior mean."""

    convex = True
    moment = 2

    def gibbs(self, y: Array, predictive: Predictive) -> tuple[Array, Array | None]:
        if predictive.sampled:
            return super().gibbs(y, predictive)
        predictive.likelihood.check_known()
        # Just above 2 degrees of freedom most of the variance lies beyond any quadrature node.
        return np.asarray(self._at(predictive.mean - y) + response_variance(predictive)), None

    def _at(self, r: Array) -> Array:
        return np.asarray(np.square(r))

    def _slope(self, r: Array) -> Array:
        return 2 * r

    def _smoothed(self, mean: Array, sd: Array) -> Array:
        return np.asarray(mean**2 + sd**2)


@dataclass(frozen=True)
class Absolute(_ResidualLoss):
    """The absolute error |y - x'w|. The averaged prediction is the posterior mean."""

    convex = True
    moment = 1
    _corners = (0.0,)

    def _at(self, r: Array) -> Array:
        return np.asarray(np.abs(r))

    def _slope(self, r: Array) -> Array:
        return np.asarray(np.sign(r))

    def _smoothed(self, mean: Array, sd: Array) -> Array:
        z = mean / sd
        return np.asarray(mean * (2 * ndtr(z) - 1) + 2 * sd * normal_density(z))


@dataclass(frozen=True)
class ClippedSquared(_ResidualLoss):
    """The loss min((y - x'w)^2, bound), which is bounded, as PAC-Bayes needs, but not convex.

    Parameters
    ----------
    bound : float
        The positive value at which the squared error is cut off, in squared units of y.
    """

    bound: float

    convex = False

    def __post_init__(self) -> None:
        checks.positive("bound", self.bound)

    @property
    def upper_bound(self) -> float:
        """The largest value that the loss can take, which is ``bound``."""
        return float(self.bound)

    @property
    def _corners(self) -> tuple[float, ...]:
        return -(self.bound**0.5), self.bound**0.5

    def _at(self, r: Array) -> Array:
        return np.asarray(np.minimum(np.square(r), self.bound))

    def _slope(self, r: Array) -> Array:
        return np.where(np.square(r) < self.bound, 2 * r, 0.0)

    def _smoothed(self, mean: Array, sd: Array) -> Array:
        edge, mean = np.sqrt(self.bound), np.abs(mean)
        low, high = (-edge - mean) / sd, (edge - mean) / sd
        inside = (mean**2 + sd**2) * (ndtr(high) - ndtr(low)) + sd * (
            (mean - edge) * normal_density(low) - (mean + edge) * normal_density(high)
        )
        value = np.asarray(inside + self.bound * (ndtr(low) + ndtr(-high)))
        # Those moments cancel when the Gaussian is much wider than the dip; integrate the dip.
        wide = sd > 20 * edge
        if wide.any():
            nodes, weights = np.polynomial.legendre.leggauss(6)
            z = (edge * nodes - mean[wide][:, None]) / sd[wide][:, None]
            dip = normal_density(z) @ (weights * (1 - nodes**2)) * edge / sd[wide]
            value[wide] = self.bound * (1 - dip)
        return np.asarray(np.clip(value, 0.0, self.bound))

    def smoothed_with_slopes(self, y: Array, mean: Array, sd: Array) -> tuple[Array, Array, Array]:
        edge, r = np.sqrt(self.bound), mean - y
        low, high = (np.clip((end - r) / sd, -40, 40) for end in (-edge, edge))
        inside, at_low, at_high = ndtr(high) - ndtr(low), normal_density(low), normal_density(high)
        by_mean = 2 * (r * inside + sd * (at_low - at_high))
        return self._smoothed(r, sd), by_mean, 2 * (sd * inside - edge * (at_low + at_high))


@dataclass(frozen=True)
class Log(Loss):
    """The log loss -log p(y | x'w), under the posterior's own likelihood.

    The averaged prediction is the predictive density.
    """

    convex = True

    def expected(self, y: Array, mixture: Mixture) -> Array:
        return -mixture.likelihood.mean_log_density(y[..., None], mixture)

    def gibbs(self, y: Array, predictive: Predictive) -> tuple[Array, Array | None]:
        exact = predictive._mean_log_prob(y)
        return super().gibbs(y, predictive) if exact is None else (-exact, None)

    def averaged(self, y: Array, predictive: Predictive) -> tuple[Array, Array | None]:
        log_density, shares = log_prob_and_shares(predictive, y, observed=True)
        return -log_density, None if shares is None else -shares
