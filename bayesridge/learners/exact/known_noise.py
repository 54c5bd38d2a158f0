"""Bayesian linear regression with a Gaussian prior and a known noise level."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, per_replicate, trailing
from bayesridge._base.data import Columns, Rows
from bayesridge._linalg.ridge_system import RidgeSystem
from bayesridge._linalg.smoothing import LOG_2PI, normal_log_density
from bayesridge.draws.linear import LinearDraws
from bayesridge.learners.exact.conjugate import (
    ConjugatePosterior,
    FixedModel,
    decompose,
    log_volume,
)
from bayesridge.learners.specification import draw_slopes, pymc_coefficients, slope_density
from bayesridge.posterior.model import Parameters
from bayesridge.posterior.predictive import GaussianPredictive, Predictive
from bayesridge.posterior.prior import Prior, check_prior


@dataclass(frozen=True)
class KnownNoiseModel(FixedModel["KnownNoisePosterior"]):
    """Bayesian linear regression with known noise: w ~ prior and y ~ N(X w, noise_sd^2).

    For the prior N(m, S) the posterior is Gaussian with covariance
    C = (S^-1 + X'X / noise_sd^2)^-1 and mean C (S^-1 m + X'y / noise_sd^2).

    Parameters
    ----------
    prior : Prior
        The Gaussian prior over the coefficients of the columns of X.
    noise_sd : float
        The standard deviation of the noise.
    intercept : bool
        Whether to add a first coefficient with a flat prior, which ``prior`` does not cover.
    tempering : float
        The power to which the likelihood is raised. Predictions keep ``noise_sd``.

    Examples
    --------
    >>> posterior = KnownNoiseModel(Prior(sd=1.0), noise_sd=1.0).fit([[1], [2]], [1, 3])
    >>> posterior.mean, posterior.cov
    (array([1.16666667]), array([[0.16666667]]))
    """

    prior: Prior
    noise_sd: float
    _: KW_ONLY
    intercept: bool = False
    tempering: float = 1.0

    def __post_init__(self) -> None:
        check_prior("prior", self.prior)
        checks.sds("noise_sd", checks.number("noise_sd", self.noise_sd))
        checks.positive("tempering", self.tempering)

    @property
    def _scaled_prior(self) -> tuple[Prior, float]:
        # In units of the prior's sd, the ridge penalty is the noise variance.
        return self.prior, float(self.noise_sd) ** 2

    def _fit(self, rows: Rows) -> "KnownNoisePosterior":
        prior, penalty = self._scaled_prior
        return KnownNoisePosterior(self, self, decompose(rows, prior, penalty / self.tempering))

    def _draw_prior(
        self, columns: Columns, size: int, rng: np.random.Generator
    ) -> tuple[Array, Any]:
        return draw_slopes(self.prior, columns, np.ones((size, 1)), rng), self.noise_sd

    def _log_prior(self, columns: Columns, theta: Parameters) -> Array:
        return slope_density(self.prior, columns, theta)

    def _pymc_terms(self, pm: Any, columns: Columns) -> tuple[Any, Any]:
        noise_sd = pm.Data("noise_sd", float(self.noise_sd))
        return pymc_coefficients(pm, self.prior, 1.0, columns), noise_sd

    def _one_step_predictive(self, errors: Array, leverages: Array, powers: Array) -> Predictive:
        noise = self.noise_sd**2
        return GaussianPredictive(0.0, noise * (leverages / powers)[..., None], noise)


def known_noise_evidence(
    system: RidgeSystem, penalties: Array, noise_variance: Array, tempering: float = 1.0
) -> Array:
    """Return log of the integral of likelihood^tempering N(w | 0, noise_variance / penalty)."""
    form = system.form
    free = trailing(tempering * form.rows.count) - form.intercept - form.d * (penalties == 0)
    misfit = tempering * system.objective(penalties) / noise_variance
    volume = log_volume(system, penalties, tempering)
    return np.asarray(-0.5 * (free * (LOG_2PI + np.log(noise_variance)) + volume + misfit))


class KnownNoisePosterior(ConjugatePosterior):
    """The exact Gaussian posterior of a `KnownNoiseModel`."""

    model: KnownNoiseModel

    @property
    def noise_sd(self) -> float:
        """The model's known noise sd."""
        return float(self.model.noise_sd)

    @property
    def _noise_variance(self) -> Array:
        return np.asarray(self.noise_sd**2)

    @cached_property
    def log_evidence(self) -> PerReplicate:
        """The log evidence, log p(y | X). A flat intercept's prior density counts as 1."""
        value = known_noise_evidence(
            self._system, trailing(self._penalty), self._noise_variance, self._tempering
        )
        return per_replicate(value[..., 0])

    def loo(self) -> Array:
        residual, _, variance = self._loo_law()
        return normal_log_density(residual, variance)

    def _loo_law(self) -> tuple[Array, Array, Array]:
        residual, spread = self._loo_terms()
        return residual, np.array(np.inf), self._noise_variance * spread

    def _predict(self, X: Array) -> Predictive:
        mean, leverage = self._moments(X)
        return GaussianPredictive(mean, self._noise_variance * leverage, self._noise_variance)

    def _combined(self, weights: Array) -> Predictive:
        mean, unit = self._unit_moments(weights)
        return GaussianPredictive(mean, self._noise_variance * unit)

    def _sample_noise_sd(self, size: int, rng: np.random.Generator) -> Array:
        return np.asarray(self.noise_sd)

    def _normal_scores(self, draws: LinearDraws) -> Array:
        return self._whiten(draws.coef, np.asarray(self.model.noise_sd))
