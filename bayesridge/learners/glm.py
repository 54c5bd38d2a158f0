"""Generalised linear models: a Gaussian prior, and a likelihood that is not Gaussian."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.data import Columns, Rows
from bayesridge._base.provenance import provenance_of
from bayesridge._base.text import among
from bayesridge.errors import ImproperPosteriorError, InputError
from bayesridge.learners.glm_density import GLMDensity
from bayesridge.learners.specification import (
    Specification,
    draw_slopes,
    pymc_coefficients,
    slope_density,
)
from bayesridge.learners.traits import Traits
from bayesridge.posterior.coefficients import GaussianPosterior
from bayesridge.posterior.components import Sampled
from bayesridge.posterior.draws import Draws
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.posterior.likelihoods.base import Fittable, check_likelihood
from bayesridge.posterior.prior import Prior, as_normal, check_prior
from bayesridge.posterior.target import ModelTarget


@dataclass(frozen=True)
class GLM(Specification):
    """Bayesian logistic, Poisson or Student-t regression: w ~ prior, y ~ likelihood(x'w).

    Its posterior has no closed form. Give the model to `NUTS` or another inference method, or
    call `fit` for its Laplace approximation.

    Parameters
    ----------
    prior : Prior
        The Gaussian prior over the coefficients.
    likelihood : Bernoulli, Poisson or StudentT
        One of `bayesridge.likelihoods`.
    intercept : bool
        Whether to add a first coefficient that has a flat prior.

    Examples
    --------
    >>> model = GLM(Prior(sd=1000.0), Bernoulli())
    >>> np.exp(model.fit([[1], [1], [1], [1]], [0, 1, 1, 1]).mean).round(3)
    array([3.])
    """

    prior: Prior
    likelihood: Fittable
    _: KW_ONLY
    intercept: bool = False

    def __post_init__(self) -> None:
        check_prior("prior", self.prior)
        check_likelihood(self.likelihood)
        checks.flag("intercept", self.intercept)
        if batch := as_normal(self.prior).batch:
            raise InputError(
                f"A GLM has one prior, but this one has replicates {batch}. "
                "A matrix belongs in Prior.from_cov."
            )

    @property
    def traits(self) -> Traits:
        """What this learner declares to a study."""
        classifies = self.likelihood == Bernoulli()
        return Traits(task="classification" if classifies else "regression", batched=True)

    def fit(self, X: ArrayLike, y: ArrayLike) -> GaussianPosterior:
        """Return the Laplace approximation, by Newton's method and without PyMC.

        It is the Gaussian at the posterior's mode, with the curvature found there. It is poor when
        the rows are few or the classes nearly separate. It warns if it finds a second mode.

        Parameters
        ----------
        X : (..., n, d)
            The inputs. Leading axes are replicates.
        y : (..., n)
            The targets.

        Returns
        -------
        GaussianPosterior
            The approximation for each replicate.
        """
        rows = Rows.of(X, y, None, self.intercept)
        return GaussianPosterior(
            *GLMDensity(self.prior, self.likelihood, coded_rows(self, rows)).laplace(),
            names=rows.columns,
            provenance=provenance_of(rows),
            prior=self.prior,
            about="the Laplace approximation",
            likelihood=self.likelihood,
        )

    def target(self, X: ArrayLike, y: ArrayLike) -> ModelTarget:
        """Return the posterior's log density and its gradient, as a test bench for a sampler.

        Parameters
        ----------
        X : (n, d)
            The inputs of one data set.
        y : (n,)
            The targets.

        Returns
        -------
        Target
            Its ``log_prob`` (up to a constant) and ``grad`` take coefficients (..., p). Its
            ``to_draws`` turns samples into a posterior, and `agreement` judges draws by it.
        """
        rows = coded_rows(self, Rows.of(X, y, None, self.intercept).copy())
        if rows.batch:
            raise InputError(f"A target is for one data set, but got replicates {rows.batch}.")
        coef, seen = np.zeros((1, 1, len(rows.columns.names))), provenance_of(rows, self.prior)
        template = Draws(coef, None, rows.columns, None, rows, None, seen, self.likelihood)
        return ModelTarget(GLMDensity(self.prior, self.likelihood, rows), template)

    def _draw_prior(
        self, columns: Columns, size: int, rng: np.random.Generator
    ) -> tuple[Array, Any]:
        return draw_slopes(self.prior, columns, np.ones((size, 1)), rng), None

    def _log_prior(self, columns: Columns, drawn: Sampled) -> Array:
        return slope_density(self.prior, columns, drawn)

    def _pymc_terms(self, pm: Any, columns: Columns) -> tuple[Any, Any]:
        return pymc_coefficients(pm, self.prior, 1.0, columns), None


def coded_rows(model: GLM, rows: Rows) -> Rows:
    """Return the rows as the likelihood takes them, unless the model has no posterior for them."""
    if rows.weights is not None:
        raise InputError("Weights are precisions of Gaussian noise, so a GLM takes none.")
    y = model.likelihood.coded(rows.y)
    if model.intercept and not (pinned := model.likelihood.pins_level(y)).all():
        raise ImproperPosteriorError(
            f"Every target is the same{among(~pinned)}, so nothing stops the flat intercept from "
            "growing. Use intercept=False and a constant column, which has a proper prior."
        )
    return replace(rows, y=y)
