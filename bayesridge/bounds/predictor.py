"""The losses of a predictor of any kind: a fit, a fitted estimator or a function."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.data import values_for_rows
from bayesridge._base.labels import check_rows, index_of, rows_of
from bayesridge.bounds.baseline import constant_losses
from bayesridge.errors import InputError, field
from bayesridge.evaluate.prediction_error import bayes_error, mean_loss
from bayesridge.learners.classifiers.labels import check_labels
from bayesridge.losses import Loss, ZeroOne
from bayesridge.posterior.classifier import Classifier, for_targets
from bayesridge.posterior.predictive import GaussianPredictive, Predictive


def takes_signs(classifier: Classifier, y: Array) -> bool:
    """Return whether y stands for two classes by -1 and +1, whatever their own labels are."""
    given, own = set(y.ravel().tolist()), set(classifier.classes.tolist())
    return len(own) == 2 and given <= {-1, 1} and (own == {-1, 1} or not given <= own)


def predictor_losses(predictor: Any, X: Any, y: Any, loss: Loss) -> tuple[Array, Array, str]:
    """Return the loss at each row, that of a constant guess, and what to call the predictor."""
    counting, classes = isinstance(loss, ZeroOne), getattr(predictor, "classes_", None)
    if isinstance(predictor, Classifier) and counting and not takes_signs(predictor, np.asarray(y)):
        wrong, _ = _mistakes(predictor.classify(X), X, y, predictor.classes)
        return wrong, constant_losses(loss, None, np.ravel(y)), "the classifier"
    found = _predictions(predictor, X)
    if isinstance(found, Predictive):
        losses = bayes_error(SimpleNamespace(predict=lambda X: found), X, y, loss=loss).per_row
        targets = values_for_rows(y, losses.shape[-1:], None)
        return losses, constant_losses(loss, found, targets), "the averaged prediction"
    about = f"the {type(predictor).__name__}" if hasattr(predictor, "predict") else "the function"
    n = X.shape[0] if hasattr(X, "shape") else len(X)
    if np.shape(found) not in ((n,), (n, 1)):
        raise InputError(
            f"The predictions have shape {np.shape(found)}, for {n} rows. Return one number or "
            "label for each row; for probabilities, the label of the largest."
        )
    check_rows(X=index_of(X, 0), predictions=rows_of(found), y=rows_of(y))
    if counting:
        wrong, signed = _mistakes(found, X, y, classes)
        about = f"the sign of {about}" if signed else about
        return wrong, constant_losses(loss, None, np.ravel(y)), about
    scores, targets = (
        values_for_rows(values, (n,), None, name)
        for name, values in {"The result of predict": found, "y": y}.items()
    )
    losses = mean_loss(loss.averaged, loss, GaussianPredictive(scores), targets).per_row
    return losses, constant_losses(loss, None, targets), about


def _predictions(predictor: Any, X: Any) -> Any:
    predict: Callable[[Any], Any] | None = getattr(predictor, "predict", predictor)
    if not callable(predict) or isinstance(predictor, type):
        raise InputError(
            f"Expected a fit, a fitted estimator or a function of X, but got "
            f"{type(predictor).__name__}. Pass the result of learner.fit(X, y); for losses that "
            "you already have, see br.pac_bayes."
        )
    try:
        return for_targets(predictor, predict(X))
    except InputError:
        raise
    except ValueError as error:  # which is how scikit-learn says that it is not fitted, too
        raise InputError(f"The predictor refused X: {error}") from error


def _mistakes(found: Any, X: Any, y: Any, classes: Array | None) -> tuple[Array, bool]:
    """Return 1 where a prediction is wrong, and whether it was read as a score or as a label."""
    for name, values in {"y": y, "The prediction": found}.items():
        with field(name):
            check_labels(values, len(found))
    check_rows(X=index_of(X, 0), y=rows_of(y))
    guesses, truth = (np.asarray(values, dtype=object).ravel() for values in (found, y))
    said, true = set(guesses if classes is None else classes.tolist()), set(truth)
    numeric = not any(isinstance(value, str) for value in said)
    fractions = numeric and any(value % 1 for value in said - true)
    # Whole numbers are labels, even of a class that these rows lack.
    if classes is None and fractions and true <= {-1, 1} and min(said) < 0:
        return np.asarray(guesses * truth <= 0, dtype=float), True
    # Words that overlap are the same labels, but 0 and 1 may well stand for 1 and 2.
    recoded = numeric and len(said) == len(true) == 2 and said != true
    if fractions or recoded or not said & true:
        shown = [np.array(sorted(values)[:4]).tolist() for values in (said, true)]
        raise InputError(
            f"The predictor gives values such as {shown[0]}, but y has {shown[1]}. 0-1 loss "
            "compares labels, so write both alike; turn probabilities into labels first."
        )
    return np.asarray(guesses != truth, dtype=float), False
