"""Generalised linear models: a Gaussian prior, and a likelihood that is not Gaussian."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.data import Columns, Rows
from bayesridge._base.provenance import provenance_of
from bayesridge._base.text import among
from bayesridge.draws.linear import LinearDraws
from bayesridge.draws.target import ModelTarget
from bayesridge.errors import ImproperPosteriorError, InputError
from bayesridge.learners.glm_density import GLMDensity
from bayesridge.learners.glm_sampler import SHAPE, sample
from bayesridge.learners.specification import (
    Specification,
    draw_slopes,
    prior_stats,
    pymc_coefficients,
    slope_density,
)
from bayesridge.learners.traits import Traits
from bayesridge.posterior.coefficients import GaussianPosterior
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.posterior.likelihoods.base import Fittable, check_likelihood
from bayesridge.posterior.misfit import warn_of_misfit
from bayesridge.posterior.model import LinearModel, Parameters
from bayesridge.posterior.prior import Prior, as_normal, check_prior


@dataclass(frozen=True)
class GLM(Specification):
    """Bayesian logistic, Poisson or Student-t regression: w ~ prior, y ~ likelihood(x'w).

    Its posterior has no closed form, so `fit` draws from it. `NUTS` and the other inference
    methods take the model too, and `LaplaceApproximation` is the fastest by far.

    Parameters
    ----------
    prior : Prior
        The Gaussian prior over the coefficients.
    likelihood : Bernoulli, Poisson or StudentT
        One of `bayesridge.likelihoods`.
    intercept : bool
        Whether to add a first coefficient that has a flat prior.
    offset : bool
        Whether the last column of X is an offset, such as the log of an exposure. It is added to
        x'w, and has no coefficient and no prior.
    rng : int or Generator
        The seed of `fit`.

    Notes
    -----
    `fit` measures the sd of the log ratio of the posterior to its Laplace approximation. Below 0.03
    it draws from that Gaussian, and below 0.25 it reweights such draws. Otherwise it runs 32
    Hamiltonian chains until they are worth 1,200 independent draws, and fewer than 400 is an error.
    So a mean is good to about 0.03 posterior sd.

    A Student-t posterior can have several modes. They are sought from all the rows, the prior, the
    half of the rows with least leverage and 12 small subsets, which can miss some. `fit` weighs
    those that it finds, and the Laplace approximation warns of them. That approximation also
    overstates a Poisson rate that the rows leave uncertain.

    Leave-one-out reweights the draws where a tenth of them still count and the row's x'w has an sd
    below 1. Otherwise an x'w with an sd below 0.3 is taken to be Gaussian, and the model is fitted
    again without each of the other rows, which can take a minute. Many such rows are left out in 5
    to 20 folds, which is a little pessimistic. If they are under a thousandth of the rows, they get
    no value.

    An unweighted fit checks up to 1,000 of its rows. It has a ``misfit`` if its 90% intervals miss
    1.5 times their share, or if Pearson's dispersion of counts is above 1.5, with p below 0.001.

    There is no evidence, and there are no row weights. A Student-t scale is fixed: to learn it,
    write the model in PyMC. With a flat intercept, a single class or all-zero counts are an error.

    Examples
    --------
    >>> model = GLM(Prior(sd=2.5), Bernoulli())
    >>> model.fit([[1], [1], [1], [1]], [0, 1, 1, 1]).predict([[1]]).mean.round(1)
    array([0.7])
    """

    prior: Prior
    likelihood: Fittable
    _: KW_ONLY
    intercept: bool = False
    offset: bool = False
    rng: Seed = field(default=0, compare=False)

    def __post_init__(self) -> None:
        check_prior("prior", self.prior)
        check_likelihood(self.likelihood)
        checks.flag("intercept", self.intercept)
        checks.flag("offset", self.offset)
        object.__setattr__(self, "rng", checks.fixed_seed(self.rng))
        batch = as_normal(self.prior).batch
        if batch:
            raise InputError(
                f"A GLM has one prior, but this one has replicates {batch}. "
                "A matrix belongs in Prior.from_cov."
            )

    @property
    def traits(self) -> Traits:
        """What this learner declares to a study."""
        approximation = AtTheMode.of(self)
        return Traits(task=approximation.traits.task, seeded=True, closed_form=approximation)

    def fit(self, X: ArrayLike, y: ArrayLike) -> LinearDraws:
        """Return 4,000 draws from the posterior, without PyMC.

        It warns if the fit's own predictive intervals miss too many of its rows. Chains that do
        not mix are an error.

        Parameters
        ----------
        X : (..., n, d)
            The inputs. Leading axes are replicates.
        y : (..., n)
            The targets.

        Returns
        -------
        LinearDraws
            The posterior of each replicate. It keeps a copy of the rows.
        """
        given = Rows.of(X, y, None, self.intercept).copy()
        rows, rng = coded_rows(self, given), checks.generator(self.rng)
        coef = np.empty((*rows.batch, *SHAPE, len(rows.columns.names)))
        for index in np.ndindex(rows.batch):
            density = GLMDensity(self.prior, self.likelihood, rows.replicate(index))
            coef[index] = density.coefficients(sample(density, rng))
        posterior = LinearDraws(
            {"w": coef},
            model=LinearModel(rows.columns, self.likelihood),
            sample_stats=prior_stats(self, rows.columns, {"w": coef}),
            rows=rows,
            provenance=provenance_of(given, self.prior),
            specification=self,
        )
        warn_of_misfit(posterior.misfit)
        return posterior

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
        template = LinearDraws(
            {"w": np.zeros((1, 1, len(rows.columns.names)))},
            model=LinearModel(rows.columns, self.likelihood),
            rows=rows,
            provenance=provenance_of(rows, self.prior),
        )
        return ModelTarget(GLMDensity(self.prior, self.likelihood, rows), template)

    def _draw_prior(
        self, columns: Columns, size: int, rng: np.random.Generator
    ) -> tuple[Array, Any]:
        return draw_slopes(self.prior, columns, np.ones((size, 1)), rng), None

    def _log_prior(self, columns: Columns, theta: Parameters) -> Array:
        return slope_density(self.prior, columns, theta)

    def _pymc_terms(self, pm: Any, columns: Columns) -> tuple[Any, Any]:
        return pymc_coefficients(pm, self.prior, 1.0, columns), None


class AtTheMode(GLM):
    """A `GLM` whose fit is its Laplace approximation, for all the replicates at once."""

    @classmethod
    def of(cls, model: GLM) -> Self:
        return cls(model.prior, model.likelihood, intercept=model.intercept, offset=model.offset)

    @property
    def traits(self) -> Traits:
        classifies = self.likelihood == Bernoulli()
        return Traits(task="classification" if classifies else "regression", batched=True)

    def fit(self, X: ArrayLike, y: ArrayLike) -> GaussianPosterior:  # type: ignore[override]
        given = Rows.of(X, y, None, self.intercept)
        rows = coded_rows(self, given)
        mean, root = GLMDensity(self.prior, self.likelihood, rows).laplace()
        return GaussianPosterior(
            mean,
            root,
            names=rows.columns,
            provenance=provenance_of(given),
            prior=self.prior,
            about="the Laplace approximation",
            likelihood=self.likelihood,
        )


def approximated(learner: Any) -> Any:
    """Return a `GLM` as its Laplace approximation, and any other learner as it is."""
    return AtTheMode.of(learner) if isinstance(learner, GLM) else learner


def coded_rows(model: GLM, rows: Rows) -> Rows:
    """Encode y, and mark any offset. Raise if a flat intercept makes the posterior improper."""
    if rows.weights is not None:
        raise InputError("Weights are precisions of Gaussian noise, so a GLM takes none.")
    y = model.likelihood.coded(rows.y)
    pinned = model.likelihood.pins_level(y)
    if model.intercept and not pinned.all():
        raise ImproperPosteriorError(
            f"Every target is the same{among(~pinned)}, so nothing stops the flat intercept from "
            "growing. Use intercept=False and a constant column, which has a proper prior."
        )
    return replace(rows, y=y, columns=rows.columns.with_offset() if model.offset else rows.columns)
