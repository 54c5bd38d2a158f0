"""The training loss and the KL of the Gaussian that stands for a posterior, in each replicate.

Draws have no density. The KL of the Gaussian fitted to them, paired with the loss of the draws
themselves, would be too small. So both are about that Gaussian.
"""

from typing import NamedTuple

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.data import Rows
from bayesridge._linalg.root import Root
from bayesridge.bounds.bound import check_bounded, gaussian_of, with_least_kl
from bayesridge.bounds.ensemble import Density, built_draws, ensemble_of, model_of
from bayesridge.draws.base import Draws, equally_weighted
from bayesridge.errors import InputError
from bayesridge.evaluate.prediction_error import mean_loss
from bayesridge.inference.vector import Vector, check_chosen_beforehand, check_normalised
from bayesridge.losses.base import Loss
from bayesridge.posterior.coefficients import CoefficientPosterior, GaussianPosterior
from bayesridge.posterior.prior import Prior
from bayesridge.posterior.protocols import unwrapped

# A bound in expectation averages over replicates too, so each needs only a few draws.
_DRAWS = 200


class Ingredients(NamedTuple):
    gaussian: GaussianPosterior
    train_loss: Array
    kl: Array


def ingredients(
    posterior: object, rows: Rows, prior: Prior | None, loss: Loss, rng: Seed | Array
) -> Ingredients:
    """Return the Gibbs loss on the rows, and the KL from a prior or else from the model's own."""
    check_bounded(loss)
    posterior = unwrapped(posterior)
    if isinstance(posterior, CoefficientPosterior) and prior is not None:
        gaussian, kl = with_least_kl(posterior, [prior])
        train_loss = mean_loss(loss.gibbs, loss, gaussian.predict(rows), rows.y).value
        train_loss, kl = np.broadcast_arrays(train_loss, kl)
        return Ingredients(gaussian, train_loss=train_loss, kl=kl)
    fit = built_draws(posterior)
    if fit is None:
        gaussian_of(posterior)  # which may have a better message
        raise InputError("This posterior has no PyMC prior of its own. Pass prior=br.Prior(...).")
    return _of_build(fit, rows, prior, loss, np.random.default_rng(rng))


def _of_build(
    fit: Draws, rows: Rows, prior: Prior | None, loss: Loss, rng: np.random.Generator
) -> Ingredients:
    checks.replicate_shape(posterior=fit._replicates, X=rows.batch)
    gaussian = _unconstrained_gaussian(fit)
    train_loss, kl = np.empty(fit._replicates), np.empty(fit._replicates)
    for number, index in enumerate(np.ndindex(fit._replicates)):
        own = equally_weighted(fit._replicate(index))
        model = model_of(own)
        if number == 0:
            check_chosen_beforehand(model)
        if number == 0 and prior is None:
            check_normalised(model)
        vector = Vector(model)
        density = Density.of(vector.of(own._theta), vector.whole)
        draws, kl[index] = ensemble_of(own, vector, density, _DRAWS, rng)
        data = rows.replicate(index)
        train_loss[index] = mean_loss(loss.gibbs, loss, draws.predict(data), data.y).value
    return Ingredients(
        gaussian, train_loss, kl if prior is None else np.asarray(gaussian.kl(prior))
    )


def fitted_gaussian(posterior: object) -> GaussianPosterior:
    """Return the Gaussian over a posterior's coefficients, or over its unconstrained parameters."""
    posterior = unwrapped(posterior)
    fit = None if isinstance(posterior, CoefficientPosterior) else built_draws(posterior)
    return gaussian_of(posterior) if fit is None else _unconstrained_gaussian(fit)


def _unconstrained_gaussian(fit: Draws) -> GaussianPosterior:
    means, roots = [], []
    for index in np.ndindex(fit._replicates):
        own = equally_weighted(fit._replicate(index))
        vector = Vector(model_of(own))
        if vector.whole.any():
            raise InputError("This bound needs continuous parameters. Use certify instead.")
        density = Density.of(vector.of(own._theta), vector.whole)
        means.append(density.mean)
        roots.append(density.root.matrix(len(density.mean)))
    p = len(means[0])
    return GaussianPosterior(
        np.reshape(means, (*fit._replicates, p)),
        Root(np.reshape(roots, (*fit._replicates, p, p)), diagonal=False),
        provenance=fit.provenance,
        about="the Gaussian fitted to the draws' unconstrained parameters",
    )
