"""Whether the data put the coefficients farther out than their prior expects."""

import numpy as np
from scipy.special import chdtrc

from bayesridge._base.arrays import Array, PerReplicate, per_replicate, squared_norm
from bayesridge._base.data import Columns
from bayesridge._linalg.root import Normal
from bayesridge.draws import mixing
from bayesridge.draws.base import equally_weighted
from bayesridge.draws.linear import LinearDraws
from bayesridge.errors import InputError
from bayesridge.learners.exact import prior_scale
from bayesridge.learners.exact.conjugate import ConjugatePosterior, FixedModel, single_fit
from bayesridge.learners.exact.known_noise import KnownNoiseModel
from bayesridge.learners.glm import GLM
from bayesridge.posterior.coefficients import CoefficientPosterior, given_features, training_rows
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.prior import Prior, as_normal

#: A p-value below this is called a conflict.
CONFLICT = 0.01
APPROXIMATE = "The p-value comes from the posterior's moments, and can miss a conflict."


def covered_by(posterior: CoefficientPosterior, prior: object) -> tuple[Normal, slice]:
    """Return a Gaussian prior, and which coefficients it covers."""
    if not isinstance(prior, Prior):
        raise InputError("This posterior does not know its prior. Pass it, as prior=br.Prior(...).")
    covered = posterior.names if prior.n_features == len(posterior.names) else posterior.features
    columns = Columns(covered, given_features(posterior) is not None)
    return as_normal(prior, columns), slice(-len(covered), None)


def exact_test(fit: ConjugatePosterior) -> tuple[PerReplicate, str]:
    chance, note = prior_scale.conflict(fit), ""
    if prior_scale.is_flat(fit):
        note = "The prior is flat, so nothing can conflict with it."
    elif np.isnan(chance).any():
        note = "Too few rows are left to tell the noise, so conflict cannot be tested."
    elif prior_scale.chose_its_prior(fit):
        note = "The prior's scale was fitted to these data, so the p-value will seldom be small."
    elif isinstance(fit.model, KnownNoiseModel) and fit.model.tempering == 1 and fit.mean.ndim == 1:
        note = _lone_conflict(fit, fit.model.prior)
    return per_replicate(chance, fit.mean.shape[:-1]), note


def _lone_conflict(fit: CoefficientPosterior, prior: Prior) -> str:
    """Name a coefficient that defies the prior, which vague ones would hide in a joint test.

    Under the prior, a posterior mean varies by the prior's variance less the posterior's.
    """
    (mean, root), part = covered_by(fit, prior)
    posterior = fit.sd[part] ** 2
    before = root.values**2 if root.diagonal else squared_norm(root.values)
    room = np.maximum(before - posterior, 1e-8 * before)
    chances = len(room) * chdtrc(1, np.square(fit.mean[part] - mean) / room)
    if len(room) == 1 or chances.min() >= CONFLICT:
        return ""
    return (
        f"The estimate of {fit.names[part][chances.argmin()]} is farther out than the prior "
        f"expects (p = {chances.min():.2g}, after allowing for {len(room)} coefficients)."
    )


def gaussian_test(posterior: CoefficientPosterior, prior: object, slack: float) -> PerReplicate:
    """Return the conflict's p-value from the posterior's moments, as if it were conjugate.

    In the prior's white coordinates, a direction with posterior variance c has a posterior mean of
    prior predictive variance 1 - c. ``slack`` is how far c may be off, as a share of itself.
    """
    (mean, root), part = covered_by(posterior, prior)
    centre = root.whiten((posterior.mean[..., part] - mean)[..., None, :])
    variances, axes = np.linalg.eigh(root.whiten(root.whiten(posterior.cov[..., part, part]).mT))
    room = np.maximum(1 - variances, 0.0) + slack * variances

    def test(told: Array) -> Array:
        distance = (np.square(centre @ axes)[..., 0, :] / np.where(told, room, np.inf)).sum(-1)
        return np.where(told.any(axis=-1), chdtrc(told.sum(axis=-1), distance), 1.0)

    every, strong = room > 1e-8, variances < 0.75
    if not slack and posterior.likelihood == GAUSSIAN:
        return per_replicate(test(every))
    # Directions of which the data say little are only roughly known, and could hide the others.
    tests = 1 + (strong.any(axis=-1) & (strong != every).any(axis=-1))
    return per_replicate(np.minimum(tests * np.minimum(test(every), test(strong)), 1.0))


def draws_test(draws: LinearDraws, prior: object) -> tuple[float, str]:
    model, rows = draws._specification if prior is None else None, training_rows(draws)
    if isinstance(model, FixedModel) and rows is not None:
        return exact_test(single_fit(model, rows))
    prior = model.prior if isinstance(model, GLM) else prior
    if isinstance(prior, Prior):
        squares = np.square(equally_weighted(draws).coef - draws.mean)
        worth = np.fmin.reduce(
            mixing.ess(np.moveaxis(squares, -1, 0)), initial=squares[..., 0].size
        )
        # The eigenvalues of a sample covariance spread by about twice this root.
        return gaussian_test(draws, prior, 3 * np.sqrt(len(draws.names) / worth)), APPROXIMATE
    return np.nan, "Conflict is tested only against one Gaussian prior, which prior= can give."
