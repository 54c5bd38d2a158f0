"""Importance weights, which draws carry among their sampler's statistics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import softmax

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError

LOG_WEIGHT = "log_weight"
#: The log of the target's density over an approximation's, at draws that stay unweighted.
LOG_RATIO = "log_ratio"
#: The normalised log density of an approximation, in the unconstrained coordinates.
LOG_APPROXIMATION = "log_approximation"
#: Above this Pareto k, weighted means converge too slowly to be trusted (Vehtari et al. 2024).
MOST_PARETO_K = 0.7


def weights_in(stats: Mapping[str, Array]) -> Array | None:
    """Return the share of each of the pooled draws, or None if they count equally."""
    if LOG_WEIGHT not in stats:
        return None
    if not np.isfinite(stats[LOG_WEIGHT].max()):
        raise InputError("The log weights must be finite, or -inf for a draw that does not count.")
    return np.asarray(softmax(stats[LOG_WEIGHT].ravel()))


def resampled(weights: Array | None, arrays: Mapping[str, Any]) -> dict[str, Array]:
    """Return arrays (chain, draw, ...) whose draws count equally, by systematic resampling.

    It takes no random number, and leaves copies side by side, where an effective sample size
    sees them.
    """
    if weights is None:
        return dict(arrays)
    kept = np.searchsorted(np.cumsum(weights), (np.arange(weights.size) + 0.5) / weights.size)
    return {
        name: values.reshape(weights.size, -1)[kept].reshape(values.shape)
        for name, values in arrays.items()
        if name != LOG_WEIGHT
    }
