"""Exact posteriors beyond conjugacy: mixtures of known-noise posteriors, weighted by evidence."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array, PerReplicate, per_replicate
from bayesridge._base.data import Rows
from bayesridge._base.provenance import Provenance, provenance_of
from bayesridge.errors import ImproperPosteriorError, InputError
from bayesridge.learners.exact.base import ExactPosterior, Fitted, WeightedLearner
from bayesridge.learners.exact.components import Components, ComponentsPredictive, stacked
from bayesridge.learners.traits import Traits
from bayesridge.posterior.coefficients import GaussianPosterior
from bayesridge.posterior.model import Parameters
from bayesridge.posterior.predictive import Predictive


class MixtureModel(WeightedLearner[Fitted]):
    """A model that is the known-noise one once its scales, or its support, are given."""

    prior: Any
    # Replicates are looped over, so a study gains nothing from holding many at once.
    traits = Traits()

    @abstractmethod
    def _solve(self, rows: Rows) -> Components:
        """Return the posterior of one data set."""


class MixturePosterior(ExactPosterior):
    """The exact posterior of a `MixtureModel`."""

    def __init__(self, model: MixtureModel[Any], rows: Rows) -> None:
        self._learner, self.model, self._rows = model, model, rows
        self._parts = np.empty(rows.batch, object)
        for index in np.ndindex(rows.batch):
            self._parts[index] = model._solve(rows.replicate(index))
        super().__init__(self._each(lambda part: part.mean), rows.columns, None)

    def _each(self, function: Callable[[Any], Any]) -> Array:
        return stacked([function(part) for part in self._parts.flat], self._parts.shape)

    @cached_property
    def provenance(self) -> Provenance:
        """The training rows and those behind the prior."""
        return provenance_of(self._rows, self.model.prior)

    @property
    def log_evidence(self) -> PerReplicate:
        """The log evidence, log p(y | X). A flat intercept's prior density counts as 1."""
        return per_replicate(self._each(lambda part: part.log_evidence))

    @property
    def noise_sd(self) -> PerReplicate:
        """The noise sd if it is known, and otherwise the exp of its posterior mean log."""
        if isinstance(self.model.noise_sd, float):
            return self.model.noise_sd
        logs = self._each(lambda part: np.log(part.noise_variances) @ part.weights)
        return per_replicate(np.exp(logs / 2))

    @cached_property
    def cov(self) -> Array:
        return self._each(Components.cov)

    @cached_property
    def sd(self) -> Array:
        return np.asarray(np.sqrt(self._coefficients.score_variance))

    @property
    def _coefficients(self) -> Predictive:
        return ComponentsPredictive(np.eye(len(self.names)), self._parts)

    def _quantile(self, probability: float) -> Array:
        lower, upper = self._coefficients.interval(abs(1 - 2 * probability), noise=False)
        return lower if probability < 0.5 else upper

    def gaussian(self) -> GaussianPosterior:
        if not np.all(np.isfinite(self.sd) & (self.sd > 0)):
            raise InputError(
                "A coefficient's posterior variance is 0 or infinite, so no Gaussian matches this "
                "posterior. Use a conjugate model for the bound."
            )
        known: Any = {"names": self._rows.columns, "provenance": self.provenance}
        about = "the Gaussian with the posterior's mean and covariance"
        return GaussianPosterior(self.mean, self.cov, noise_sd=self.noise_sd, about=about, **known)

    def _predict(self, X: Array) -> Predictive:
        return ComponentsPredictive(self._rows.columns.design(X).copy(), self._parts, self._refit)

    def _refit(self, part: Components, design: Array, y: float) -> float:
        """Return a new row's log density, as the rise in the log evidence."""
        X = design[None, self._rows.columns.intercept :]
        joined = self.model._solve(part.form.rows.extend(X, [y], None))
        return float(joined.log_evidence - part.log_evidence)

    def _combined(self, weights: Array) -> Predictive:
        return ComponentsPredictive(weights, self._parts)

    def _draw(self, size: int, rng: np.random.Generator) -> Parameters:
        each = [part.draw(size, rng) for part in self._parts.flat]
        return {
            name: stacked([own[name] for own in each], self._parts.shape) if first.ndim else first
            for name, first in each[0].items()
        }

    def loo(self) -> Array:
        def without(rows: Rows, row: int) -> float:
            rest = rows.precisions * (np.arange(len(rows.y)) != row)
            if rest.any():
                return float(self.model._solve(replace(rows, weights=rest)).log_evidence)
            if rows.columns.intercept:
                raise ImproperPosteriorError("One row alone determines the intercept. Add rows.")
            return 0.0

        self._need_rows()
        return self._each(lambda part: part.loo(lambda row: without(part.form.rows, row)))
