"""Ridge regression as a random variable: its exact bias and variance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, per_replicate
from bayesridge._base.data import column_labels
from bayesridge._base.labels import Labels
from bayesridge._base.text import show
from bayesridge._linalg.root import Root
from bayesridge.errors import InputError
from bayesridge.learners.ridge import Ridge
from bayesridge.posterior.prior import Prior
from bayesridge.theory.sampling_law import SamplingLaw
from bayesridge.truth.regression import Truth, check_additive, inputs_for, nonlinear_part


@dataclass(frozen=True, eq=False, repr=False)
class ErrorSplit:
    """The mean squared error of a new observation, split into noise, squared bias and variance.

    The squared bias is ``model_bias + estimation_bias``, both squared. The first is the distance
    from the truth to the best linear model on these rows, and the second from there to the mean
    fit.

    Attributes
    ----------
    noise : float or (...) array
        The true noise variance.
    squared_bias : float or (...) array
        The squared distance from the mean prediction to the true mean.
    variance : float or (...) array
        The variance of the prediction over the noise in the training targets.
    model_bias : float or (...) array
        The part of the squared bias that no linear model avoids.
    """

    noise: PerReplicate
    squared_bias: PerReplicate
    variance: PerReplicate
    model_bias: PerReplicate

    @property
    def estimation_bias(self) -> PerReplicate:
        """The part of the squared bias that the best linear model would avoid."""
        return per_replicate(np.maximum(self.squared_bias - self.model_bias, 0.0))

    @property
    def error(self) -> PerReplicate:
        """The mean squared error, ``noise + squared_bias + variance``."""
        return self.noise + self.squared_bias + self.variance

    def __repr__(self) -> str:
        return (
            f"error {show(self.error)} = noise {show(self.noise)} + squared bias "
            f"{show(self.squared_bias)} + variance {show(self.variance)}"
        )


def ridge_law(model: Ridge, truth: Truth, X: ArrayLike) -> "RidgeLaw":
    """Return the exact distribution of ``model.fit(X, y)`` over the noise in y.

    A truth whose coefficients are a distribution gives the average case: squared biases are
    averaged over it.

    Parameters
    ----------
    model : Ridge
        The estimator.
    truth : Truth
        The process that makes the targets.
    X : (..., n, d) array
        The training inputs.

    Returns
    -------
    RidgeLaw
        The mean and covariance of the coefficients, and the errors that follow from them.

    References
    ----------
    Ryota Tomioka, *Introduction to the analysis of learning algorithms: does Bayesianism save
    you?*, lecture slides, on the bias-variance decomposition.

    Examples
    --------
    >>> law = ridge_law(Ridge(penalty=0.0), Truth(coef=[2.0], noise_sd=1.0), [[1], [2]])
    >>> law.error_split([[1.0]])
    error 1.2 = noise 1 + squared bias 0 + variance 0.2
    """
    if not isinstance(model, Ridge):
        raise InputError(
            f"ridge_law needs a Ridge, but got {type(model).__name__}. For Bayesian models see "
            "bayes_risk, and for any other learner run_study."
        )
    check_additive(truth)
    return RidgeLaw(model, truth, inputs_for(truth, X).copy(), column_labels(X))


class RidgeLaw:
    """The distribution of a ridge estimate over the noise, as `ridge_law` returns it.

    With A = X'X + penalty I and true coefficients w, the mean is A^-1 X'X w and the covariance is
    noise_sd^2 A^-1 X'X A^-1.
    """

    def __init__(self, model: Ridge, truth: Truth, X: Array, labels: Labels = None) -> None:
        self._truth, self._intercept, self._labels = truth, model.intercept, labels
        penalties = np.array([float(model.penalty)])
        self._law = SamplingLaw(X, truth, Prior(), penalties, model.intercept)
        self._coefficients = self._law.of_coefficients()

    @cached_property
    def mean(self) -> Array:
        """The mean of the estimated coefficients, (..., p)."""
        true = self._law.true_mean + np.zeros(self._truth.n_features)
        if self._intercept:
            true = np.insert(true, 0, 0.0, axis=-1)
        return np.asarray(true + self._coefficients.bias[..., 0, :])

    @cached_property
    def cov(self) -> Array:
        """Their covariance over the noise, (..., p, p), whatever the true coefficients are."""
        factor = self._coefficients.noise_factor(0)
        return np.asarray(factor @ factor.mT)

    @property
    def squared_bias(self) -> PerReplicate:
        """The squared bias |mean - w|^2, in which a true intercept counts as 0."""
        return per_replicate(self._coefficients.squared_bias[..., 0, :].sum(axis=-1))

    @property
    def variance(self) -> PerReplicate:
        """The trace of ``cov``."""
        return per_replicate(self._coefficients.variance[..., 0, :].sum(axis=-1))

    @property
    def estimation_error(self) -> PerReplicate:
        """The expected squared error E |estimate - w|^2, which is ``squared_bias + variance``."""
        return self.squared_bias + self.variance

    def generalization_error(self, X: ArrayLike) -> Array:
        """Return E (prediction - true mean)^2 at each row.

        Parameters
        ----------
        X : (..., m, d) array
            The rows at which to predict.

        Returns
        -------
        (..., m) array
            The expected squared errors. Their roots are the frequentist error bars.
        """
        errors = self._law.at(inputs_for(self._truth, X, design=self._labels))
        return np.asarray((errors.squared_bias + errors.variance)[..., 0, :])

    def worst_case_error(self, X: ArrayLike, radius: float) -> Array:
        """Return the largest `generalization_error` over linear truths with |w| <= radius.

        Parameters
        ----------
        X : (..., m, d) array
            The rows at which to predict.
        radius : float
            The greatest length of the true coefficients, at least 0.

        Returns
        -------
        (..., m) array
            The error at each row, under the truth that is worst for that row.
        """
        errors = self._law.at(inputs_for(self._truth, X, design=self._labels))
        # The worst truth lies along the row's bias vector, whose length this computes.
        ball = Root(np.array([checks.positive("radius", radius, zero=True)]), diagonal=True)
        return np.asarray((errors.bias_from(ball) + errors.variance)[..., 0, :])

    def error_split(self, X: ArrayLike) -> ErrorSplit:
        """Split the error of a new observation into noise, squared bias and variance.

        The model bias needs many more rows than columns, since it fits the truth on them.

        Parameters
        ----------
        X : (..., m, d) array
            The rows at which to predict.

        Returns
        -------
        ErrorSplit
            The parts, averaged over the rows of X.
        """
        rows = inputs_for(self._truth, X, design=self._labels)
        errors, curve = self._law.at(rows), nonlinear_part(self._truth, rows)
        if curve.any():
            best_line = Ridge(0.0, intercept=self._intercept).fit(rows, curve)
            curve = curve - best_line.predict(rows).mean
        squared_bias = errors.squared_bias[..., 0, :]

        def over_rows(values: Array) -> PerReplicate:
            return per_replicate(values.mean(axis=-1), squared_bias.shape[:-1])

        return ErrorSplit(
            noise=over_rows(self._truth.sd(rows) ** 2),
            squared_bias=over_rows(squared_bias),
            variance=over_rows(errors.variance[..., 0, :]),
            model_bias=over_rows(curve**2),
        )

    def __repr__(self) -> str:
        return (
            f"RidgeLaw(estimation error {show(self.estimation_error)} = squared bias "
            f"{show(self.squared_bias)} + variance {show(self.variance)})"
        )
