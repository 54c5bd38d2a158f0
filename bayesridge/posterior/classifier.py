"""Rules that give each class a score and pick the highest, whether fitted or known."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from bayesridge._base.arrays import Array
from bayesridge._base.data import Columns
from bayesridge._base.provenance import Provenance
from bayesridge.errors import InputError
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.observed import observed
from bayesridge.posterior.predictive import GaussianPredictive, Predictive, at_rows_of


class Classifier(ABC):
    """A score for each of K classes.

    Attributes
    ----------
    classes : (K,)
        The labels, sorted.
    provenance : Provenance
        The training rows, if it was fitted, so that a test-set bound on them is refused.
    """

    def __init__(self, classes: Array, columns: Columns, provenance: Provenance) -> None:
        self.classes, self._columns, self.provenance = classes, columns, provenance

    @abstractmethod
    def _scores(self, X: Array) -> Array:
        """Return the scores (..., m, K), which matter only up to a constant in each row."""

    def classify(self, X: ArrayLike) -> Array:
        """Return the label with the highest score at each row.

        Parameters
        ----------
        X : (..., m, d)
            The rows, with the columns of the fit. An intercept needs no column.

        Returns
        -------
        (..., m)
            Labels from ``classes``. A tie goes to the first.
        """
        return np.asarray(self.classes[class_scores(self, X).argmax(axis=-1)])

    def predict(self, X: ArrayLike) -> GaussianPredictive:
        """Return one score for each row, which is positive for ``classes[1]``.

        It needs exactly two classes. The score is the log-odds if the classifier has probabilities.

        Parameters
        ----------
        X : (..., m, d)
            The rows, with the columns of the fit. An intercept needs no column.

        Returns
        -------
        GaussianPredictive
            The scores (..., m) as its mean, with variance 0.
        """
        if len(self.classes) != 2:
            raise InputError(
                f"predict gives one score, which needs two classes, not {len(self.classes)}. "
                "Use classify."
            )
        scores = class_scores(self, X)
        return at_rows_of(X, GaussianPredictive(scores[..., 1] - scores[..., 0]))

    def __repr__(self) -> str:
        features = len(self._columns.features)
        return f"{type(self).__name__}(classes={self.classes.tolist()}, n_features={features})"


def class_scores(classifier: Classifier, X: ArrayLike) -> Array:
    """Return each class's score (..., m, K) at rows that are checked first."""
    rows = classifier._columns.check(X)
    with np.errstate(over="ignore", invalid="ignore"):
        scores = classifier._scores(rows)
    if not np.isfinite(scores).all():
        raise InputError("X is so far from the classes that scores overflow. Check its units.")
    return scores


class ProbabilisticClassifier(Classifier):
    """A classifier whose scores are log probabilities."""

    def probabilities(self, X: ArrayLike) -> Array:
        """Return the probability of each class at each row.

        Parameters
        ----------
        X : (..., m, d)
            The rows, with the columns of the fit. An intercept needs no column.

        Returns
        -------
        (..., m, K)
            P(class | x), in the order of ``classes``.
        """
        return np.asarray(softmax(class_scores(self, X), axis=-1))


def for_targets(fit: object, predicted: Predictive, *, log_odds: bool = False) -> Predictive:
    """Return what a fit's ``predict`` gave, with a classifier's log-odds as a Bernoulli.

    Whatever scores a fit passes its predictions through here, since log-odds predict no target.
    ``log_odds`` is for a fit of another class, whose learner declares that it gives them.
    """
    if not (log_odds or isinstance(fit, ProbabilisticClassifier)):
        return predicted
    if predicted.likelihood != GAUSSIAN:
        return predicted
    return observed(predicted, Bernoulli())


class LinearClassifier(Classifier):
    """A classifier whose scores x'w are linear in the inputs.

    Attributes
    ----------
    mean : (p,) for two classes, or (K, p)
        The coefficients, the intercept first. With two classes they favour ``classes[1]``.
    encoding, certificate : optional
        As for a `CoefficientPosterior`, if it came from `certify_table`.
    """

    encoding: Any = None
    certificate: dict[str, Any] | None = None

    def __init__(self, classes: Array, columns: Columns, seen: Provenance, mean: Array) -> None:
        super().__init__(classes, columns, seen)
        self.mean = mean

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the coefficients, the intercept first."""
        return self._columns.names

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the columns that it takes, which leave out an intercept."""
        return self._columns.features

    def _scores(self, X: Array) -> Array:
        scores: Array = self._columns.design(X) @ self.mean.T
        return scores if self.mean.ndim == 2 else np.stack([np.zeros_like(scores), scores], -1)


class LogLinearClassifier(LinearClassifier, ProbabilisticClassifier):
    """A classifier whose log-odds are linear in x, as in logistic regression and LDA."""
