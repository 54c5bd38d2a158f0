"""Real data in the place of a known truth."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.data import Rows
from bayesridge._base.labels import check_rows, index_of, rows_of
from bayesridge.errors import InputError
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.posterior.likelihoods.base import Likelihood, check_likelihood
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN


class Resampled:
    """One real data set, which a study splits at random into training and test rows.

    A replicate trains on n rows drawn without replacement, and tests on up to ``test_rows`` of the
    others. The splits overlap, so a study widens its standard errors to describe the population
    that the rows came from. Metrics that need a known truth are refused.

    Parameters
    ----------
    X : (N, d) array or DataFrame
        The inputs, as numbers.
    y : (N,) array
        The targets. They are two classes if they are 0 and 1, -1 and +1, or two words, of which
        the later in the alphabet counts as 1.
    standardize : bool
        Whether to centre and scale each column by the mean and sd of each training part. A column
        that is constant there becomes 0, so learners need an intercept.
    likelihood : optional
        ``likelihoods.Poisson()`` says that the targets are counts, so that log loss and intervals
        are those of counts.

    Notes
    -----
    A standard error is that of the replicates times sqrt(1 + R m / (N - m)), for R replicates and
    the m rows that a metric averages over. The metrics are the Gibbs and Bayes errors,
    ``coverage``, ``width``, ``mean_width``, ``waic`` and your own, and without standardising also
    the certificates. Learners get X as a plain array, so a pipeline picks columns by position.

    Examples
    --------
    >>> Resampled([[1.0], [2.0], [4.0]], [0.5, 1.5, 2.0])
    Resampled(3 rows, 1 features)
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        standardize: bool = False,
        likelihood: Likelihood | None = None,
    ) -> None:
        check_rows(X=index_of(X, -2), y=rows_of(y))
        rows = Rows.of(X, _as_numbers(y))
        if rows.batch:
            raise InputError(f"Resampled takes one data set, but got replicates {rows.batch}.")
        classes = np.unique(rows.y).tolist() in ([0, 1], [-1, 1])
        usual = Bernoulli() if classes else GAUSSIAN
        self.likelihood = usual if likelihood is None else check_likelihood(likelihood)
        self.X, self.y = rows.X.copy(), self.likelihood.coded(rows.y).copy()
        self.standardize = checks.flag("standardize", standardize)
        self.n_features, self._labels = rows.X.shape[1], rows.columns.given

    def __repr__(self) -> str:
        return f"Resampled({len(self.y)} rows, {self.n_features} features)"


def _as_numbers(y: Any) -> Any:
    values = np.asarray(y)
    if values.dtype.kind not in "UO" or not any(isinstance(v, str) for v in values.flat):
        return y
    if not all(isinstance(v, str) for v in values.flat):
        raise InputError("y holds words beside missing values or numbers. Drop those rows.")
    words, codes = np.unique(values, return_inverse=True)
    if len(words) != 2:
        raise InputError(
            f"y holds {len(words)} different words, such as {words[:3].tolist()}. "
            "A study takes numbers or two classes."
        )
    return codes.reshape(values.shape)


def held_out_count(data: Resampled, n: int, test_rows: int) -> int:
    """Return the number of rows that score a fit on n others."""
    if n >= len(data.y):
        raise InputError(
            f"Training on {n} rows leaves none of the {len(data.y)} to test on. Use smaller sizes."
        )
    return min(test_rows, len(data.y) - n)


def splits(
    data: Resampled, n: int, test_rows: int, generators: list[np.random.Generator]
) -> tuple[Array, Array, Array, Array]:
    """Return X and y of a training part and of a test part, for each generator."""
    size = n + held_out_count(data, n, test_rows)
    picked = np.stack([g.choice(len(data.y), size, replace=False) for g in generators])
    X, y = data.X[picked], data.y[picked]
    if data.standardize:
        varies = np.ptp(X[:, :n], axis=1, keepdims=True) > 0
        spread = np.where(varies, X[:, :n].std(axis=1, keepdims=True), np.inf)
        X = (X - X[:, :n].mean(axis=1, keepdims=True)) / spread
    return X[:, :n], y[:, :n], X[:, n:], y[:, n:]
