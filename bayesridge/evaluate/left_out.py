"""What a fit to all the other rows says of each training row.

That is exact for a conjugate fit. The draws of a GLM are reweighted, and where the weights are too
uneven a Gaussian is fitted to the row's left-out score.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax

from bayesridge._base.arrays import Array, row_blocks, trailing
from bayesridge._base.data import Rows
from bayesridge.errors import InputError
from bayesridge.learners.conjugate import held_out_scores
from bayesridge.learners.hierarchical import conditional
from bayesridge.posterior.coefficients import CoefficientPosterior, training_rows
from bayesridge.posterior.draws import Draws, equally_weighted
from bayesridge.posterior.likelihoods.base import Fittable
from bayesridge.posterior.mixture import Mixture

# Each of many rows matters little, and needs few draws.
_BUDGET, _FEWEST_DRAWS = 10**7, 100
# Weights are believed if they leave this share of the draws effective.
_EFFECTIVE_SHARE = 0.1
# Above this leverage, the draws do not show what the other rows say.
_ALONE = 0.9


class LeftOut(NamedTuple):
    """A value for each training row, which is NaN if nothing else predicts that row."""

    log_density: Array
    predicted: Array
    leverage: Array
    cooks_distance: Array


def is_of_a_glm(posterior: object) -> bool:
    """Return whether a posterior is draws under a likelihood with no noise to learn."""
    if not isinstance(posterior, Draws):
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
    found = LeftOut(*np.full((4, len(rows.y)), np.nan))
    for part in _parts(posterior):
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
    targets, predicted, chances = _rows_of(posterior).y, [], []
    for part in _parts(posterior):
        scores, y = part.scores, targets[part.rows]
        chance = scores.average(scores.likelihood.cdf(trailing(y), scores))
        if scores.likelihood.discrete:
            step = scores.average(np.exp(scores.log_densities(y)))
            chance -= step * np.random.default_rng(part.rows[0]).random(len(y))
        predicted.append(_predicted(scores))
        chances.append(chance)
    pit = np.clip(np.concatenate(chances), 1e-15, 1 - 1e-15)
    return np.concatenate(predicted), ndtri(pit), pit


class _Part(NamedTuple):
    """Some rows' left-out scores, and how far in posterior sds leaving them out moves those."""

    rows: Array
    scores: Mixture
    shift: Array
    leverage: Array


def _parts(posterior: CoefficientPosterior) -> Iterator[_Part]:
    assert isinstance(posterior, Draws)
    rows, likelihood = _rows_of(posterior), posterior.likelihood
    assert isinstance(likelihood, Fittable)
    coef = equally_weighted(posterior).coef.reshape(-1, len(posterior.names))
    some = coef[:: max(len(coef) // max(_BUDGET // len(rows.y), _FEWEST_DRAWS), 1)]
    # Thinning must not move a score.
    some = some + (coef.mean(axis=0) - some.mean(axis=0))

    def scores_of(index: Array, draws: Array) -> Array:
        X = rows.X[index]
        return np.asarray(rows.columns.design(X) @ draws.T + trailing(rows.columns.offsets(X)))

    for block in row_blocks(len(rows.y), len(some)):
        index = np.arange(block.start, block.stop)
        scores = scores_of(index, some)
        weights = softmax(-likelihood.log_at(scores, trailing(rows.y[index])), axis=-1)
        even = np.square(weights).sum(axis=-1) * len(some) < 1 / _EFFECTIVE_SHARE
        if even.any():
            kept = index[even]
            yield _reweighted(likelihood, kept, scores[even], rows.y[kept], weights[even])
        if (uneven := index[~even]).size:
            part = _fitted(likelihood, uneven, scores_of(uneven, coef), rows.y[uneven])
            if part is not None:
                yield part


def _reweighted(
    likelihood: Fittable, rows: Array, scores: Array, y: Array, weights: Array
) -> _Part:
    left = Mixture(scores, np.zeros(1), None, weights, likelihood)
    sd = scores.std(axis=-1)
    shift = (left.average(scores) - scores.mean(axis=-1)) / np.where(sd > 0, sd, np.inf)
    return _Part(rows, left, shift, _leverage(scores, likelihood.slope(scores, trailing(y))))


def _fitted(likelihood: Fittable, rows: Array, scores: Array, y: Array) -> _Part | None:
    """Return the left-out scores as Gaussians, for the rows that others predict.

    If the score's posterior is N(m, v) times the row's likelihood, then by Stein's identity the
    slope g of the log likelihood has E g = (E score - m) / v and Cov(score, g) = Var score / v - 1.
    """
    slopes = likelihood.slope(scores, trailing(y))
    leverage = _leverage(scores, slopes)
    if not (known := leverage < _ALONE).any():
        return None
    scores, slopes, leverage = scores[known], slopes[known], leverage[known]
    variance = scores.var(axis=-1) / (1 - leverage)
    move = -variance * slopes.mean(axis=-1)
    mean = scores.mean(axis=-1) + move
    left = Mixture(trailing(mean), trailing(variance), None, np.ones(1), likelihood)
    return _Part(rows[known], left, move / scores.std(axis=-1), leverage)


def _leverage(scores: Array, slopes: Array) -> Array:
    """Return the share of each score's posterior precision that its own row supplies."""
    return np.asarray(-np.mean((scores - scores.mean(axis=-1, keepdims=True)) * slopes, axis=-1))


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
            "with them (--with-rows)."
        )
    return rows
