"""The score of each of a GLM's training rows, given all the other rows.

The draws are reweighted where that is safe. Elsewhere a narrow score is taken to be Gaussian, and
for a wide one the model is fitted again.
"""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import softmax

from bayesridge._base.arrays import Array, row_blocks, trailing
from bayesridge._base.data import Rows
from bayesridge.draws.base import equally_weighted
from bayesridge.draws.linear import LinearDraws
from bayesridge.errors import BayesRidgeWarning, ImproperPosteriorError, InputError, ignoring
from bayesridge.learners.glm import GLM
from bayesridge.posterior.likelihoods.base import Fittable
from bayesridge.posterior.mixture import Mixture

# Each of many rows matters little, and needs few draws.
_BUDGET, _FEWEST_DRAWS = 10**7, 100
# Weights are believed if they leave this share of the draws effective.
_EFFECTIVE_SHARE = 0.1
# Above this leverage, the draws do not show what the other rows say.
_ALONE = 0.9
# Scores with sds below the first are near Gaussian. Above the second, a row's likelihood can be a
# wall that no draw crosses, so that even weights prove nothing.
_NARROW, _WIDE = 0.3, 1.0
# So small a share of the rows is not worth a refit.
_IMMATERIAL = 1e-3
_REFIT_BUDGET, _FEWEST_FOLDS, _MOST_FOLDS = 10**5, 5, 20


class Part(NamedTuple):
    """Some rows' left-out scores, and how far in posterior sds leaving them out moves those."""

    rows: Array
    scores: Mixture
    shift: Array
    leverage: Array


#: Each fit's parts that took refits, so that its checks and comparisons share them.
_REFITS: WeakKeyDictionary[LinearDraws, list[Part]] = WeakKeyDictionary()


def left_out_scores(posterior: LinearDraws, rows: Rows) -> Iterator[Part]:
    """Yield the left-out scores of the training rows, some rows at a time."""
    likelihood = posterior.likelihood
    assert isinstance(likelihood, Fittable)
    coef = equally_weighted(posterior).coef.reshape(-1, len(posterior.names))
    some = coef[:: max(len(coef) // max(_BUDGET // len(rows.y), _FEWEST_DRAWS), 1)]
    # Thinning must not move a score.
    some = some + (coef.mean(axis=0) - some.mean(axis=0))

    pending = np.ones(len(rows.y), bool)
    for block in row_blocks(len(rows.y), len(some)):
        index = np.arange(block.start, block.stop)
        scores = _scores(rows, index, some)
        logs, sd = likelihood.log_at(scores, trailing(rows.y[index])), scores.std(axis=-1)
        weights = softmax(-logs, axis=-1)
        even = np.square(weights).sum(axis=-1) * len(some) < 1 / _EFFECTIVE_SHARE
        safe = even & ((sd < _WIDE) | (logs.min(axis=-1) > -0.01))
        if safe.any():
            kept = index[safe]
            pending[kept] = False
            yield _reweighted(likelihood, kept, scores[safe], rows.y[kept], weights[safe])
        narrow = index[~safe & (sd < _NARROW)]
        if narrow.size:
            part = _as_gaussian(likelihood, narrow, _scores(rows, narrow, coef), rows.y[narrow])
            if part is not None:
                pending[part.rows] = False
                yield part
    if pending.mean() > _IMMATERIAL:
        if posterior not in _REFITS:
            _REFITS[posterior] = list(_refitted(posterior, rows, np.flatnonzero(pending), coef))
        yield from _REFITS[posterior]


def _scores(rows: Rows, index: Array, coef: Array) -> Array:
    X = rows.X[index]
    return np.asarray(rows.columns.design(X) @ coef.T + trailing(rows.columns.offsets(X)))


def _reweighted(likelihood: Fittable, rows: Array, scores: Array, y: Array, weights: Array) -> Part:
    left = Mixture(scores, np.zeros(1), None, weights, likelihood)
    sd = scores.std(axis=-1)
    shift = (left.average(scores) - scores.mean(axis=-1)) / np.where(sd > 0, sd, np.inf)
    return Part(rows, left, shift, _leverage(scores, likelihood.slope(scores, trailing(y))))


def _as_gaussian(likelihood: Fittable, rows: Array, scores: Array, y: Array) -> Part | None:
    """Return the left-out scores as Gaussians, for the rows whose draws show them.

    If the score's posterior is N(m, v) times the row's likelihood, then by Stein's identity the
    slope g of the log likelihood has E g = (E score - m) / v and Cov(score, g) = Var score / v - 1.
    """
    slopes = likelihood.slope(scores, trailing(y))
    leverage = _leverage(scores, slopes)
    known = leverage < _ALONE
    if not known.any():
        return None
    scores, slopes, leverage = scores[known], slopes[known], leverage[known]
    variance = scores.var(axis=-1) / (1 - leverage)
    move = -variance * slopes.mean(axis=-1)
    mean = scores.mean(axis=-1) + move
    left = Mixture(trailing(mean), trailing(variance), None, np.ones(1), likelihood)
    return Part(rows[known], left, move / scores.std(axis=-1), leverage)


def _refitted(posterior: LinearDraws, rows: Rows, index: Array, coef: Array) -> Iterator[Part]:
    """Yield the scores of some rows from fits without them. Many are left out a fold at a time."""
    model = posterior._specification
    if not isinstance(model, GLM):
        raise InputError(
            f"Leave-one-out needs refits without {len(index)} of the rows, and these draws do not "
            "know their model, as after load. Fit them again."
        )
    affordable = _REFIT_BUDGET // max(rows.X.size, 1)
    folds = min(int(np.clip(affordable, _FEWEST_FOLDS, _MOST_FOLDS)), len(index))
    for fold in (index[start::folds] for start in range(folds)):
        kept = np.delete(np.arange(len(rows.y)), fold)
        try:
            with ignoring(BayesRidgeWarning):
                refit = model.fit(rows.X[kept], rows.y[kept])
        except ImproperPosteriorError:
            continue
        before = _scores(rows, fold, coef)
        after = _scores(rows, fold, refit.coef.reshape(-1, coef.shape[-1]))
        weights = np.full(after.shape[-1], 1 / after.shape[-1])
        yield Part(
            rows=fold,
            scores=Mixture(after, np.zeros(1), None, weights, model.likelihood),
            shift=(after.mean(axis=-1) - before.mean(axis=-1)) / before.std(axis=-1),
            leverage=np.maximum(1 - before.var(axis=-1) / after.var(axis=-1), 0),
        )


def _leverage(scores: Array, slopes: Array) -> Array:
    """Return the share of each score's posterior precision that its own row supplies."""
    return np.asarray(-np.mean((scores - scores.mean(axis=-1, keepdims=True)) * slopes, axis=-1))
