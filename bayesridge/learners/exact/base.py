"""What every exact model and its posterior share, conjugate or not."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Generic, Self, TypeVar

from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, Seed
from bayesridge._base.copies import replaced
from bayesridge._base.data import Rows
from bayesridge._base.provenance import unrecorded
from bayesridge._linalg.summary import Summary
from bayesridge.draws.linear import LinearDraws
from bayesridge.errors import InputError, warn
from bayesridge.learners.exact.hyperprior import Hyperprior
from bayesridge.learners.specification import prior_stats
from bayesridge.learners.traits import Traits
from bayesridge.posterior.coefficients import CoefficientPosterior, training_rows
from bayesridge.posterior.model import LinearModel
from bayesridge.posterior.point import PointEstimate
from bayesridge.posterior.prior import Prior

Fitted = TypeVar("Fitted", covariant=True)


class WeightedLearner(ABC, Generic[Fitted]):
    """A learner that takes row weights and keeps its rows, so that it can be refitted."""

    intercept: bool
    traits = Traits(batched=True)

    def fit(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Fitted:
        """Return the exact posterior given the data.

        Parameters
        ----------
        X : (..., n, d)
            The inputs. Leading axes are replicates.
        y : (..., n)
            The targets.
        weights : (..., n), optional
            The precision of each row: row i has noise variance noise_sd^2 / weights[i], and weight
            0 removes it. Predictions are for rows of weight 1.

        Returns
        -------
        CoefficientPosterior
            The posterior of each replicate. It keeps a copy of the rows.
        """
        return self._fit(Rows.of(X, y, weights, self.intercept).copy())

    @abstractmethod
    def _fit(self, rows: Rows) -> Fitted: ...


class ExactPosterior(CoefficientPosterior):
    """A posterior that was found without sampling, and keeps its model and its rows."""

    #: The specification that this is the posterior of, with every choice made.
    model: Any
    _learner: WeightedLearner[Any]
    _rows: Rows

    @property
    @abstractmethod
    def noise_sd(self) -> PerReplicate:
        """The noise sd, or a point estimate of it."""

    def update(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Return the posterior given the earlier rows and some new ones.

        It is a new fit on all the rows, and costs as much, unless this fit is `without_rows`. This
        posterior is left unchanged.

        Parameters
        ----------
        X : (..., n, d)
            The new inputs, with the columns of the fit.
        y : (..., n)
            Their targets.
        weights : (..., n), optional
            Their precisions, as in ``fit``.

        Returns
        -------
        CoefficientPosterior
            A posterior of the same class. `EmpiricalBayes` chooses its penalty again, and any other
            prior stays as it is, even one that was scaled by the first rows.
        """
        formula = getattr(self.encoding, "formula", None)
        if formula and formula.transforms_target:
            warn(f"y is taken to be {self.encoding.target} already. update does not transform it.")
        updated: Self = self._learner._fit(self._rows.extend(X, y, weights))
        # The new rows may lie beyond any ranges that were noted.
        return replaced(updated, encoding=self.encoding and replace(self.encoding, ranges=None))

    def without_rows(self) -> Self:
        """Return the same posterior from O(d^2) numbers, with no rows and no record of them.

        It keeps the rows' number, means and covariances. Its `update` costs the same however many
        rows came before, so data that do not fit in memory can stream through it. Leave-one-out
        needs the rows, and a certificate warns that it cannot check for reused ones.

        Returns
        -------
        CoefficientPosterior
            A posterior of the same class, with the same evidence and predictions.
        """
        model, name = self.model, "prior" if hasattr(self.model, "prior") else "unit_prior"
        prior = getattr(model, name)
        if isinstance(prior, Prior):
            model = replace(model, **{name: unrecorded(prior)})
        light: Self = model._fit(Summary.of_rows(self._rows))
        learner = model if self._learner is self.model else self._learner
        return replaced(light, _learner=learner, encoding=self.encoding, misfit=self.misfit)

    def _need_rows(self) -> None:
        if self._rows.summarised:
            raise InputError(
                "Leave-one-out needs the rows, and this fit is without them. Ask the fit that "
                "without_rows was called on, or fit again."
            )

    def to_draws(self, draws: int = 1000, chains: int = 4, rng: Seed = None) -> LinearDraws:
        """Return independent draws from this posterior, arranged as chains.

        Parameters
        ----------
        draws : int
            The number of draws in each chain.
        chains : int
            The number of chains.
        rng : int or Generator, optional
            The source of randomness.

        Returns
        -------
        LinearDraws
            The draws. Their attribute ``idata`` is ArviZ data.
        """
        shape = (*self._batch, checks.count("chains", chains), checks.count("draws", draws))
        theta = self._draw(chains * draws, checks.generator(rng))
        stats = prior_stats(self.model, self._columns, theta)

        def as_chains(values: Array) -> Array:
            return values.reshape(shape + values.shape[len(shape) - 1 :]) if values.ndim else values

        return LinearDraws(
            {name: as_chains(values) for name, values in theta.items()},
            model=LinearModel(self._columns),
            sample_stats={name: as_chains(values) for name, values in stats.items()},
            rows=training_rows(self),
            provenance=self.provenance,
            tempering=self._tempering,
            specification=self.model,
        )

    def plug_in(self) -> PointEstimate:
        """Return the posterior mean as a point estimate. A conjugate one is ridge regression."""
        return PointEstimate(
            self.mean, self._columns, noise_sd=self.noise_sd, provenance=self.provenance
        )

    @abstractmethod
    def loo(self) -> Array:
        """Return the exact log density of each training row given all the others, (..., n).

        A row of weight 0 is scored as a new row of weight 1. A penalty that was chosen from
        the data is held fixed. A row that alone determines a coefficient with a flat prior is NaN.
        """


def known_noise_sd(exact: ExactPosterior) -> float | None:
    """Return the noise sd if the model holds it fixed."""
    stated = getattr(exact.model, "noise_sd", None)
    return None if stated is None or isinstance(stated, Hyperprior) else float(stated)
