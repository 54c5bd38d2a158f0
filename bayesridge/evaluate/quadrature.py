"""The expected log of a predictive density that is not Gaussian, under the truth."""

from functools import partial

import numpy as np

from bayesridge._base.arrays import Array, trailing
from bayesridge.evaluate.reach import doubt_in
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.predictive import Predictive, log_prob_and_shares
from bayesridge.truth.regression import Law


def expected_log_density(
    part: Predictive, truth: Likelihood, law: Law
) -> tuple[Array, Array | None, Array]:
    """Return `_quadrature`, doubling the nodes for the rows whose result still moves."""
    # Draws make a bumpy density, whose detail is far below their Monte Carlo error.
    tolerance, most_nodes = (1e-5, 64) if part.sampled else (1e-10, 2048)
    order = 2
    value, shares, unsupported = _quadrature(part, truth, law, order)
    # A sum over classes or counts is exact at once.
    moving = np.full(value.shape, not truth.discrete)
    while moving.any() and order < most_nodes:
        order *= 2
        rows = np.unique(np.nonzero(moving)[-1])
        refined, new_shares, unsupported[..., rows] = _quadrature(
            part.rows(rows), truth, law.rows(rows), order
        )
        if shares is not None:
            shares[..., rows, :] = new_shares
        close = np.abs(refined - value[..., rows]) <= tolerance * (1 + np.abs(refined))
        # A replicate that has settled keeps its value, whatever the others need.
        value[..., rows] = np.where(moving[..., rows], refined, value[..., rows])
        moving[..., rows] &= ~close
    return value, shares, unsupported


def _quadrature(
    part: Predictive, truth: Likelihood, law: Law, order: int
) -> tuple[Array, Array | None, Array]:
    """Return E log density, each draw's share of it, and the part that too few draws carry."""
    value = np.zeros(np.broadcast_shapes(part.mean.shape, law.predictor.shape))
    total_shares, unsupported = None, np.zeros(value.shape)
    for y, weight in truth.outcomes(*law, order):
        log_density, shares = log_prob_and_shares(part, y)
        value += weight * log_density
        if shares is not None:
            density = partial(_log_density, y=y)
            unsupported += weight * doubt_in(part, log_density, shares, density)
            shares *= trailing(weight)
            total_shares = shares if total_shares is None else np.add(total_shares, shares, shares)
    return value, total_shares, unsupported


def _log_density(predictive: Predictive, y: Array) -> Array:
    return log_prob_and_shares(predictive, y)[0]
