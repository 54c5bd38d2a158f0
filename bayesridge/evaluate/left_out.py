"""What a fit to all the other rows says of each training row."""

from typing import NamedTuple, TypeGuard

import numpy as np
from scipy.special import ndtri

from bayesridge._base.arrays import Array, trailing
from bayesridge._base.data import Rows
from bayesridge.draws.linear import LinearDraws
from bayesridge.errors import InputError
from bayesridge.evaluate.left_out_scores import left_out_scores
from bayesridge.learners.exact.conjugate import held_out_scores
from bayesridge.learners.exact.hierarchical import conditional
from bayesridge.posterior.coefficients import CoefficientPosterior, training_rows
from bayesridge.posterior.likelihoods.base import Fittable
from bayesridge.posterior.mixture import Mixture


class LeftOut(NamedTuple):
    """A value for each training row, which is NaN if there is none for that row."""

    log_density: Array
    predicted: Array
    leverage: Array
    cooks_distance: Array


def is_of_a_glm(posterior: object) -> TypeGuard[LinearDraws]:
    """Return whether a posterior is draws under a likelihood with no noise to learn."""
    if not isinstance(posterior, LinearDraws):
        return False
    return isinstance(posterior.likelihood, Fittable) and not posterior.likelihood.takes_noise


def left_out(posterior: CoefficientPosterior) -> LeftOut:
    """Return the leave-one-out results of a table's fit, or of a GLM's draws."""
    rows = _rows_of(posterior)
    if not is_of_a_glm(posterior):
        conjugate = conditional(posterior)
        residuals, leverage = conjugate.loo_residuals(), conjugate.leverages()
        return LeftOut(
            log_density=posterior.loo(),  # type: ignore[attr-defined]
            predicted=rows.y - residuals,
            leverage=leverage,
            cooks_distance=np.square(residuals / conjugate.noise_sd) * leverage / leverage.sum(),
        )
    found = LeftOut(**{name: np.full(len(rows.y), np.nan) for name in LeftOut._fields})
    for part in left_out_scores(posterior, rows):
        scores, y = part.scores, rows.y[part.rows]
        found.log_density[part.rows] = scores.log_average(scores.log_densities(y))[0]
        found.predicted[part.rows] = _predicted(scores)
        found.leverage[part.rows] = part.leverage
        found.cooks_distance[part.rows] = np.square(part.shift) / len(posterior.names)
    return found


def left_out_residuals(posterior: CoefficientPosterior) -> tuple[Array, Array, Array]:
    """Return each row's left-out prediction, its standardised residual and its PIT.

    For whole numbers the PIT is spread evenly over its step, and the residual is its normal score.
    """
    if posterior.mean.ndim > 1:
        raise InputError("This fit has replicates. Plot the fit of one data set.")
    if not is_of_a_glm(posterior):
        return held_out_scores(conditional(posterior))
    rows, predicted, chances = _rows_of(posterior), [], []
    for part in left_out_scores(posterior, rows):
        scores, y = part.scores, rows.y[part.rows]
        chance = scores.average(scores.likelihood.cdf(trailing(y), scores))
        if scores.likelihood.discrete:
            step = scores.average(np.exp(scores.log_densities(y)))
            chance -= step * np.random.default_rng(part.rows[0]).random(len(y))
        predicted.append(_predicted(scores))
        chances.append(chance)
    pit = np.clip(np.concatenate(chances), 1e-15, 1 - 1e-15)
    return np.concatenate(predicted), ndtri(pit), pit


def _predicted(scores: Mixture) -> Array:
    if scores.likelihood.support == "counts":
        # The mean of a rate that the other rows leave open is all in its far tail.
        return scores.likelihood.response(scores.average(scores.mean))
    return scores.average(scores.likelihood.mean(scores))


def _rows_of(posterior: CoefficientPosterior) -> Rows:
    rows = training_rows(posterior)
    if rows is None or rows.batch:
        raise InputError(
            "Leave-one-out needs the fit of one data set, with its rows. Fit it again, or save it "
            "with them."
        )
    return rows
