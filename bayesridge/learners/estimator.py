"""The conjugate model as a scikit-learn regressor."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.data import Rows, column_labels, design_matrix
from bayesridge._base.labels import Labels, check_order, check_rows, index_of, rows_of
from bayesridge.errors import InputError, missing_extra
from bayesridge.learners.exact.empirical_bayes import EmpiricalBayes, standardizing_prior
from bayesridge.learners.exact.unknown_noise import UnknownNoiseModel
from bayesridge.posterior.prior import Prior

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError:
    raise missing_extra("BayesRidgeRegressor", "sklearn") from None


class BayesRidgeRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`UnknownNoiseModel` as a scikit-learn regressor, for pipelines and searches.

    Unlike elsewhere in the package, sample weights are frequencies, as scikit-learn expects:
    weight 2 is the row twice.

    Parameters
    ----------
    penalty : float, optional
        The ridge penalty. By default `EmpiricalBayes` chooses it.
    fit_intercept : bool
        Whether to add an intercept with a flat prior.
    standardize : bool
        Whether to penalise each coefficient in units of its column's sd.

    Attributes
    ----------
    coef_ : (d,)
        The posterior mean of the slopes.
    intercept_ : float
        The posterior mean of the intercept, or 0 if there is none.
    penalty_ : float
        The penalty that was given or chosen.
    noise_sd_ : float
        The estimate of the noise sd.

    Examples
    --------
    >>> regressor = BayesRidgeRegressor(penalty=1.0, fit_intercept=False).fit([[1], [2]], [1, 3])
    >>> regressor.coef_
    array([1.16666667])
    """

    def __init__(
        self, penalty: float | None = None, *, fit_intercept: bool = True, standardize: bool = False
    ) -> None:
        self.penalty, self.fit_intercept, self.standardize = penalty, fit_intercept, standardize

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the data, and forget any earlier rows.

        Parameters
        ----------
        X : (n, d)
            The inputs of one data set.
        y : (n,)
            The targets.
        sample_weight : float or (n,), optional
            How many times each row counts.

        Returns
        -------
        BayesRidgeRegressor
            This estimator, fitted.
        """
        least = 2 + bool(self.fit_intercept) * (self.penalty is None)
        self._labels: Labels = None
        X, y, weights = self._checked(X, y, sample_weight, ensure_min_samples=least)
        return self._solve(Rows.of(X, y, weights, self.fit_intercept).copy())

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows. The result equals one fit on all of them, which are kept and fitted again.

        Parameters
        ----------
        X : (n, d)
            The new inputs.
        y : (n,)
            Their targets.
        sample_weight : float or (n,), optional
            How many times each row counts.

        Returns
        -------
        BayesRidgeRegressor
            This estimator, fitted on all rows so far.
        """
        if not hasattr(self, "_posterior"):
            return self.fit(X, y, sample_weight)
        more = self._checked(X, y, sample_weight, reset=False)
        return self._solve(self._posterior._rows.extend(*more))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R^2, as scikit-learn does, unless the labels of the rows disagree.

        Parameters
        ----------
        X : (m, d)
            The rows to predict.
        y : (m,)
            Their targets.
        sample_weight : (m,), optional
            The weight of each row.

        Returns
        -------
        float
            One less the squared error over the variance of y.
        """
        check_rows(X=index_of(X, -2), y=rows_of(y), sample_weight=rows_of(sample_weight))
        return float(super().score(X, y, sample_weight))

    def _checked(self, X: Any, y: Any, weights: Any, **options: Any) -> tuple[Any, Any, Any]:
        """Apply scikit-learn's checks, then ours, since it drops labels and masks."""
        design, values = validate_data(self, X, y, y_numeric=True, **options)
        self._check_columns(X)
        self._labels = self._labels or column_labels(X)
        check_rows(X=index_of(X, -2), y=rows_of(y), sample_weight=rows_of(weights))
        checks.numbers("y", y)
        return design, values, _weights(weights, values)

    def _check_columns(self, X: Any) -> None:
        design_matrix(X)
        check_order(X=column_labels(X), fit=self._labels)

    def _solve(self, rows: Rows) -> Self:
        rows, intercept = replace(rows, frequencies=True), rows.columns.intercept
        learner: Any = EmpiricalBayes(standardize=self.standardize, intercept=intercept)
        if self.penalty is not None:
            unit_prior = standardizing_prior(rows) if self.standardize else Prior()
            learner = UnknownNoiseModel(self.penalty, unit_prior=unit_prior, intercept=intercept)
        self._posterior: Any = learner._fit(rows)
        self.coef_ = self._posterior.mean[int(intercept) :]
        self.intercept_ = float(self._posterior.mean[0]) * intercept
        self.penalty_, self.noise_sd_ = self._posterior.model.penalty, self._posterior.noise_sd
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Return the predictive mean at new rows.

        Parameters
        ----------
        X : (m, d)
            The rows, with the columns of the fit.
        return_std : bool
            Whether to return the sd as well.

        Returns
        -------
        mean : (m,)
            The predictive mean.
        sd : (m,)
            The sd of a new observation, noise included. It is returned only if ``return_std``.
        """
        check_is_fitted(self)
        predictive = self._posterior.predict(validate_data(self, X, reset=False))
        self._check_columns(X)
        return (predictive.mean, predictive.sd) if return_std else predictive.mean


def _weights(sample_weight: Any, y: Any) -> Any:
    if sample_weight is None:
        return None
    weights = checks.numbers("sample_weight", sample_weight)
    if weights.ndim > 1:
        raise InputError(f"sample_weight must be flat, but has shape {weights.shape}.")
    if not weights.any():
        raise InputError("sample_weight must contain at least one non-zero number.")
    return weights if weights.ndim else np.full(len(y), weights)
