"""The loss, the predictor and the priors that the first part of a table decides."""

from typing import Any, NamedTuple

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.data import Rows
from bayesridge._base.provenance import provenance_of
from bayesridge._base.text import show
from bayesridge.errors import BayesRidgeWarning, InputError, ignoring
from bayesridge.evaluate.prediction_error import bayes_error
from bayesridge.learners.classifiers import LogisticRegression, RidgeClassifier
from bayesridge.learners.classifiers.labels import Labelled
from bayesridge.learners.tuned_ridge import TunedRidge
from bayesridge.losses import ClippedSquared, Loss, ZeroOne
from bayesridge.posterior.classifier import LinearClassifier, class_scores
from bayesridge.posterior.point import PointEstimate
from bayesridge.posterior.prior import Prior
from bayesridge.tables.encode.targets import Target

# The length of the prior's mean in units of its sd. A choice among several lengths cost more in
# the union bound than it gained on the breast cancer data.
_PRIOR_NORM = 50.0
# For regression, the prior's sd in units of the standard error of a coefficient.
_PRIOR_SPREADS = (1.0, 0.1)
_CLIP_IN_SDS = 3.0
# Outside this range, squared errors overflow or vanish.
_UNITS = (1e-60, 1e60)


class Recipe(NamedTuple):
    loss: Loss
    predictor: Array
    constant: float
    priors: list[Prior]
    #: For more than two classes, the positions of those that ``predictor`` scores.
    scored: Array | None = None

    def constant_losses(self, y: Array) -> Array:
        """Return the loss at each row of always predicting ``constant``."""
        if isinstance(self.loss, ZeroOne):
            return np.asarray(y != self.constant, dtype=float)
        return np.minimum(np.square(y - self.constant), self.loss.upper_bound)


def predictor_of(
    recipe: Recipe, coef: Array, outcome: Target, learnt: Rows
) -> PointEstimate | LinearClassifier:
    if outcome.classes is None:
        return PointEstimate(coef, learnt.columns, provenance=provenance_of(learnt))
    if recipe.scored is None:
        return LinearClassifier(outcome.classes, learnt.columns, provenance_of(learnt), coef)
    seen = Labelled.of(learnt.X, learnt.y).provenance
    return LinearClassifier(outcome.classes[recipe.scored], learnt.columns, seen, coef)


def losses_of(predictor: Any, recipe: Recipe, X: Array, y: Array) -> Array:
    """Return the losses of the very predictor that is handed over, on the table's own columns."""
    if recipe.scored is None:
        return bayes_error(predictor, X, y, loss=recipe.loss).per_row
    return np.asarray(recipe.scored[class_scores(predictor, X).argmax(axis=-1)] != y, dtype=float)


def learn_recipe(outcome: Target, X: Array, y: Array) -> Recipe:
    """Learn the loss, the predictor and the priors from the first part of the rows.

    The first column of X is constant, and the others are standardised.
    """
    if outcome.classes is None:
        with ignoring(BayesRidgeWarning):
            fit = TunedRidge(intercept=True).fit(X[:, 1:], y)
        noise_sd = max(fit.noise_sd or 0.0, 1e-9 * np.abs(y).max()) or 1.0
        if not _UNITS[0] < noise_sd < _UNITS[1]:
            raise InputError(f"The target's errors are about {noise_sd:.1g}. Rescale the target.")
        priors = [Prior(k * noise_sd / np.sqrt(len(y)), fit.mean) for k in _PRIOR_SPREADS]
        # Rounded here, so that the level that is printed is the level that is certified.
        level = float(show((_CLIP_IN_SDS * noise_sd) ** 2))
        return Recipe(ClippedSquared(level), fit.mean, y.mean(), priors)
    if outcome.positive is None:
        # Newton's method needs memory for every pair of classes.
        count = len(outcome.classes)
        small = count * X.shape[1] < 5000 and count**2 * len(X) < 5e7
        learner = (LogisticRegression if small else RidgeClassifier)(1.0, intercept=True)
        many = learner.fit(X[:, 1:], y.astype(int))
        return Recipe(
            ZeroOne(), many.mean, int(np.bincount(y.astype(int)).argmax()), [], many.classes
        )
    commonest = 1.0 if y.mean() > 0 else -1.0
    coef = commonest * np.eye(1, X.shape[1])[0]
    if np.ptp(y) > 0:
        coef = LogisticRegression(1.0, intercept=True).fit(X[:, 1:], y).mean
    direction = coef / (np.linalg.norm(coef) or 1.0)
    return Recipe(ZeroOne(), coef, commonest, [Prior(1.0, _PRIOR_NORM * direction)])
