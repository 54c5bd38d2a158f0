"""Exact risks on one set of inputs, under many truths that differ only in their two scales."""

from collections.abc import Hashable, Sequence

import numpy as np

from bayesridge._base.arrays import Array, trailing
from bayesridge.posterior.prior import Prior
from bayesridge.theory.bayes_risk import LinearModel, Matched, standardise
from bayesridge.theory.sampling_law import SamplingLaw
from bayesridge.truth.designs import Gaussian, Polynomial
from bayesridge.truth.gaussian_kl import gaussian_kl
from bayesridge.truth.regression import Truth


def shape_of(truth: object, models: Sequence[LinearModel]) -> Hashable | None:
    """Return all that describes a truth but its two scales, or None if `RiskMap` does not apply."""
    if not isinstance(truth, Truth) or not isinstance(truth.coef, Prior):
        return None
    coef = truth.coef
    plain = coef.n_features is None and isinstance(truth.noise_sd, float) and not truth.nonlinear
    if not plain or len({model.intercept for model in models}) != 1:
        return None
    priors = {standardise(model)[0] for model in models}
    if any(prior.n_features is not None or prior.mean != coef.mean for prior in priors):
        return None
    designs = truth.design, truth.test_design
    # A user's design may not be hashable, or may not follow the study's seeds.
    if not all(type(design) in (Gaussian, Polynomial) for design in designs):
        return None
    return coef.mean, truth.n_features, designs, truth.likelihood


class RiskMap:
    """`bayes_risk` of several models, under any truth with the same `shape_of` as this one.

    A row's risk is linear in its squared error, and so in the truth's two variances. The rows are
    therefore averaged once, with the weights 1 / predictive variance.
    """

    def __init__(
        self, models: Sequence[LinearModel], truth: Truth, X: Array, X_test: Array
    ) -> None:
        priors, *scales = zip(*map(standardise, models), strict=True)
        penalties, noise_variances, spreads = map(np.array, scales)
        errors = SamplingLaw(X, truth, priors[0], penalties, models[0].intercept).at(X_test)
        variance = trailing(noise_variances) + trailing(spreads) * errors.leverage
        self._X, self._X_test = X, X_test
        self._harmonic = 1 / np.mean(1 / variance, axis=-1)
        self._unevenness = (np.log(variance).mean(axis=-1) - np.log(self._harmonic)) / 2
        self._per_variance = errors.averaged(trailing(self._harmonic) / variance)

    def under(self, truth: Truth) -> Array:
        """Return the risks (..., models)."""
        noise, (of_coef, of_noise) = np.square(truth.noise_sd), self._per_variance
        squared_error = truth.coef.sd**2 * of_coef + noise * of_noise
        return np.asarray(
            gaussian_kl(truth, noise, squared_error, self._harmonic) + self._unevenness
        )

    def matched(self, truth: Truth) -> Array:
        """Return the risk (...) of the model with the truth's own moments and noise."""
        return Matched(truth, self._X, self._X_test).risk
