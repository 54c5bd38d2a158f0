"""The KL divergence from the truth to a Gaussian predictive."""

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.truth.regression import Truth, unit_scale


def gaussian_kl(truth: Truth, true_variance: Array, squared_error: Array, variance: Array) -> Array:
    """Return the KL divergence from the truth to a Gaussian prediction of this ``variance``.

    For that variance p and the true variance t2 it is (log(p / t2) + (t2 + error^2) / p - 1) / 2,
    plus the noise's own distance from a Gaussian.
    """
    value = np.asarray((true_variance + squared_error) / variance)
    value += np.log(variance / true_variance)
    value *= 0.5
    one = np.ones(())
    scale = one * unit_scale(truth)
    value += GAUSSIAN.entropy(one, one) - truth.likelihood.entropy(one, scale) - 0.5
    return value
