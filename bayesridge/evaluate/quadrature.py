"""The expected log of a predictive density that is not Gaussian, under the truth."""

from functools import partial

import numpy as np

from bayesridge._base.arrays import Array, trailing
from bayesridge.draws.predictive import ModelPredictive
from bayesridge.evaluate.reach import doubt_in
from bayesridge.posterior.predictive import Predictive, log_prob_and_shares
from bayesridge.truth.base import Law


def expected_log_density(part: Predictive, law: Law) -> tuple[Array, Array | None, Array]:
    """Return `_quadrature`, doubling the nodes for the rows whose result still moves."""
    # Draws make a bumpy density, whose detail is far below their Monte Carlo error.
    tolerance, most_nodes = (1e-5, 64) if part.sampled else (1e-10, 2048)
    if isinstance(part, ModelPredictive) and part.sampled:
        # This bounds the change from the last order, and the error that is left is far smaller.
        tolerance = 3e-4
    order = 2
    value, shares, unsupported = _quadrature(part, law, order)
    moving = np.isfinite(value)
    while moving.any() and order < min(most_nodes, law.highest_order):
        order *= 2
        rows = np.unique(np.nonzero(moving)[-1])
        some = part if len(rows) == moving.shape[-1] else part.rows(rows)
        refined, new_shares, unsupported[..., rows] = _quadrature(some, law.rows(rows), order)
        if shares is not None:
            shares[..., rows, :] = new_shares
        with np.errstate(invalid="ignore"):
            far = np.abs(refined - value[..., rows]) > tolerance * (1 + np.abs(refined))
        # A replicate that has settled keeps its value, whatever the others need.
        value[..., rows] = np.where(moving[..., rows], refined, value[..., rows])
        moving[..., rows] &= far
    return value, shares, unsupported


def _quadrature(part: Predictive, law: Law, order: int) -> tuple[Array, Array | None, Array]:
    """Return E log density, each draw's share of it, and the part that too few draws carry.

    Any true log density that the outcomes have is taken off.
    """
    value = np.zeros(np.broadcast_shapes(part._shape, law.shape))
    total_shares, unsupported = None, np.zeros(value.shape)
    for y, weight, true_log_density in law.outcomes(order):
        log_density, shares = log_prob_and_shares(part, y)
        # A possible target that the predictive rules out makes the risk infinite.
        ruled_out = log_density == -np.inf
        value += weight * (np.where(ruled_out, 0.0, log_density) - true_log_density)
        value[ruled_out & (weight != 0)] = -np.inf
        if shares is not None:
            density = partial(_log_density, y=y)
            unsupported += np.abs(weight) * doubt_in(part, log_density, shares, density)
            shares *= trailing(weight)
            total_shares = shares if total_shares is None else np.add(total_shares, shares, shares)
    return value, total_shares, unsupported


def _log_density(predictive: Predictive, y: Array) -> Array:
    return log_prob_and_shares(predictive, y)[0]
