"""Known Gaussian classes: a truth to simulate from, and the best possible classifier for it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.data import Columns
from bayesridge._base.labels import check_order, check_rows, index_of, labels_of
from bayesridge._base.provenance import Provenance
from bayesridge.errors import InputError
from bayesridge.posterior.classifier import ProbabilisticClassifier, class_scores
from bayesridge.posterior.discriminant import ClassLaw, QuadraticClassifier, linear_discriminant
from bayesridge.truth.base import leading


class GaussianClasses(ProbabilisticClassifier):
    """A truth in which class k has probability proportions[k] and x ~ N(means[k], covs[k]).

    `classify` is the Bayes classifier: no rule has a lower expected error. The labels are -1 and
    +1 for two classes, and 0 to K - 1 for more, in the order of ``means``.

    Parameters
    ----------
    means : (K, d) array
        The mean of each of two or more classes.
    covs : (d, d) or (K, d, d) array, optional
        One covariance for all classes, or one each. By default it is the identity.
    proportions : (K,) array, optional
        The classes' probabilities, which are positive and sum to 1. By default they are equal.

    Examples
    --------
    >>> truth = GaussianClasses([[-1.0], [1.0]])
    >>> truth.classify([[-0.2], [3.0]]), round(truth.bayes_error_rate(), 4)
    (array([-1,  1]), 0.1587)
    """

    def __init__(
        self, means: ArrayLike, covs: ArrayLike | None = None, proportions: ArrayLike | None = None
    ) -> None:
        self.means = checks.numbers("means", means).copy()
        if self.means.ndim != 2 or len(self.means) < 2:
            raise InputError(
                f"means has shape {self.means.shape}. Pass one row for each of two or more "
                "classes, such as [[-1], [1]]."
            )
        count, self.n_features = self.means.shape
        for cov in covs if isinstance(covs, list | tuple) else [covs]:
            check_order(means=labels_of(means), covs=labels_of(cov), its_index=labels_of(cov, -2))
        check_rows(means=index_of(means, -2), proportions=index_of(proportions, -1))
        self.covs = _covariances(covs, count, self.n_features)
        self.proportions = _proportions(proportions, count)
        classes = np.array([-1, 1]) if count == 2 else np.arange(count)
        columns = Columns.named(labels_of(means), self.n_features, intercept=False)
        super().__init__(classes, columns, Provenance())
        self._roots = np.linalg.cholesky(self.covs)
        self._whiteners = np.linalg.inv(self._roots).mT
        self._shared = bool(np.all(self.covs == self.covs[0]))
        rule = linear_discriminant if self._shared else QuadraticClassifier
        whiteners = self._whiteners[0] if self._shared else self._whiteners
        law = ClassLaw(self.means, whiteners, self.proportions)
        self._rule = rule(classes, columns, self.provenance, law)

    def _scores(self, X: Array) -> Array:
        return class_scores(self._rule, X)

    def bayes_error_rate(self) -> float:
        """Return the exact error rate of `classify`, for two classes with one covariance.

        It is p0 Phi(t / D - D / 2) + p1 Phi(-t / D - D / 2), for the Mahalanobis distance D
        between the means and t = log(p1 / p0).
        """
        if len(self.classes) != 2 or not self._shared:
            raise InputError(
                "The Bayes error rate is exact only for two classes with a shared covariance. "
                "Estimate it: X, labels = truth.simulate(n), then (truth.classify(X) != labels)"
                ".mean()."
            )
        distance = np.linalg.norm((self.means[1] - self.means[0]) @ self._whiteners[0])
        if distance == 0:
            return float(self.proportions.min())
        shift = np.log(self.proportions[1] / self.proportions[0]) / distance
        return float(self.proportions @ ndtr(-self.classes * shift - distance / 2))

    def simulate(
        self, n: int, rng: Seed = None, replicates: int | None = None
    ) -> tuple[Array, Array]:
        """Draw independent rows and their labels.

        Parameters
        ----------
        n : int
            The number of rows.
        rng : int or numpy.random.Generator, optional
            The seed or source of the random numbers.
        replicates : int, optional
            The number of independent data sets, which become a leading axis.

        Returns
        -------
        X, labels : (..., n, d) and (..., n) arrays
            The inputs, and the class of each row.
        """
        shape, generator = (*leading(replicates), checks.count("n", n)), checks.generator(rng)
        index = generator.choice(len(self.classes), shape, p=self.proportions)
        X = generator.standard_normal((*shape, self.n_features))
        for k, (mean, root) in enumerate(zip(self.means, self._roots, strict=True)):
            X[index == k] = mean + X[index == k] @ root.T
        return X, self.classes[index]


def _covariances(covs: ArrayLike | None, count: int, d: int) -> Array:
    given = np.eye(d) if covs is None else checks.numbers("covs", covs)
    if given.shape not in ((d, d), (count, d, d)):
        raise InputError(
            f"covs has shape {given.shape}. Pass one matrix {(d, d)}, or one for each class, "
            f"{(count, d, d)}."
        )
    sd = np.sqrt(checks.positives("The diagonal of covs", np.diagonal(given, 0, -2, -1)))
    correlation = given / sd[..., None] / sd[..., None, :]
    if np.abs(correlation - correlation.mT).max() > 1e-10:
        raise InputError("covs is not symmetric. Pass covariance matrices, not their factors.")
    if np.linalg.eigvalsh(correlation).min() < 1e-12:
        raise InputError(
            "covs is singular or not positive definite. Drop the features that others determine, "
            "or add a little to the diagonal."
        )
    return np.broadcast_to((given + given.mT) / 2, (count, d, d))


def _proportions(proportions: ArrayLike | None, count: int) -> Array:
    if proportions is None:
        return np.full(count, 1 / count)
    shares = checks.positives("proportions", proportions)
    if shares.shape != (count,) or abs(shares.sum() - 1) > 1e-6:
        raise InputError(
            f"proportions has shape {shares.shape} and sum {shares.sum():g}. "
            f"Pass {count} numbers, one for each class, that sum to 1."
        )
    return np.asarray(shares / shares.sum())
