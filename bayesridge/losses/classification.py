"""Losses for labels -1 and +1, as functions of the margin y times x'w.

A posterior with a Bernoulli likelihood may also be scored on the labels 0 and 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from bayesridge._base.arrays import Array
from bayesridge._linalg.smoothing import normal_density, under_gaussian
from bayesridge.errors import InputError
from bayesridge.losses.base import Loss
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.posterior.mixture import Mixture
from bayesridge.posterior.predictive import Predictive


class _MarginLoss(Loss):
    _of_margin = True

    def check_targets(self, y: Array) -> None:
        others = y[np.abs(y) != 1]
        if others.size:
            raise InputError(
                f"{type(self).__name__} loss needs labels -1 and +1, but y has {others[0]:g}. "
                "Recode them, for the fit as well: np.where(y == positive_label, 1, -1)."
            )


@dataclass(frozen=True)
class ZeroOne(_MarginLoss):
    """The loss that is 1 if y times x'w <= 0 and otherwise 0, so that a tie is an error.

    The averaged prediction is the majority vote. Its error is at most twice the Gibbs error,
    and can exceed it.
    """

    convex = False
    upper_bound = 1.0

    def expected(self, y: Array, mixture: Mixture) -> Array:
        return under_gaussian(
            y[..., None] * mixture.mean,
            mixture.variance,
            lambda margin: (margin <= 0).astype(float),
            lambda margin, sd: ndtr(-margin / sd),
        )

    def smoothed_with_slopes(self, y: Array, mean: Array, sd: Array) -> tuple[Array, Array, Array]:
        z = np.clip(y * mean / sd, -40, 40)
        slope = normal_density(z) / sd
        return ndtr(-z), -y * slope, z * slope

    def averaged(self, y: Array, predictive: Predictive) -> tuple[Array, Array | None]:
        mixture = predictive.mixture
        if not predictive.sampled and mixture.mean.shape[-1] == 1:
            # The components share their centre, so the vote follows its sign.
            return (y * predictive.score_mean <= 0).astype(float), None
        wrong = self.expected(y, mixture)
        if not predictive.sampled:
            return (mixture.average(wrong) >= 0.5).astype(float), None
        share, weights = mixture.average(wrong), mixture.weights
        # Each share's error, from batch means: an ESS for every row would be far slower.
        errors = weights.size * weights * (wrong - share[..., None])
        batches = [part.mean(-1) for part in np.array_split(errors, min(weights.size, 16), -1)]
        least = 0.25 * np.linalg.norm(weights)
        width = np.maximum(np.std(batches, axis=0) / np.sqrt(len(batches)), least)
        # A step has no slope. This one gives each row the variance of its chance of flipping.
        flip = ndtr(-np.abs(share - 0.5) / width)
        slope = np.sqrt(flip * (1 - flip)) / width
        # A tie must not be lost to rounding.
        return (share >= 0.5 - 1e-12).astype(float), slope[..., None] * wrong


@dataclass(frozen=True)
class Logistic(_MarginLoss):
    """The logistic loss log(1 + exp(-y x'w)), for labels -1 and +1.

    The averaged prediction is the mean of the class probabilities.
    """

    convex = True
    moment = 1

    def expected(self, y: Array, mixture: Mixture) -> Array:
        return -Bernoulli().mean_log_density(y[..., None], mixture)

    def averaged(self, y: Array, predictive: Predictive) -> tuple[Array, Array | None]:
        mixture = predictive.mixture
        logs = Bernoulli().log_density(y[..., None], mixture)
        log_probability, shares = mixture.log_average(logs)
        return -log_probability, -shares if predictive.sampled else None
