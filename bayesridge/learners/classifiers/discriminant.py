"""Linear and quadratic discriminant analysis: the Bayes classifier with estimates plugged in."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._linalg.svd import careful_svd
from bayesridge.errors import InputError
from bayesridge.learners.classifiers.labels import Labelled, centred
from bayesridge.learners.traits import Traits
from bayesridge.posterior.classifier import LogLinearClassifier
from bayesridge.posterior.discriminant import ClassLaw, QuadraticClassifier, linear_discriminant


@dataclass(frozen=True)
class _Discriminant:
    shrinkage: float = 0.0

    traits = Traits(task="classification")

    def __post_init__(self) -> None:
        if not 0 <= checks.number("shrinkage", self.shrinkage) <= 1:
            raise InputError(f"shrinkage must lie between 0 and 1, but got {self.shrinkage}.")

    def _whitener(self, deviations: Array, centre: Array, whose: str) -> Array:
        """Return W such that W W' inverts the shrunk covariance, which is never formed."""
        n, d = deviations.shape
        if not deviations.any():
            raise InputError(
                f"The covariance {whose} is 0, since no two rows of a class differ. "
                "Add rows, or use LogisticRegression or RidgeClassifier."
            )
        kept = np.sqrt(1 - self.shrinkage)
        sphere = np.sqrt(self.shrinkage * np.mean(deviations**2)) * np.eye(d)
        root = np.vstack([kept * deviations / np.sqrt(n), sphere])
        _, values, right = careful_svd(root, None, kept * np.abs(centre))
        if len(values) < d:
            raise InputError(
                f"The covariance {whose} is singular: {n} rows vary in only {len(values)} of {d} "
                f"directions. Pass a shrinkage above {self.shrinkage:g}, such as 0.1, or drop "
                "constant and redundant columns."
            )
        return np.asarray(right / values)


def _moments(data: Labelled) -> tuple[Array, tuple[Array, ...], Array]:
    """Return each class's mean, its rows' deviations from it, and its share of the rows."""
    groups = (centred(data.X[data.index == k]) for k in range(len(data.classes)))
    means, deviations = zip(*groups, strict=True)
    return np.array(means), deviations, np.bincount(data.index) / len(data.index)


@dataclass(frozen=True)
class LDA(_Discriminant):
    """Linear discriminant analysis: `GaussianClasses` with one covariance, by maximum likelihood.

    The covariance S is the sum of (x - class mean)(x - class mean)' over n, not over n - K.
    The boundaries are linear, and always have an intercept.

    Parameters
    ----------
    shrinkage : float
        A number from 0 to 1 that replaces S by (1 - shrinkage) S + shrinkage (tr S / d) I, the
        remedy for a singular S. Above 0 the fit depends on the columns' units.

    References
    ----------
    *Bias-Variance & Learning Theory*, lecture slides of CS 534: Machine Learning, on linear
    discriminant analysis.

    Examples
    --------
    >>> LDA().fit([[0], [2], [4], [6]], ["a", "a", "b", "b"]).mean
    array([-12.,   4.])
    """

    def fit(self, X: ArrayLike, labels: ArrayLike) -> LogLinearClassifier:
        """Estimate the classes' means and proportions, and their shared covariance.

        Parameters
        ----------
        X : (n, d) array
            The inputs of one data set.
        labels : (n,) array
            The class of each row, of any type that can be sorted.

        Returns
        -------
        LogLinearClassifier
            The Bayes classifier for those estimates.
        """
        data = Labelled.of(X, labels)
        means, deviations, shares = _moments(data)
        whitener = self._whitener(np.vstack(deviations), shares @ np.abs(means), "within classes")
        return linear_discriminant(
            data.classes, data.columns, data.provenance, ClassLaw(means, whitener, shares)
        )


@dataclass(frozen=True)
class QDA(_Discriminant):
    """Quadratic discriminant analysis: `GaussianClasses` with a covariance for each class.

    The estimates are those of maximum likelihood, so a class's covariance S is the mean of (x -
    class mean)(x - class mean)' over its rows.

    Parameters
    ----------
    shrinkage : float
        A number from 0 to 1 that replaces each S by (1 - shrinkage) S + shrinkage (tr S / d) I, the
        remedy for a singular S. Above 0 the fit depends on the columns' units.

    References
    ----------
    *Bias-Variance & Learning Theory*, lecture slides of CS 534: Machine Learning, on quadratic
    discriminant analysis.

    Examples
    --------
    >>> QDA().fit([[-1], [1], [-5], [5]], [0, 0, 1, 1]).classify([[-4], [0], [4]])
    array([1, 0, 1])
    """

    def fit(self, X: ArrayLike, labels: ArrayLike) -> QuadraticClassifier:
        """Estimate each class's mean, proportion and covariance.

        Parameters
        ----------
        X : (n, d) array
            The inputs of one data set.
        labels : (n,) array
            The class of each row, of any type that can be sorted.

        Returns
        -------
        QuadraticClassifier
            The Bayes classifier for those estimates, with ``classify`` and ``probabilities``.
        """
        data = Labelled.of(X, labels)
        means, deviations, shares = _moments(data)
        whiteners = [
            self._whitener(rows, mean, f"of class {label}")
            for rows, mean, label in zip(deviations, means, data.classes, strict=True)
        ]
        return QuadraticClassifier(
            data.classes,
            data.columns,
            data.provenance,
            ClassLaw(means, np.array(whiteners), shares),
        )
