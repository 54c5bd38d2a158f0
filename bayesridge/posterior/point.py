"""The posterior that has all its mass on one vector of coefficients."""

import numpy as np

from bayesridge._base import arrays
from bayesridge._base.arrays import Array, PerReplicate, trailing
from bayesridge._base.data import Columns
from bayesridge._base.provenance import Provenance
from bayesridge.errors import InputError
from bayesridge.posterior.coefficients import (
    CoefficientPosterior,
    GaussianPosterior,
    with_known_noise,
)
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.model import Parameters
from bayesridge.posterior.predictive import GaussianPredictive, Predictive


class PointEstimate(CoefficientPosterior):
    """A posterior with all its mass on one coefficient vector, also called a plug-in.

    Attributes
    ----------
    noise_sd : float, (...) or None
        The noise sd. Only densities and intervals for a new observation need it.
    penalty : float, (...) or None
        The ridge penalty that gave the estimate, if it is known.
    """

    def __init__(
        self,
        mean: Array,
        columns: Columns,
        noise_sd: PerReplicate = None,
        penalty: PerReplicate = None,
        provenance: Provenance | None = None,
        likelihood: Likelihood = GAUSSIAN,
    ) -> None:
        super().__init__(mean, columns, provenance)
        self.noise_sd, self.penalty, self.likelihood = noise_sd, penalty, likelihood

    @property
    def cov(self) -> Array:
        return np.broadcast_to(0.0, (*self.mean.shape, len(self.names)))

    def gaussian(self) -> GaussianPosterior:
        """Raise `InputError`, since no Gaussian matches a point."""
        raise InputError(
            "A point estimate has infinite KL divergence from any Gaussian prior, so no PAC-Bayes "
            "bound applies. Use a posterior with spread, such as KnownNoiseModel's."
        )

    def _predict(self, X: Array) -> Predictive:
        noise = None if self.noise_sd is None else trailing(self.noise_sd) ** 2
        return GaussianPredictive(self._scores(X), 0.0, noise)

    def _quantile(self, probability: float) -> Array:
        return self.mean

    def _draw(self, size: int, rng: np.random.Generator) -> Parameters:
        coef = arrays.matmul(np.ones((size, 1)), self.mean[..., None, :])
        return with_known_noise(coef, self.noise_sd)


def at_mean(posterior: GaussianPosterior) -> PointEstimate:
    """Return the point estimate at a Gaussian's mean, with the same likelihood."""
    return PointEstimate(
        posterior.mean,
        posterior._columns,
        noise_sd=posterior._noise_sd,
        provenance=posterior.provenance,
        likelihood=posterior.likelihood,
    )
