"""Bayesian linear regression with an unknown noise level: the normal-inverse-gamma model."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import gammainc, gammaincc, gammaln, ndtri, stdtrit

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, per_replicate, squared_norm, trailing
from bayesridge._base.data import Columns, Rows
from bayesridge._linalg.ridge_system import RidgeSystem
from bayesridge._linalg.smoothing import LOG_2PI
from bayesridge._linalg.standard_form import StandardForm
from bayesridge._linalg.svd import EPS
from bayesridge.draws.linear import LinearDraws
from bayesridge.errors import ImproperPosteriorError, InputError
from bayesridge.learners.exact import conjugate
from bayesridge.learners.exact.base import WeightedLearner
from bayesridge.learners.exact.conjugate import ConjugatePosterior, FixedModel
from bayesridge.learners.exact.student import StudentPredictive, inverse_gamma_mean
from bayesridge.learners.specification import draw_slopes, pymc_coefficients, slope_density
from bayesridge.posterior.coefficients import GaussianPosterior
from bayesridge.posterior.likelihoods.student import student_log_density
from bayesridge.posterior.model import Parameters
from bayesridge.posterior.predictive import Predictive
from bayesridge.posterior.prior import Prior, check_prior


@dataclass(frozen=True)
class UnknownNoiseModel(FixedModel["UnknownNoisePosterior"]):
    """Bayesian linear regression with an unknown noise variance s2.

    s2 ~ InvGamma(noise_shape, noise_scale), w | s2 ~ N(0, s2 / penalty) and y ~ N(X w, s2).

    Coefficients and predictions are Student-t with n - flat + 2 noise_shape degrees of freedom,
    where ``flat`` counts the coefficients with a flat prior. Penalty, shape and scale 0 give the
    classical least-squares intervals; shape -1/2 and scale 0 are flat in the noise sd.

    Parameters
    ----------
    penalty : float or (...)
        The ridge penalty. 0 makes the prior over the coefficients flat. An array gives one for each
        replicate.
    noise_shape, noise_scale : float
        The shape and scale of the prior of s2, which is improper unless both are positive.
    unit_prior : Prior
        It gives the prior a mean m and a covariance S: w | s2 ~ N(m, S s2 / penalty).
    intercept : bool
        Whether to add a first coefficient with a flat prior.
    tempering : float
        The power to which the likelihood is raised.

    Examples
    --------
    >>> posterior = UnknownNoiseModel(1.0, noise_shape=2.0, noise_scale=1.0).fit([[1], [2]], [1, 3])
    >>> posterior.mean, posterior.dof
    (array([1.16666667]), 6.0)
    """

    penalty: PerReplicate
    noise_shape: float = 0.0
    noise_scale: float = 0.0
    _: KW_ONLY
    unit_prior: Prior = field(default_factory=Prior)
    intercept: bool = False
    tempering: float = 1.0

    def __post_init__(self) -> None:
        checks.positives("penalty", self.penalty, zero=True)
        checks.number("noise_shape", self.noise_shape)
        checks.positive("noise_scale", self.noise_scale, zero=True)
        checks.positive("tempering", self.tempering)
        check_prior("unit_prior", self.unit_prior)

    @property
    def _scaled_prior(self) -> tuple[Prior, PerReplicate]:
        return self.unit_prior, np.asarray(self.penalty, dtype=float)

    @property
    def _noise_prior(self) -> tuple[float, float]:
        return float(self.noise_shape), float(self.noise_scale)

    def _fit(self, rows: Rows) -> "UnknownNoisePosterior":
        penalty = np.asarray(self.penalty, dtype=float)
        if penalty.ndim and penalty.shape != rows.batch:
            raise InputError(
                f"penalty has shape {penalty.shape}, but the replicate axes are {rows.batch}. "
                "To penalise coefficients differently, pass unit_prior=Prior(sd=[...])."
            )
        system = conjugate.decompose(rows, self.unit_prior, penalty / self.tempering)
        return UnknownNoisePosterior(self, self, system)

    def _draw_prior(
        self, columns: Columns, size: int, rng: np.random.Generator
    ) -> tuple[Array, Any]:
        if min(self.penalty, *self._noise_prior) <= 0:
            raise InputError(
                "An improper prior cannot be drawn from. Make penalty, noise_shape and noise_scale "
                "positive."
            )
        sd = np.sqrt(self.noise_scale / rng.gamma(self.noise_shape, size=size))
        return draw_slopes(self.unit_prior, columns, trailing(sd / self.penalty**0.5), rng), sd

    def _log_prior(self, columns: Columns, theta: Parameters) -> Array:
        (shape, scale), penalty, sd = self._noise_prior, trailing(self.penalty), theta["noise_sd"]
        spread = sd / np.sqrt(np.where(penalty > 0, penalty, 1.0))
        value = (penalty > 0) * slope_density(self.unit_prior, columns, theta, spread)
        if shape > 0 and scale > 0:
            precision = scale / sd**2
            value = value + shape * np.log(precision) - precision - gammaln(shape) + np.log(2 / sd)
        return np.asarray(value)

    def _pymc_terms(self, pm: Any, columns: Columns) -> tuple[Any, Any]:
        noise_sd = _pymc_noise_sd(pm, *self._noise_prior)
        if self.penalty == 0:
            return pm.Flat("w", dims="coef"), noise_sd
        scale = noise_sd / np.sqrt(self.penalty)
        return pymc_coefficients(pm, self._scaled_prior[0], scale, columns), noise_sd

    def _one_step_predictive(self, errors: Array, leverages: Array, powers: Array) -> Predictive:
        misfit = np.cumsum(errors**2 / (1 + leverages), axis=1)
        earlier = np.pad(misfit[:, :-1], ((0, 0), (1, 0)))
        seen, unit = np.arange(errors.shape[1]) + self.intercept, (leverages / powers)[..., None]
        shape = self.noise_shape + (powers * seen - self.intercept) / 2
        if shape.min() <= 0:
            raise InputError("SafeBayes with an intercept needs a noise_shape of 1/2 or more.")
        return StudentPredictive(0 * unit, unit, shape, self.noise_scale + powers * earlier / 2)

    def _noise_law(self, system: RidgeSystem, penalties: Array) -> tuple[Array, Array]:
        """Return the shape and scale of the posterior of s2 for each penalty, (..., P)."""
        form = system.form
        free = trailing(self.tempering * form.rows.count) - form.intercept
        shape = self.noise_shape + (free - form.d * (penalties == 0)) / 2
        return shape, self.noise_scale + self.tempering * system.objective(penalties) / 2

    def _proper_noise_law(self, system: RidgeSystem, penalty: Array) -> tuple[Array, Array]:
        """Return `_noise_law` for one penalty, and refuse data that leave it improper."""
        shape, scale = (part[..., 0] for part in self._noise_law(system, trailing(penalty)))
        rows = system.form.rows
        if np.any(shape <= 0):
            raise ImproperPosteriorError(
                f"The posterior is improper: with {rows.count.min()} rows it has "
                f"{2 * shape.min():g} degrees of freedom, since each coefficient with a flat "
                "prior takes one. Use more rows, a positive penalty or a larger noise_shape."
            )
        rounding = (4 * EPS) ** 2 * squared_norm(rows.y * np.sqrt(rows.precisions))
        if self.noise_scale == 0 and np.any(scale <= self.tempering * rounding):
            raise ImproperPosteriorError(
                "The posterior is improper: the model fits y exactly (is y constant?), so "
                "nothing shows how large the noise is. Use a positive noise_scale, or "
                "KnownNoiseModel."
            )
        return shape, scale

    def _log_evidence(self, system: RidgeSystem, penalties: Array) -> Array:
        shape, scale = self._noise_law(system, penalties)
        volume = conjugate.log_volume(system, penalties, self.tempering)
        constant = -(shape - self.noise_shape) * LOG_2PI
        # An improper noise prior has no normaliser: it is s2^(-shape - 1) exp(-scale / s2).
        if self.noise_shape > 0 and self.noise_scale > 0:
            constant += self.noise_shape * np.log(self.noise_scale) - gammaln(self.noise_shape)
        return np.asarray(constant - volume / 2 + gammaln(shape) - shape * np.log(scale))


def _pymc_noise_sd(pm: Any, shape: float, scale: float) -> Any:
    """Add the square root of an InvGamma(shape, scale) variable, or its improper limit."""
    if shape > 0 and scale > 0:
        return pm.CustomDist(
            "noise_sd",
            shape,
            scale,
            dist=lambda shape, scale, size: pm.InverseGamma.dist(shape, scale, size=size) ** 0.5,
            default_transform=pm.distributions.transforms.log,
        )
    noise_sd = pm.HalfFlat("noise_sd")
    log_density = np.log(2) - (2 * shape + 1) * pm.math.log(noise_sd) - scale / noise_sd**2
    pm.Potential("noise_prior", log_density)
    return noise_sd


class UnknownNoisePosterior(ConjugatePosterior):
    """The exact posterior of an `UnknownNoiseModel`.

    Attributes
    ----------
    noise_shape, noise_scale : float or (...)
        The posterior of the noise variance is InvGamma(noise_shape, noise_scale).
    """

    model: UnknownNoiseModel
    _about = "the Gaussian with the posterior's mean and covariance"

    def __init__(
        self, learner: WeightedLearner[object], model: UnknownNoiseModel, system: RidgeSystem
    ) -> None:
        super().__init__(learner, model, system)
        if np.any((self._penalty == 0) & (system.spectrum.rank < system.form.d)):
            raise ImproperPosteriorError(
                f"The posterior is improper: the {system.form.d} columns of X have rank "
                f"{system.spectrum.rank.min()} (too few rows, or collinear or constant columns), "
                "and penalty 0 leaves the rest undetermined. Use a positive penalty; for a table, "
                "drop terms that repeat others, or use a prior that is not flat."
            )
        law = model._proper_noise_law(system, self._penalty)
        self._shape, self._scale = (np.broadcast_to(part, self.mean.shape[:-1]) for part in law)
        self.noise_shape, self.noise_scale = per_replicate(self._shape), per_replicate(self._scale)

    @property
    def dof(self) -> PerReplicate:
        """The Student-t's degrees of freedom. At 2 or fewer, ``cov`` and ``sd`` are infinite."""
        return 2 * self.noise_shape

    @property
    def noise_sd(self) -> PerReplicate:
        """The estimate sqrt(noise_scale / noise_shape): with flat priors, the residual sd."""
        return per_replicate(np.sqrt(self._scale / self._shape))

    @property
    def scale(self) -> Array:
        """Each coefficient's Student-t scale: with flat priors, its classical standard error."""
        return np.asarray(np.sqrt(self._unit_variance) * trailing(self.noise_sd))

    @property
    def _noise_variance(self) -> Array:
        return inverse_gamma_mean(self._shape, self._scale)

    @cached_property
    def log_evidence(self) -> PerReplicate:
        """The log evidence, log p(y | X).

        It compares only models that share their flat and improper priors.
        """
        value = self.model._log_evidence(self._system, trailing(self._penalty))
        return per_replicate(value[..., 0])

    def loo(self) -> Array:
        return student_log_density(*self._loo_law())

    def _loo_law(self) -> tuple[Array, Array, Array]:
        residual, spread = self._loo_terms()
        weighted, gap = self._held_out
        shape = trailing(self._shape) - self._tempering / 2 * (self._rows.precisions > 0)
        if np.any(shape <= 0):
            raise ImproperPosteriorError(
                "With one row left out the posterior is improper. "
                "Use more rows, or a larger noise_shape."
            )
        scale = trailing(self._scale) - self._tempering / 2 * weighted**2 * gap
        # A row that carries nearly all of the misfit cannot be subtracted from it.
        for *replicate, row in np.argwhere(scale < 1e-6 * trailing(self._scale)):
            scale[(*replicate, row)] = self._scale_without(row)[tuple(replicate)]
        return residual, 2 * shape, scale / shape * spread

    def _scale_without(self, row: int) -> Array:
        form = self._system.form
        rows = replace(form.rows, weights=form.rows.precisions * (np.arange(form.n) != row))
        system = RidgeSystem(StandardForm(rows, form.root, form.mean), self._penalty)
        return self.model._proper_noise_law(system, self._penalty)[1]

    def gaussian(self) -> GaussianPosterior:
        if np.any(self._shape <= 1):
            raise InputError(
                f"With {np.min(self.dof):g} degrees of freedom the posterior has no covariance, "
                "so no Gaussian matches it. Use more rows, or a larger noise_shape."
            )
        return super().gaussian()

    @property
    def _log_noise_spread(self) -> float:
        return float((2 * self.dof) ** -0.5)

    def _predict(self, X: Array) -> Predictive:
        centre, leverage = self._moments(X)
        return StudentPredictive(centre, leverage, self._shape, self._scale)

    def _combined(self, weights: Array) -> Predictive:
        centre, leverage = self._unit_moments(weights)
        return StudentPredictive(centre, leverage, self._shape, self._scale)

    def _quantile(self, probability: float) -> Array:
        return np.asarray(self.mean + stdtrit(trailing(self.dof), probability) * self.scale)

    def _sample_noise_sd(self, size: int, rng: np.random.Generator) -> Array:
        precision = rng.gamma(trailing(self._shape), size=(*self.mean.shape[:-1], size))
        return np.asarray(np.sqrt(trailing(self._scale) / precision))

    def _normal_scores(self, draws: LinearDraws) -> Array:
        noise_sd = draws.noise_sd
        if noise_sd is None or not noise_sd.ndim:
            raise InputError(
                "The exact posterior has an unknown noise level, but the draws have no draws of "
                "it. Pass them to from_draws as noise_sd=, or compare with a KnownNoiseModel."
            )
        ratio = self._scale / noise_sd**2
        below, above = gammaincc(self._shape, ratio), gammainc(self._shape, ratio)
        score = np.sign(above - below) * ndtri(np.maximum(np.minimum(below, above), 1e-300))
        return np.concatenate([self._whiten(draws.coef, noise_sd), score[..., None]], axis=-1)
