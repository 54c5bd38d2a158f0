"""Losses for labels -1 and +1, as functions of the margin y times x'w.

A posterior with a Bernoulli likelihood may also be scored on the labels 0 and 1.
"""

from dataclasses import dataclass
from typing import TypeGuard

import numpy as np
from scipy.special import ndtr

from bayesridge._base.arrays import Array
from bayesridge._linalg.smoothing import normal_density, under_gaussian
from bayesridge.errors import InputError
from bayesridge.losses.base import Loss
from bayesridge.posterior.conditional import COUNTS
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.of_model import OfModel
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

    Under a PyMC model of more classes, such as a ``Categorical``, y holds their numbers from 0.
    Each draw then predicts its most probable class, and the vote takes the commonest.
    """

    convex = False
    upper_bound = 1.0

    def _coded(self, likelihood: Likelihood, y: Array) -> Array:
        if not _has_classes(likelihood):
            return super()._coded(likelihood, y)
        if y.min() < 0:
            raise InputError(f"A model's classes are numbered from 0, but y has {y.min():g}.")
        return likelihood.coded(y)

    def expected(self, y: Array, mixture: Mixture) -> Array:
        if _has_classes(mixture.likelihood):
            return np.asarray(mixture.likelihood.votes() != y[..., None], dtype=float)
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
        if _has_classes(mixture.likelihood):
            wrong = _against(y, mixture.likelihood.votes(), mixture.weights)
        elif not predictive.sampled and mixture.mean.shape[-1] == 1:
            # The components share their centre, so the vote follows its sign.
            return (y * predictive.score_mean <= 0).astype(float), None
        else:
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


def _has_classes(likelihood: Likelihood) -> TypeGuard[OfModel]:
    return isinstance(likelihood, OfModel) and likelihood.support == COUNTS


def _against(y: Array, votes: Array, weights: Array) -> Array:
    """Return 1 for a vote for the label's strongest rival, 0 for the label, and else a half."""
    classes = np.unique(votes)
    shares = np.stack([(votes == one) @ weights - (y == one) for one in classes])
    is_right = votes == y[..., None]
    is_rival = (votes == classes[shares.argmax(axis=0)][..., None]) & ~is_right
    return np.asarray((1.0 + is_rival - is_right) / 2)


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
