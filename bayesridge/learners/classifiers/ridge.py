"""Classification by ridge regression on coded labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesridge.learners.classifiers.labels import Labelled, Penalised
from bayesridge.learners.ridge import Ridge
from bayesridge.learners.traits import Traits
from bayesridge.posterior.classifier import LinearClassifier


@dataclass(frozen=True)
class RidgeClassifier(Penalised):
    """`Ridge` on the targets -1 and +1 for two classes, and on one-hot targets for more.

    Each score minimises |target - X w|^2 + penalty |w|^2. Scores are not log-odds, so the fit has
    no probabilities.

    Parameters
    ----------
    penalty : float
        The weight of the penalty on the coefficients, at least 0.
    intercept : bool
        Whether to add a first coefficient that is not penalised.

    Examples
    --------
    >>> fit = RidgeClassifier(penalty=2.0).fit([[-1], [1]], ["no", "yes"])
    >>> fit.mean, fit.classify([[3]]).tolist()
    (array([0.5]), ['yes'])
    """

    traits = Traits(task="labels")

    def fit(self, X: ArrayLike, labels: ArrayLike) -> LinearClassifier:
        """Code the labels as numbers, and fit ridge regression to them.

        Parameters
        ----------
        X : (n, d) array
            The inputs of one data set.
        labels : (n,) array
            The class of each row, of any type that can be sorted.

        Returns
        -------
        LinearClassifier
            The fitted classifier, which picks the class of highest score.
        """
        data = Labelled.of(X, labels, self.intercept)
        count = len(data.classes)
        code = np.array([-1.0, 1.0]) if count == 2 else np.eye(count)
        fit = Ridge(self.penalty, intercept=self.intercept).fit(data.X, code[..., data.index])
        return LinearClassifier(data.classes, data.columns, data.provenance, fit.mean)
