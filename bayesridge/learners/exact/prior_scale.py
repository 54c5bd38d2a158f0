"""How a conjugate posterior depends on the strength of its prior, in closed form."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from bayesridge._base.arrays import Array, squared_norm, trailing
from bayesridge._linalg.leave_one_out import leave_one_out
from bayesridge._linalg.ridge_system import RidgeSystem
from bayesridge.learners.exact.conjugate import ConjugatePosterior
from bayesridge.learners.exact.known_noise import known_noise_evidence
from bayesridge.posterior.prior import widened


class ScalePath(NamedTuple):
    """A fit under its prior with every sd multiplied by each of ``scales``."""

    scales: Array
    coef: Array
    loo_rmse: Array | None = None
    log_evidence: Array | None = None


def mean_slope(fit: ConjugatePosterior) -> Array:
    """Return the derivative of the mean by the log of the prior's power, or of the penalty."""
    system, penalty = fit._system, trailing(fit._penalty)
    form, gains = system.form, system.gains(penalty)
    white = system.spectrum.combine(-trailing(penalty) * system.moments * gains**2)
    slopes = form.root.colour(white)[..., 0, :]
    level = -(slopes * form.x_centre).sum(axis=-1, keepdims=True)
    return np.concatenate([level, slopes], axis=-1) if form.intercept else slopes


def refitted(fit: ConjugatePosterior, power: float) -> ConjugatePosterior:
    """Return the fit of the same rows under a prior whose precision is multiplied by ``power``."""
    model = fit.model
    if model._noise_prior is None:
        model = replace(model, prior=widened(model.prior, power**-0.5))
    else:
        model = replace(model, penalty=model.penalty * power)
    found: ConjugatePosterior = model._fit(fit._rows)
    return found


def conflict(fit: ConjugatePosterior) -> Array:
    """Return the prior predictive chance of a least-squares estimate so far from the prior's mean.

    Along an eigenvector of the whitened X'X with eigenvalue e, that estimate has the variance
    s2 (1 / e + 1 / penalty). The squared distance is chi-square on the rank, or F if the residuals
    must tell s2. The chance is NaN if the prior is flat, or nothing tells s2.
    """
    # The fit's own spectrum need not resolve eigenvalues far below its penalty.
    system, model, zero = RidgeSystem(fit._system.form, 0.0), fit.model, np.zeros(1)
    penalty, values = np.asarray(model._scaled_prior[1]), system.spectrum.eigenvalues
    squares = np.square(system.spectrum.moments) / np.where(values > 0, values, np.inf)
    rank = np.where((penalty > 0) & (system.spectrum.rank > 0), system.spectrum.rank, np.nan)
    distance = penalty * (squares * system.gains(trailing(penalty))[..., 0, :]).sum(axis=-1)
    if model._noise_prior is None:
        return np.asarray(chdtrc(rank, distance / model.noise_sd**2))
    shape, scale = model._noise_prior if min(model._noise_prior) > 0 else (0.0, 0.0)
    dof = np.round(system.residual_dof(zero)[..., 0]) + 2 * shape
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = distance / rank / ((system.rss(zero)[..., 0] + 2 * scale) / dof)
    return np.asarray(fdtrc(rank, np.where(dof > 0, dof, np.nan), ratio))


def scale_path(fit: ConjugatePosterior, scales: Array) -> ScalePath:
    """Return one data set's fits at all the scales, from one decomposition."""
    fit._need_rows()
    penalties, model = fit._penalty / scales**2, fit.model
    system = RidgeSystem(fit._system.form, penalties.min())
    if model._noise_prior is None:
        evidence = known_noise_evidence(system, penalties, model.noise_sd**2, model.tempering)
    else:
        evidence = model._log_evidence(system, penalties)
    squares = sum(squared_norm(part.residual) for part in leave_one_out(system, penalties))
    return ScalePath(scales, system.coef(penalties), np.sqrt(squares / fit._rows.count), evidence)


def is_flat(fit: ConjugatePosterior) -> bool:
    return not fit._penalty.any()


def chose_its_prior(fit: ConjugatePosterior) -> bool:
    """Return whether the prior's scale was fitted to the data."""
    return fit._learner is not fit.model
