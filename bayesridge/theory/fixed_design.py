"""The best prior of the training-variance bound, in closed form for a fixed design."""

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base.arrays import PerReplicate, per_replicate
from bayesridge._linalg.root import Root
from bayesridge.errors import InputError
from bayesridge.learners.exact.known_noise import KnownNoiseModel, KnownNoisePosterior
from bayesridge.posterior.coefficients import normal_of
from bayesridge.posterior.prior import Prior, derived_prior
from bayesridge.theory.sampling_law import SamplingLaw
from bayesridge.truth.regression import Truth, check_additive, inputs_for


def fixed_design_prior(model: KnownNoiseModel, truth: Truth, X: ArrayLike) -> Prior:
    """Return the posterior averaged over the noise in y, N(E mean, cov + Cov mean).

    No prior has a smaller mean KL from the posterior (if the noise is not Gaussian, no Gaussian
    prior). With a fixed design, the bound is about the error at those same inputs.

    Parameters
    ----------
    model : KnownNoiseModel
        The model whose posterior is averaged.
    truth : Truth
        The process that makes the targets. Its coefficients must be fixed.
    X : (..., n, d) array
        The inputs, which are the same in every data set.

    Returns
    -------
    Prior
        The best prior for `training_variance_bound` at these inputs.
    """
    centre, root = _average_posterior(model, truth, X)
    # It rests on these inputs, so a certificate about new inputs must not use them.
    return derived_prior(root, centre.mean, centre._columns.given_names, centre)


def mutual_information(model: KnownNoiseModel, truth: Truth, X: ArrayLike) -> PerReplicate:
    """Return the mean KL divergence from the posterior to `fixed_design_prior`.

    For Gaussian noise it is the information that one posterior draw holds about y. For the prior
    N(0, I) it is the sum of log(1 + (t2 / s2) e / (e + s2)) / 2 over the eigenvalues e of X'X,
    where s2 and t2 are the model's and the true noise variance.

    Parameters
    ----------
    model : KnownNoiseModel
        The model whose posterior is averaged.
    truth : Truth
        The process that makes the targets. Its coefficients must be fixed.
    X : (..., n, d) array
        The inputs, which are the same in every data set.

    Returns
    -------
    float or (...) array
        The divergence in nats.

    Examples
    --------
    >>> model, truth = KnownNoiseModel(Prior(sd=1.0), noise_sd=1.0), Truth([1.0], noise_sd=1.0)
    >>> round(mutual_information(model, truth, [[1], [2]]), 4)
    0.3031
    """
    fit, root = _average_posterior(model, truth, X)
    centre, p = normal_of(fit), fit.mean.shape[-1]
    return per_replicate(root.log_det(p) - centre.root.log_det(p))


def _average_posterior(
    model: KnownNoiseModel, truth: Truth, X: ArrayLike
) -> tuple[KnownNoisePosterior, Root]:
    """Return the posterior of noiseless data, and the averaged posterior's covariance root."""
    if not isinstance(model, KnownNoiseModel):
        raise InputError(
            f"This closed form needs a KnownNoiseModel, not {type(model).__name__}. "
            "Use best_prior on replicates."
        )
    check_additive(truth)
    rows = inputs_for(truth, X, prior=model.prior.names)
    fit = model.fit(X, truth.mean(rows))
    centre = normal_of(fit)
    penalty = np.array([model.noise_sd**2 / model.tempering])
    law = SamplingLaw(rows, truth, model.prior, penalty, model.intercept)
    scatter = law.of_coefficients().noise_factor(0)
    own = np.broadcast_to(centre.root.values, (*scatter.shape[:-1], centre.mean.shape[-1]))
    return fit, Root.of_factor(np.concatenate([own, scatter], axis=-1))
