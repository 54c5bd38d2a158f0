"""What the two conjugate models and their posteriors share."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from bayesridge._base import arrays, checks
from bayesridge._base.arrays import Array, PerReplicate, trailing
from bayesridge._base.data import Columns, Rows
from bayesridge._base.labels import Labels
from bayesridge._base.provenance import Provenance, provenance_of
from bayesridge._linalg.leave_one_out import leave_one_out
from bayesridge._linalg.ridge_system import RidgeSystem
from bayesridge._linalg.root import Root
from bayesridge._linalg.standard_form import StandardForm
from bayesridge.draws.linear import LinearDraws
from bayesridge.draws.target import ModelTarget
from bayesridge.errors import ImproperPosteriorError, InputError
from bayesridge.learners.exact.base import ExactPosterior, Fitted, WeightedLearner
from bayesridge.learners.exact.log_density import LogDensity
from bayesridge.learners.exact.student import scaled
from bayesridge.learners.specification import Specification
from bayesridge.posterior.coefficients import GaussianPosterior
from bayesridge.posterior.model import Parameters
from bayesridge.posterior.predictive import Predictive
from bayesridge.posterior.prior import Prior, as_normal


class ConjugateLearner(WeightedLearner[Fitted]):
    """A learner whose posterior is conjugate."""

    def target(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> ModelTarget:
        """Return the posterior's log density and its gradient, as a test bench for a sampler.

        Parameters
        ----------
        X : (n, d)
            The inputs of one data set.
        y : (n,)
            The targets.
        weights : (n,), optional
            The precision of each row, as in `fit`.

        Returns
        -------
        Target
            Its ``log_prob`` (up to a constant) and ``grad`` take unconstrained vectors (..., p)
            in the order of its ``names``. Its ``to_draws`` turns samples into a posterior.
        """
        rows = Rows.of(X, y, weights, self.intercept).copy()
        if rows.batch:
            raise InputError(f"A target is for one data set, but got replicates {rows.batch}.")
        exact = single_fit(self, rows)
        return ModelTarget(LogDensity(exact.model, rows), exact.to_draws(1, 1, rng=0))


class FixedModel(ConjugateLearner[Fitted], Specification):
    """A conjugate model with every choice made, which can therefore state its own terms."""

    tempering: float

    @property
    @abstractmethod
    def _scaled_prior(self) -> tuple[Prior, PerReplicate]:
        """The prior N(m, S) and the penalty, such that w | s2 ~ N(m, S s2 / penalty)."""

    @property
    def _noise_prior(self) -> tuple[float, float] | None:
        """The shape and scale of the inverse gamma prior of s2, or None if s2 is known."""
        return None

    @abstractmethod
    def _one_step_predictive(self, errors: Array, leverages: Array, powers: Array) -> Predictive:
        """Return the law of each row's error given earlier rows, (temperings, rows, 1)."""


def check_one_model(learner: object, d: int) -> None:
    """Refuse a conjugate model that is not one and the same for all data sets of d columns."""
    if isinstance(learner, FixedModel):
        prior, penalty = learner._scaled_prior
        if np.ndim(penalty) or as_normal(prior, Columns.of(None, d)).batch:
            raise InputError(
                "A list of penalties or of priors would give each replicate a different learner. "
                "Name one learner for each value. A matrix belongs in a prior's cov."
            )


def prior_of(learner: object) -> Prior | None:
    """Return a model's Gaussian prior over the slopes, at unit scale, if it has one."""
    if isinstance(learner, FixedModel):
        return learner._scaled_prior[0]
    return learner.prior if isinstance(learner, Specification) else None  # type: ignore[attr-defined]


def prior_names(learner: object) -> Labels:
    """Return the names of the coefficients of a model's prior, if it has any."""
    return getattr(prior_of(learner), "names", None)


def model_of_replicate(model: Any, batch: tuple[int, ...], index: tuple[int, ...]) -> Any:
    """Return the model for one replicate, which may have a penalty of its own."""
    if batch and isinstance(model, FixedModel) and np.shape(model._scaled_prior[1]) == batch:
        return replace(model, penalty=float(model._scaled_prior[1][index]))  # type: ignore[type-var]
    return model


def single_fit(model: WeightedLearner[Any], rows: Rows) -> "ConjugatePosterior":
    """Return the exact fit, and so refuse what PyMC would sample regardless, if it is improper."""
    exact: ConjugatePosterior = model._fit(rows)
    batch = exact.mean.shape[:-1]
    if batch:
        raise InputError(
            f"A PyMC model has one prior, but this prior has replicates {batch}. "
            "Make a model for each replicate."
        )
    return exact


def decompose(rows: Rows, prior: Prior, floor: float | Array) -> RidgeSystem:
    """Return the ridge problem that a Gaussian prior over the slopes poses."""
    mean, root = as_normal(prior, rows.columns)
    checks.replicate_shape(data=rows.batch, prior=root.batch, mean=mean.shape[:-1])
    return RidgeSystem(StandardForm(rows, root, mean), floor)


class ConjugatePosterior(ExactPosterior):
    """An exact posterior, under which w | s2 ~ N(mean, s2 U) for the noise variance s2.

    U is the inverse of the penalised Gram matrix, divided by the tempering.
    """

    #: What a bound calls the result of `gaussian`.
    _about = "the posterior"

    def __init__(self, learner: WeightedLearner[Any], model: Any, system: RidgeSystem) -> None:
        self._learner, self.model, self._system = learner, model, system
        self._tempering, self._rows = float(model.tempering), system.form.rows
        self._penalty = np.asarray(model._scaled_prior[1], dtype=float) / self._tempering
        super().__init__(system.coef(trailing(self._penalty))[..., 0, :], self._rows.columns, None)

    @cached_property
    def provenance(self) -> Provenance:
        """The training rows and those behind the prior. The rows are kept, so this can wait."""
        return provenance_of(self._rows, self.model._scaled_prior[0])

    @property
    @abstractmethod
    def _noise_variance(self) -> Array:
        """The posterior mean of s2."""

    @abstractmethod
    def _sample_noise_sd(self, size: int, rng: np.random.Generator) -> Array:
        """Return draws (..., size) of the noise sd, or a 0-d array if it is known."""

    @abstractmethod
    def _normal_scores(self, draws: LinearDraws) -> Array:
        """Return values (chain, draw, k) that are independent N(0, 1) if the draws are right."""

    @property
    def _log_noise_spread(self) -> float:
        """The approximate posterior sd of the log of the noise sd."""
        return 0.0

    @cached_property
    def _unit_factor(self) -> Array:
        return np.asarray(self._system.factor(self._penalty) / np.sqrt(self._tempering))

    @cached_property
    def _unit_variance(self) -> Array:
        return np.asarray(self._system.variances(self._penalty) / self._tempering)

    @cached_property
    def _unit_root(self) -> Root:
        return Root.of_factor(self._unit_factor)

    @cached_property
    def cov(self) -> Array:
        unit = self._unit_factor @ self._unit_factor.mT
        cov = scaled(unit, trailing(self._noise_variance, 2))
        return np.broadcast_to(cov, self.mean.shape[:-1] + unit.shape[-2:])

    @property
    def sd(self) -> Array:
        variance = self._unit_variance * trailing(self._noise_variance)
        return np.broadcast_to(np.sqrt(variance), self.mean.shape)

    def gaussian(self) -> GaussianPosterior:
        sd = np.sqrt(self._noise_variance)
        root = Root(self._unit_root.values * trailing(sd, 2), diagonal=False)
        known = {"names": self._rows.columns, "provenance": self.provenance, "about": self._about}
        return GaussianPosterior(self.mean, root, noise_sd=sd, **known)  # type: ignore[arg-type]

    def _moments(self, X: Array) -> tuple[Array, Array]:
        """Return the mean of x'w, and its variance in units of the noise variance."""
        form = self._system.form
        slopes = self.mean[..., int(form.intercept) :]
        means, leverages = [], []
        for block in arrays.row_blocks(X.shape[-2], min(form.d, 256)):
            rows = X[..., block, :]
            # About the centre, so that a large offset in X cancels before it is multiplied.
            centred = rows - form.x_centre[..., None, :] if form.intercept else rows
            means.append(form.y_centre + arrays.vecmat(slopes, centred.mT))
            leverages.append(self._system.leverage(rows, trailing(self._penalty))[..., 0, :])
        mean = np.concatenate(means, axis=-1)
        return mean, np.broadcast_to(np.concatenate(leverages, -1) / self._tempering, mean.shape)

    def _unit_moments(self, weights: Array) -> tuple[Array, Array]:
        """Return what `_moments` does, for weights (m, p) that the intercept has too."""
        mean = arrays.vecmat(self.mean, weights.T)
        return mean, np.broadcast_to(arrays.squared_norm(weights @ self._unit_factor), mean.shape)

    def _draw(self, size: int, rng: np.random.Generator) -> Parameters:
        noise_sd = self._sample_noise_sd(size, rng)
        white = rng.standard_normal((*self.mean.shape[:-1], size, self._unit_factor.shape[-1]))
        deviation = trailing(noise_sd) * arrays.matmul(white, self._unit_factor.mT)
        return {"w": self.mean[..., None, :] + deviation, "noise_sd": noise_sd}

    def _whiten(self, coef: Array, noise_sd: Array) -> Array:
        return np.asarray(self._unit_root.whiten(coef - self.mean) / trailing(noise_sd))

    @cached_property
    def _held_out(self) -> tuple[Array, Array]:
        """The weighted held-out residuals and 1 - leverage, (..., n) each."""
        self._need_rows()
        blocks = list(leave_one_out(self._system, trailing(self._penalty)))
        residual = np.concatenate([block.residual for block in blocks], axis=-1)[..., 0, :]
        gap = np.concatenate([block.gap for block in blocks], axis=-1)[..., 0, :]
        lone = (gap == 0) | ((gap < 1e-40) & trailing(self._penalty == 0))
        if lone.all(axis=-1).any():
            raise ImproperPosteriorError(
                "Each row alone determines a coefficient that has a flat prior, so nothing can "
                "predict it once it is left out. Use a positive penalty, or more rows."
            )
        # Nothing can predict a row that alone determines a coefficient with a flat prior.
        return np.where(lone, np.nan, residual), np.where(lone, np.nan, gap)

    def _loo_terms(self) -> tuple[Array, Array]:
        """Return each held-out residual, and its predictive variance over the noise variance."""
        weighted, gap = self._held_out
        weights = self._rows.precisions
        used = weights > 0
        precision = np.where(used, weights, 1.0)
        residual = weighted / np.sqrt(precision)
        spread = (1 + (1 - gap) / gap / self._tempering) / precision
        if not used.all():
            mean, leverage = self._moments(self._rows.X)
            residual = np.where(used, residual, self._rows.y - mean)
            spread = np.where(used, spread, 1 + leverage)
        return residual, spread

    @abstractmethod
    def _loo_law(self) -> tuple[Array, Array, Array]:
        """Return each held-out residual, with its law's degrees of freedom and squared scale."""

    def loo_residuals(self) -> Array:
        """Return each training target minus its prediction from all other rows, (..., n)."""
        return self._loo_terms()[0]

    def leverages(self) -> Array:
        """Return how far each row's fitted value follows its own target, 0 to 1, (..., n)."""
        return np.asarray(1 - np.nan_to_num(self._held_out[1]))


def held_out_scores(fit: ConjugatePosterior) -> tuple[Array, Array, Array]:
    """Return each used row's held-out prediction, its residual in scales, and its PIT."""
    residual, dof, squared_scale = fit._loo_law()
    standard = residual / np.sqrt(squared_scale)
    used = (fit._rows.precisions > 0) & ~np.isnan(residual)
    return (fit._rows.y - residual)[used], standard[used], stdtr(dof, standard)[used]


def improper_parts(fit: Any) -> tuple[object, ...]:
    """Return an exact fit's priors that have no normaliser, which its evidence takes as 1."""
    model, flat, noise = fit.model, None, None
    if isinstance(fit, ConjugatePosterior):
        flat = None if fit._penalty.any() else (fit._rows.X.shape, fit._rows.X.tobytes())
        noise = model._noise_prior if min(model._noise_prior or [1]) <= 0 else None
    return bool(model.intercept), flat, noise


def log_volume(system: RidgeSystem, penalties: Array, tempering: float) -> Array:
    """Return the part (..., P) of -2 log evidence that depends on neither y nor the noise.

    A flat prior has density 1.
    """
    form = system.form
    flat_slopes = form.d * (penalties == 0) * np.log(tempering)
    intercept = form.intercept * np.log(tempering * form.total_weight)
    shared = trailing(intercept - tempering * form.rows.log_weight)
    return np.asarray(system.log_det(penalties) + flat_slopes + shared)
