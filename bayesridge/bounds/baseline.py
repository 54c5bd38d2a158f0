"""What a bound must be read beside: a constant guess's error, and how often the loss is clipped."""

from typing import Any

import numpy as np

from bayesridge._base.arrays import Array, PerReplicate, per_replicate
from bayesridge.evaluate.prediction_error import mean_loss
from bayesridge.losses import Loss, ZeroOne
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.posterior.predictive import GaussianPredictive


def constant_losses(loss: Loss, predictive: Any, y: Array) -> Array:
    """Return each row's loss (..., n) if the commonest label or the mean is always predicted."""
    if isinstance(loss, ZeroOne):
        return np.apply_along_axis(_not_the_commonest, -1, y)
    likelihood = getattr(predictive, "likelihood", None)
    if isinstance(likelihood, Bernoulli):
        y = likelihood.coded(y)
    guess = GaussianPredictive(np.broadcast_to(y.mean(axis=-1, keepdims=True), y.shape))
    return mean_loss(loss.averaged, loss, guess, y).per_row


def _not_the_commonest(labels: Array) -> Array:
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return np.asarray(codes != counts.argmax(), dtype=float)


def clipped_share(loss: Loss, losses: Array) -> PerReplicate:
    """Return the share of losses (..., n) that are at their upper bound, or None for 0-1 loss."""
    if isinstance(loss, ZeroOne):
        return None
    return per_replicate(np.mean(losses >= loss.upper_bound, axis=-1))
