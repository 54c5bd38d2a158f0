"""Logistic regression with an L2 penalty, by Newton's method."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.special import log_softmax, logsumexp, softmax

from bayesridge._base.arrays import Array
from bayesridge._linalg.svd import careful_svd
from bayesridge.errors import InputError
from bayesridge.learners.classifiers.labels import Labelled, Penalised, centred
from bayesridge.learners.traits import Traits
from bayesridge.posterior.classifier import LogLinearClassifier

_MOST_STEPS = 200
# The Hessian has a block for every pair of classes, so beyond this many it is never formed.
_FEW_CLASSES = 10


@dataclass(frozen=True)
class LogisticRegression(Penalised):
    """Logistic regression: the minimiser of -sum log P(label | x) + penalty |w|^2 / 2.

    For two classes the log-odds of ``classes[1]`` are x'w. For more, each class has its own w,
    these sum to 0, and P is the softmax of the scores. This is the posterior mode under
    w ~ N(0, I / penalty), and scikit-learn's fit at C = 1 / penalty.

    Penalty 0 is maximum likelihood, of least norm when the columns do not determine it. It is
    refused when a hyperplane separates classes, since there is then no maximum.

    Parameters
    ----------
    penalty : float
        The weight of the penalty on the coefficients, at least 0.
    intercept : bool
        Whether to add a first coefficient that is not penalised.

    Notes
    -----
    For K classes a Newton step costs n (K d)^2, which is slow for many classes with hundreds of
    features.

    Examples
    --------
    >>> fit = LogisticRegression(penalty=0.0).fit([[1], [1], [1], [1]], ["a", "b", "b", "b"])
    >>> fit.probabilities([[1]])
    array([[0.25, 0.75]])
    """

    traits = Traits(task="classification")

    def fit(self, X: ArrayLike, labels: ArrayLike) -> LogLinearClassifier:
        """Find the coefficients by Newton's method.

        Parameters
        ----------
        X : (n, d) array
            The inputs of one data set.
        labels : (n,) array
            The class of each row, of any type that can be sorted.

        Returns
        -------
        LogLinearClassifier
            The fitted classifier, which gives labels and probabilities.
        """
        data = Labelled.of(X, labels, self.intercept)
        (n, d), count = data.X.shape, len(data.classes)
        centre, Z = centred(data.X) if self.intercept else (np.zeros(d), data.X)
        # On an orthonormal basis, neither the columns' units nor their collinearity matter.
        constant = np.full(n, n**-0.5) if self.intercept else None
        basis, values, right = careful_svd(Z, constant, np.sqrt(n) * np.abs(centre))
        to_coef, penalties = right / values, self.penalty / values / values
        if constant is not None:
            basis, penalties = np.column_stack([constant, basis]), np.r_[0.0, penalties]
            to_coef = np.block([[constant[0], -centre @ to_coef], [np.zeros((d, 1)), to_coef]])
        # K scores have K - 1 free directions; orthonormal contrasts keep the penalty's form.
        code = np.array([[0.0], [1.0]]) if count == 2 else linalg.helmert(count).T
        if count > _FEW_CLASSES and self.penalty > 0:
            solution = _minimise_many(basis, code, data.index, penalties)
        else:
            solution = _minimise(basis, code - code[data.index, None], penalties)
        if solution is None:
            raise InputError(
                f"At penalty {self.penalty:g} the coefficients grow without settling, because a "
                "hyperplane separates some of the classes, or nearly so. Pass a larger penalty, "
                "such as 1 on standardised columns."
            )
        coef = code @ solution @ to_coef.T
        return LogLinearClassifier(
            data.classes, data.columns, data.provenance, coef[1] if count == 2 else coef
        )


def _minimise(basis: Array, contrasts: Array, penalties: Array) -> Array | None:
    """Return the best coefficients (K - 1, r) on ``basis`` (n, r), or None if there are none.

    ``contrasts`` (n, K, K - 1) gives each class's score less that of the row's own class, so
    that no probability near 1 is ever subtracted from 1.
    """

    def scores(coef: Array) -> Array:
        return np.asarray(np.einsum("nka,an->nk", contrasts, coef @ basis.T))

    def objective(coef: Array) -> float:
        return float(logsumexp(scores(coef), axis=1).sum() + np.sum(penalties * coef**2) / 2)

    coef = np.zeros((contrasts.shape[-1], len(penalties)))
    for _ in range(_MOST_STEPS):
        value = objective(coef)
        # A total loss this small leaves every row on its own side.
        if value < np.log(2) / 2 and not penalties.any():
            return None
        step = _newton_step(basis, contrasts, softmax(scores(coef), axis=1), penalties, coef)
        if step is None:
            return None
        # Judged on the scores: under separation the objective settles, but they never do.
        if np.all(np.abs(scores(step)) < 1e-6 * (1 + np.abs(scores(coef)))):
            return np.asarray(coef + step)
        while objective(coef + step) > value * (1 + 1e-12):
            step = step / 2
        coef = coef + step
    return None


def _minimise_many(basis: Array, code: Array, labels: Array, penalties: Array) -> Array | None:
    """Return what `_minimise` does, by Newton steps that conjugate gradients solve for."""
    from scipy.optimize import minimize

    shape, rows = (len(code) - 1, len(penalties)), np.arange(len(labels))
    # In these units the Hessian is about the identity while the classes are equally likely.
    unit = 1 / np.sqrt(1 / len(code) + penalties)
    basis, penalties = basis * unit, penalties * unit**2

    def scores(flat: Array) -> Array:
        return np.asarray(basis @ (code @ flat.reshape(shape)).T)

    def pulled_back(by_score: Array, flat: Array) -> Array:
        return np.ravel(code.T @ (by_score.T @ basis) + penalties * flat.reshape(shape))

    @lru_cache(maxsize=1)
    def log_chances(point: bytes) -> tuple[Array, Array]:
        logs = log_softmax(scores(np.frombuffer(point)), axis=1)
        return logs, np.exp(logs)

    def objective(flat: Array) -> tuple[float, Array]:
        logs, chances = log_chances(flat.tobytes())
        errors = chances.copy()
        errors[rows, labels] -= 1
        value = np.sum(penalties * flat.reshape(shape) ** 2) / 2 - logs[rows, labels].sum()
        return float(value), pulled_back(errors, flat)

    def curvature(flat: Array, direction: Array) -> Array:
        chances = log_chances(flat.tobytes())[1]
        moves = chances * scores(direction)
        return pulled_back(moves - chances * moves.sum(axis=1, keepdims=True), direction)

    options = {"xtol": 1e-9, "maxiter": _MOST_STEPS}
    start = np.zeros(shape).ravel()
    found = minimize(
        objective, start, method="Newton-CG", jac=True, hessp=curvature, options=options
    )
    # Rounding may end the line search before the steps are small, so the gradient decides.
    return found.x.reshape(shape) * unit if np.abs(objective(found.x)[1]).max() < 1e-4 else None


def _newton_step(
    basis: Array, contrasts: Array, probabilities: Array, penalties: Array, coef: Array
) -> Array | None:
    """Return -Hessian^-1 gradient, or None if the Hessian is singular to rounding."""
    slope = np.einsum("nk,nka->na", probabilities, contrasts)
    spread = contrasts - slope[:, None]
    curvature = (probabilities[..., None] * spread).mT @ spread
    hessian = np.diag(np.tile(penalties, len(coef)))
    blocks = hessian.reshape(coef.shape * 2)
    for a, b in zip(*np.tril_indices(len(coef)), strict=True):
        blocks[a, :, b] += basis.T * curvature[:, a, b] @ basis
    try:
        root = linalg.cholesky(hessian, lower=True)
    except linalg.LinAlgError:
        return None
    # Without a penalty, rounding alone can halt the growth along a direction that separates.
    scale = np.diag(hessian) if penalties.any() else 1.0
    if np.any(np.diag(root) ** 2 < 1e-13 * scale):
        return None
    gradient = slope.T @ basis + penalties * coef
    return np.asarray(-linalg.cho_solve((root, True), gradient.ravel()).reshape(coef.shape))
