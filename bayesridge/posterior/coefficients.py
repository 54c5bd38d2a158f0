"""Posteriors over the coefficients of a linear model: what they share, and the Gaussian one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from bayesridge._base import arrays, checks
from bayesridge._base.arrays import Array, PerReplicate, Seed, per_replicate, trailing, vecmat
from bayesridge._base.copies import replaced
from bayesridge._base.data import Columns, Rows
from bayesridge._base.labels import Labels, index_of
from bayesridge._base.provenance import Provenance, provenance_of
from bayesridge._base.text import as_html, printable_lines
from bayesridge._linalg.root import Normal, Root
from bayesridge.errors import InputError
from bayesridge.posterior.contrast import Contrast
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN, stated
from bayesridge.posterior.misfit import misfit_of, some_rows
from bayesridge.posterior.model import LinearModel, Parameters
from bayesridge.posterior.observed import observed
from bayesridge.posterior.predictive import GaussianPredictive, Predictive
from bayesridge.posterior.prior import (
    Prior,
    aligned,
    as_normal,
    check_prior,
    covariance_root,
    derived_prior,
)
from bayesridge.posterior.summary import summary_table, summary_text

if TYPE_CHECKING:
    import pandas as pd


class CoefficientPosterior(ABC):
    """A distribution over p coefficients, the intercept first if there is one.

    Attributes
    ----------
    mean : (..., p)
        The posterior mean.
    provenance : Provenance
        Every row that is known to have shaped this posterior.
    likelihood
        How an observation arises from its linear predictor: Gaussian, or one of
        `bayesridge.likelihoods`.
    encoding : optional
        How a table's columns become the features, if the posterior came from `fit_table`.
    certificate : dict, optional
        Its guarantee as plain values, if it is the predictor of `certify_table`.
    """

    likelihood: Likelihood = GAUSSIAN
    encoding: Any = None
    certificate: dict[str, Any] | None = None
    _tempering = 1.0
    _rows: Rows | None = None

    def __init__(self, mean: Array, columns: Columns, provenance: Provenance | None) -> None:
        self.mean, self._columns = mean, columns
        if provenance is not None:
            self.provenance = provenance

    @cached_property
    def provenance(self) -> Provenance:
        return Provenance()

    @cached_property
    def misfit(self) -> str:
        """A sentence if the fit's predictive intervals miss too many of its rows, or else ""."""
        rows = training_rows(self)
        if rows is None or self._batch or is_weighted(self):
            return ""
        checked = some_rows(len(rows.y))
        fitted = len(self.names) * len(checked) // len(rows.y)
        return misfit_of(self.predict(rows.X[checked]), rows.y[checked], coefficients=fitted)

    @property
    @abstractmethod
    def cov(self) -> Array:
        """The posterior covariance of the coefficients, (..., p, p)."""

    @abstractmethod
    def gaussian(self) -> "GaussianPosterior":
        """Return the Gaussian with this mean and covariance, which PAC-Bayes bounds are about."""

    @abstractmethod
    def _predict(self, X: Array) -> Predictive: ...

    def _quantile(self, probability: float) -> Array:
        """Return each coefficient's quantile. A posterior that is not Gaussian overrides this."""
        return np.asarray(self.mean + ndtri(probability) * self.sd)

    @abstractmethod
    def _draw(self, size: int, rng: np.random.Generator) -> Parameters:
        """Return independent draws of the coefficients ``w``, and of any other parameter."""

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the coefficients, the intercept first."""
        return self._columns.names

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the columns that have a coefficient. An offset has none."""
        return self._columns.features

    @property
    def sd(self) -> Array:
        """The posterior standard deviation of each coefficient, (..., p)."""
        return np.asarray(np.sqrt(np.diagonal(self.cov, axis1=-2, axis2=-1)))

    @property
    def _batch(self) -> tuple[int, ...]:
        return self.mean.shape[:-1]

    def predict(self, X: ArrayLike | Rows) -> Predictive:
        """Return the predictive distribution at new rows.

        Parameters
        ----------
        X : (..., m, d)
            The rows, with the columns of the fit. An intercept needs no column.

        Returns
        -------
        Predictive
            The distribution of the linear predictor x'w, and of a new observation, at each row.
        """
        rows = self._columns.check(X)
        checks.replicate_shape(posterior=self._batch, X=rows.shape[:-2])
        linear = self._predict(rows)
        return replaced(
            observed(linear, self.likelihood),
            _index=index_of(X, -2),
            _jointly=partial(self._observe, rows, linear),
        )

    def _observe(self, X: Array, linear: Predictive, size: int, rng: np.random.Generator) -> Array:
        """Return new targets (..., size, m), each row of them from one draw of the parameters."""
        # X is not copied, since it can be large.
        rounding = 1e-9 * vecmat(np.abs(self.mean), np.abs(self._columns.design(X)).mT)
        if np.any(np.abs(self._scores(X) - linear.mean) > rounding):
            raise InputError("X has changed since predict saw it. Call predict again.")
        model = LinearModel(self._columns, self.likelihood)
        return model.simulate(self._draw(size, rng), X, rng).mT

    def _combined(self, weights: Array) -> Predictive:
        """Return the law of weights (m, p) times the coefficients. By default it is Gaussian."""
        variance = np.einsum("mp,...pq,mq->...m", weights, self.cov, weights)
        return GaussianPredictive(vecmat(self.mean, weights.T), np.maximum(variance, 0.0))

    def contrast(self, weights: Mapping[str, float] | ArrayLike) -> Contrast:
        """Return the posterior of a weighted sum of the coefficients, such as a difference.

        Parameters
        ----------
        weights : dict, Series or (p,) array
            The weight of each coefficient, by name or in order. One that is not named has weight 0.

        Returns
        -------
        Contrast
            It has ``mean``, ``sd``, ``interval(level)`` and ``probability_positive``.
        """
        if hasattr(weights, "items"):
            given = {str(name): weight for name, weight in weights.items()}
            for name in given:
                checks.choice("coefficient", name, self.names)
            weights = [given.get(name, 0) for name in self.names]
        row = checks.numbers("weights", weights)
        if row.shape != (len(self.names),) or not row.any():
            raise InputError(
                f"weights must give a number to each of {len(self.names)} coefficients, not all "
                f"of them 0. Name them, as in {{{self.names[-1]!r}: 1}}."
            )
        terms = (
            f"{weight:+g} {name}" for name, weight in zip(self.names, row, strict=True) if weight
        )
        return Contrast(" ".join(terms), self._combined(row[None]))

    def _scores(self, X: Array) -> Array:
        return np.asarray(vecmat(self.mean, self._columns.design(X).mT) + self._columns.offsets(X))

    def sample(self, size: int, rng: Seed = None) -> Array:
        """Draw coefficient vectors independently from the posterior.

        A posterior that is given by draws resamples them with replacement.

        Parameters
        ----------
        size : int
            The number of draws for each replicate.
        rng : int or Generator, optional
            The source of randomness.

        Returns
        -------
        (..., size, p)
            The draws.
        """
        return self._draw(checks.count("size", size), checks.generator(rng))["w"]

    def interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """Return the equal-tailed credible interval of each coefficient.

        Parameters
        ----------
        level : float
            The probability inside each interval, between 0 and 1.

        Returns
        -------
        lower, upper : (..., p)
            The ends of the intervals.
        """
        tail = (1 - checks.probability("level", level)) / 2
        return self._quantile(tail), self._quantile(1 - tail)

    def summary(self, level: float = 0.9) -> "pd.DataFrame":
        """Return a table of each coefficient's mean, sd and credible interval.

        Parameters
        ----------
        level : float
            The probability inside each interval, between 0 and 1.

        Returns
        -------
        DataFrame
            The columns mean, sd, lower and upper, with a row for each coefficient and replicate.
        """
        return summary_table(
            self.names, kind="coef", mean=self.mean, sd=self.sd, interval=self.interval(level)
        )

    def as_prior(self) -> Prior:
        """Return `gaussian` as a prior for new rows, which remembers the rows it came from."""
        return derived_prior(self.gaussian()._root, self.mean, self._columns.given_names, self)

    def __repr__(self) -> str:
        return printable_lines(f"{self.misfit}\n{coefficient_table(self)}".lstrip())

    def _repr_html_(self) -> Any:
        if self._batch or len(self.names) > 200:
            return None
        if self.misfit:
            return as_html(self.misfit, self.summary())
        return self.summary()._repr_html_()


def coefficient_table(posterior: CoefficientPosterior) -> str:
    """Return a title, and the coefficients of one data set if they are not too many."""
    title = f"{type(posterior).__name__} over {len(posterior.names)} coefficients"
    if posterior._batch:
        return f"{title}, replicates {posterior._batch}"
    if len(posterior.names) > 200:
        return title
    return summary_text(title, posterior.summary())


class GaussianPosterior(CoefficientPosterior):
    """The posterior N(mean, cov), such as your own, or the Gaussian fitted to draws.

    Parameters
    ----------
    mean : (..., p)
        The mean of the coefficients. Leading axes are replicates.
    cov : (..., p, p)
        Their covariance, which must be positive definite.
    noise_sd : float or (...), optional
        The noise sd. Only densities and intervals for a new observation need it.
    names : list of str, optional
        The columns of X, which `predict` then checks. By default they are the labels of a pandas
        ``mean`` or ``cov``, which are matched by name.
    intercept : bool
        Whether the first coefficient is an intercept that has no column in X.
    provenance : Provenance, optional
        The rows that it was learnt from, so that certificates can refuse to reuse them.
    prior : Prior, optional
        The prior to certify it against. It is only kept, as the attribute ``prior``.
    about : str
        What a bound calls this distribution.
    likelihood : optional
        One of `bayesridge.likelihoods`. Without one, `predict` gives x'w with Gaussian noise.

    Examples
    --------
    >>> GaussianPosterior([1.0, 2.0], [[1.0, 0.5], [0.5, 4.0]]).predict([[1, 1]]).score_variance
    array([6.])
    """

    def __init__(
        self,
        mean: ArrayLike,
        cov: ArrayLike | Root,
        *,
        noise_sd: ArrayLike | None = None,
        names: Sequence[str] | Columns | None = None,
        intercept: bool = False,
        provenance: Provenance | None = None,
        prior: Prior | None = None,
        about: str = "the posterior",
        likelihood: Likelihood | None = None,
    ) -> None:
        self.likelihood = stated(likelihood, noise_sd)
        centre, matrix, labels = aligned(mean, 0.0 if isinstance(cov, Root) else cov, "cov")
        centre = np.atleast_1d(centre)
        root = cov if isinstance(cov, Root) else covariance_root("cov", matrix, batched=True)
        noise = None if noise_sd is None else checks.sds("noise_sd", noise_sd).copy()
        p = centre.shape[-1]
        if p != root.values.shape[-1]:
            raise InputError(f"mean has {p} entries, so cov must be {p} x {p}. Check its shape.")
        shapes = {"noise_sd": getattr(noise, "shape", ()), "cov": root.batch}
        batch = checks.replicate_shape(mean=centre.shape[:-1], **shapes)
        if not isinstance(names, Columns):
            order, names = Columns.arranged(labels, names, p, checks.flag("intercept", intercept))
            centre, root = centre[..., order], root.reordered(order) if labels else root
        seen = provenance_of(provenance, prior)
        super().__init__(np.broadcast_to(centre, (*batch, p)).copy(), names, seen)
        self._root, self._noise_sd, self.prior, self.about = root, noise, prior, about

    @cached_property
    def cov(self) -> Array:
        p = len(self.names)
        root = self._root.matrix(p)
        return np.broadcast_to(root @ root.mT, (*self._batch, p, p))

    def gaussian(self) -> "GaussianPosterior":
        return self

    def kl(self, prior: Prior) -> PerReplicate:
        """Return the KL divergence from this posterior to a prior, in nats.

        For the posterior N(mu, C) and the prior N(m, S) it is (tr(S^-1 C) + (mu - m)' S^-1 (mu - m)
        - p + log det S - log det C) / 2.

        Parameters
        ----------
        prior : Prior
            A prior over all p coefficients, an intercept included.

        Returns
        -------
        float or (...)
            KL(posterior || prior) for each replicate.
        """
        check_prior("prior", prior)
        every_coefficient = Columns(self.names, self._columns.labelled)
        return per_replicate(normal_of(self).kl(as_normal(prior, every_coefficient)))

    def _predict(self, X: Array) -> Predictive:
        variance = arrays.squared_norm(self._root.whiten_features(self._columns.design(X)))
        noise = None if self._noise_sd is None else trailing(self._noise_sd) ** 2
        return GaussianPredictive(self._scores(X), variance, noise)

    def _draw(self, size: int, rng: np.random.Generator) -> Parameters:
        white = rng.standard_normal((*self._batch, size, len(self.names)))
        return with_known_noise(self.mean[..., None, :] + self._root.colour(white), self._noise_sd)


def with_known_noise(coef: Array, noise_sd: PerReplicate) -> Parameters:
    return {"w": coef} if noise_sd is None else {"w": coef, "noise_sd": trailing(noise_sd)}


def given_features(posterior: object) -> Labels:
    """Return the names of the columns that a posterior expects, if the user gave them."""
    if not isinstance(posterior, CoefficientPosterior) or not posterior._columns.labelled:
        return None
    return posterior._columns.inputs


def tempering_of(posterior: object) -> float:
    """Return the power of the likelihood in a posterior, which is 1 unless it is known."""
    return posterior._tempering if isinstance(posterior, CoefficientPosterior) else 1.0


def training_rows(posterior: object) -> Rows | None:
    """Return the rows that a posterior was fitted on, if it keeps them."""
    rows = posterior._rows if isinstance(posterior, CoefficientPosterior) else None
    return None if rows is None or rows.summarised else rows


def is_weighted(posterior: object) -> bool:
    """Return whether a posterior is known to have given some row a weight other than 1."""
    rows = training_rows(posterior)
    return rows is not None and not rows.frequencies and bool(np.any(rows.precisions != 1))


def normal_of(posterior: CoefficientPosterior) -> Normal:
    """Return the posterior's `gaussian` as plain linear algebra."""
    return Normal(posterior.mean, posterior.gaussian()._root)
