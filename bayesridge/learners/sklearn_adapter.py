"""A scikit-learn estimator as a learner, and its fit as a posterior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.copies import replaced
from bayesridge.errors import InputError, missing_extra
from bayesridge.learners.traits import Traits
from bayesridge.posterior.predictive import GaussianPredictive, Predictive


@dataclass(frozen=True)
class SklearnLearner:
    """A scikit-learn estimator as a learner. ``rng`` fills each ``random_state`` that is None."""

    estimator: Any
    rng: int | None = None

    @property
    def _unseeded(self) -> list[str]:
        settings = self.estimator.get_params().items()
        return [name for name, value in settings if name.endswith("random_state") and value is None]

    @property
    def _unseeded_splitters(self) -> list[str]:
        """The settings such as ``cv=KFold(shuffle=True)``, whose own seed is no parameter."""
        return [
            name
            for name, value in self.estimator.get_params().items()
            if hasattr(value, "get_n_splits")
            and getattr(value, "shuffle", True)
            and getattr(value, "random_state", 0) is None
        ]

    @property
    def traits(self) -> Traits:
        from sklearn.base import is_classifier

        return Traits(
            task="classification" if is_classifier(self.estimator) else "regression",
            seeded=bool(self._unseeded or self._unseeded_splitters),
            kernel=hasattr(self.estimator, "kernel"),
        )

    def fit(self, X: Array, y: Array) -> "SklearnFit":
        from sklearn.base import clone

        estimator = clone(self.estimator).set_params(**dict.fromkeys(self._unseeded, self.rng))
        for name in self._unseeded_splitters:
            splitter = replaced(estimator.get_params()[name], random_state=self.rng)
            estimator.set_params(**{name: splitter})
        return SklearnFit(_call(estimator.fit, X, y), len(y))


def named_estimator(estimator: str, params: dict[str, Any] | None = None) -> Any:
    """Return the scikit-learn estimator of this class name, with its parameters checked."""
    try:
        from sklearn.utils import all_estimators
    except ImportError:
        raise missing_extra("A scikit-learn learner", "sklearn") from None
    known = dict(all_estimators(["regressor", "classifier"]))
    checks.choice("estimator", estimator, known)
    try:
        learner = known[estimator]()
        for name in params or {}:
            checks.choice("parameter", name, learner.get_params())
        learner.set_params(**(params or {}))._validate_params()
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from None
    return learner


class SklearnFit:
    """A fitted scikit-learn estimator as a posterior.

    Attributes
    ----------
    hides_spread : bool
        Whether it has a spread of its own that cannot be told apart from the noise.
    """

    def __init__(self, fitted: Any, n: int) -> None:
        self._fitted, self._n, self.classifies = fitted, n, hasattr(fitted, "classes_")
        if self.classifies and len(fitted.classes_) != 2:
            raise InputError("The training rows hold only one class. Use a larger sample size.")
        if hasattr(fitted, "coef_"):
            self.mean = np.ravel(fitted.coef_)
        if self.classifies and hasattr(fitted, "predict_proba"):
            self.probabilities = partial(_call, fitted.predict_proba)
        self._transforms, self._last = _unwrapped(fitted)
        # A regressor of a transformed target has its spread in other units.
        inner = _unwrapped(getattr(self._last, "regressor_", self._last))[1]
        spreads = "return_std" in signature(inner.predict).parameters
        self._readable = hasattr(self._last, "_posterior") or (
            spreads and hasattr(self._last, "sigma_")
        )
        self.hides_spread = spreads and not self._readable and not hasattr(inner, "constant_")

    def predict(self, X: ArrayLike) -> Predictive:
        """Return the predictive, whose score is the log-odds if there are probabilities."""
        if self._readable:
            return self._bayesian(X)
        if not self.classifies:
            return GaussianPredictive(np.ravel(_call(self._fitted.predict, X)))
        if not hasattr(self, "probabilities"):
            scores = getattr(self._fitted, "decision_function", self._fitted.predict)
            return GaussianPredictive(_call(scores, X))
        # A tree can be certain, and a score must be finite.
        certain = expit(36.0)
        return GaussianPredictive(logit(np.clip(self.probabilities(X)[:, 1], 1 - certain, certain)))

    def decide(self, X: ArrayLike) -> Predictive:
        """Return a classifier's own labels, which a tie or a moved threshold hides from a score."""
        return GaussianPredictive(_call(self._fitted.predict, X))

    def _bayesian(self, X: ArrayLike) -> Predictive:
        for transform in self._transforms:
            X = _call(transform, X)
        if hasattr(self._last, "_posterior"):
            predictive: Predictive = self._last._posterior.predict(X)
            return predictive
        # BayesianRidge and ARDRegression add the noise variance, 1 / alpha_, to the score's.
        (mean, sd), noise = self._last.predict(X, return_std=True), 1 / self._last.alpha_
        # They leave out the variance of their intercept, which is the mean of n rows.
        level = self._last.fit_intercept * noise / self._n
        return GaussianPredictive(mean, np.maximum(sd**2 - noise, 0.0) + level, noise)


def _unwrapped(fitted: Any) -> tuple[list[Callable[..., Any]], Any]:
    """Return the transforms of a pipeline or a search, and the estimator that ends it."""
    if hasattr(fitted, "best_estimator_"):
        return _unwrapped(fitted.best_estimator_)
    if not hasattr(fitted, "steps"):
        return [], fitted
    transforms, last = _unwrapped(fitted[-1])
    return [
        step.transform for _, step in fitted.steps[:-1] if hasattr(step, "transform")
    ] + transforms, last


def _call(method: Callable[..., Any], *data: ArrayLike) -> Any:
    """Call an estimator's method, and report its ValueError as bad input.

    Some estimators find out only when they predict that the rows were too few.
    """
    try:
        return method(*data)
    except ValueError as error:
        raise InputError(f"The scikit-learn estimator refused the data: {error}") from error


def posterior_in(estimator: Any) -> Any:
    """Return the posterior of a `BayesRidgeRegressor`, also at the end of a pipeline, or None."""
    return getattr(_unwrapped(estimator)[1], "_posterior", None)
