"""What one fit owes to its prior, without a simulation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, softmax

from bayesridge._arviz import mixing
from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, per_replicate, squared_norm, trailing
from bayesridge._base.data import Columns
from bayesridge._base.text import as_html, printable_lines, show
from bayesridge._linalg.root import Normal
from bayesridge.errors import InputError
from bayesridge.learners import prior_scale
from bayesridge.learners.conjugate import ConjugatePosterior, FixedModel, single_fit
from bayesridge.learners.glm import GLM
from bayesridge.learners.hierarchical import HierarchicalPosterior, conditional
from bayesridge.learners.known_noise import KnownNoiseModel
from bayesridge.learners.prior_scale import ScalePath
from bayesridge.posterior.coefficients import (
    CoefficientPosterior,
    GaussianPosterior,
    given_features,
    training_rows,
)
from bayesridge.posterior.draws import LOG_PRIOR, Draws, equally_weighted, model_of
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.prior import Prior, as_normal
from bayesridge.posterior.weights import LOG_WEIGHT

if TYPE_CHECKING:
    import pandas as pd

_WIDE = np.geomspace(0.01, 100, 81)
# Reweighting, and a Gaussian approximation, hold only near the prior that was used.
_NEAR = np.geomspace(2**-0.5, 2**0.5, 21)
_FEWEST_EFFECTIVE = 100
_CONFLICT = 0.01
_APPROXIMATE = "The p-value comes from the posterior's moments, and can miss a conflict."


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity:
    """What `prior_sensitivity` found.

    Attributes
    ----------
    posterior : CoefficientPosterior
        The fit that was examined.
    shift : (..., p)
        The derivative of each posterior mean by the log of the prior's power, in posterior sds. A
        prior raised to the power 1.1 moves the mean by about a tenth of it.
    se : (..., p)
        The Monte Carlo error of ``shift``, which is 0 for a closed form.
    conflict : float or (...)
        The p-value of the data under the prior. A small one says that the data put the coefficients
        farther from the prior's mean than it expects. It is NaN if there is no such test.
    note : str
        What limits the p-value, if anything does, and any one coefficient that defies the prior.
    """

    posterior: CoefficientPosterior
    shift: Array
    se: Array
    conflict: PerReplicate
    note: str
    _path: Callable[[], ScalePath]

    def summary(self) -> "pd.DataFrame":
        """Return a table of each coefficient's posterior mean and sd, its shift and that error."""
        table = self.posterior.summary()[["mean", "sd"]]
        return table.assign(shift=self.shift.ravel(), se=self.se.ravel())

    def _repr_html_(self) -> str | None:
        return None if self.shift.ndim > 1 else as_html(conclusion_of(self), self.summary())

    def __repr__(self) -> str:
        if self.shift.ndim > 1:
            return f"Sensitivity over replicates {self.shift.shape[:-1]}; see .summary()"
        table = self.summary().to_string(float_format="{:.4g}".format, max_rows=20)
        return printable_lines(f"{conclusion_of(self)}\n{table}")


def prior_sensitivity(
    posterior: CoefficientPosterior, prior: Prior | ArrayLike | None = None
) -> Sensitivity:
    """Return how far a stronger prior would move each coefficient, and whether the data defy it.

    The prior is raised to a power, which for a Gaussian multiplies its precision. The derivative
    of a posterior mean by the log of that power is the posterior covariance of the coefficient with
    the log prior (Kallioinen et al. 2023). It is exact for a conjugate fit, and needs no refit for
    draws. For a `HierarchicalModel` only the top level is raised, and 40,000 exact draws are used.

    Parameters
    ----------
    posterior : CoefficientPosterior
        The fit of a conjugate model, a `HierarchicalModel` or a `GLM`, or draws of one data set.
    prior : Prior or (chain, draw) array, optional
        The prior, or its log density at each draw. Only a posterior that does not know its own
        needs it, such as `from_draws` of a trace with no ``log_prior`` group.

    Returns
    -------
    Sensitivity
        The ``shift`` of each coefficient and the p-value ``conflict``, for `plots.sensitivity`.

    Examples
    --------
    >>> import bayesridge as br
    >>> found = prior_sensitivity(br.KnownNoiseModel(br.Prior(), 1.0).fit([[1], [2]], [1, 3]))
    >>> found.shift.round(3), round(found.conflict, 3)
    (array([-0.476]), 0.201)
    """
    if isinstance(of_table := getattr(posterior, "posterior", None), CoefficientPosterior):
        posterior = of_table
    if isinstance(posterior, ConjugatePosterior | HierarchicalPosterior) and prior is not None:
        raise InputError("This fit knows its own prior. Leave out prior.")
    if not isinstance(posterior, ConjugatePosterior | HierarchicalPosterior | Draws):
        if not isinstance(posterior, GaussianPosterior):
            raise InputError(
                "prior_sensitivity takes the fit of a conjugate model, a HierarchicalModel or a "
                f"GLM, or draws, but got {type(posterior).__name__}. For a trace pass "
                "from_draws(trace)."
            )
        # With Gaussian noise, the attribute is only a prior to certify against.
        own = None if posterior.likelihood == GAUSSIAN else posterior.prior
        return _of_gaussian(posterior, own if prior is None else prior)
    if not np.all(np.isfinite(posterior.sd) & (posterior.sd > 0)):
        raise InputError(
            "A posterior sd is 0 or infinite, so no shift can be measured in it. Use more rows, "
            "or check that the chains move."
        )
    if isinstance(posterior, ConjugatePosterior):
        shift = prior_scale.mean_slope(posterior) / posterior.sd
        path = partial(_exact_path, posterior)
        return Sensitivity(posterior, shift, np.zeros(shift.shape), *_exact_test(posterior), path)
    if posterior.mean.ndim > 1:
        raise InputError("Without a closed form, pass the posterior of one data set at a time.")
    if isinstance(posterior, Draws):
        return _of_draws(posterior, prior)
    chance, note = np.nan, "Conflict is not tested for a prior whose scale is uncertain."
    if posterior.model.scale == 1:
        chance, note = _exact_test(conditional(posterior))
        note = f"{note} The p-value holds the noise sd at its estimate.".strip()
    found = _of_draws(posterior.to_draws(10_000, rng=0), None)
    return replace(found, posterior=posterior, conflict=chance, note=note)


def _exact_test(fit: ConjugatePosterior) -> tuple[PerReplicate, str]:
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
    (mean, root), part = _normal(fit, prior)
    posterior = fit.sd[part] ** 2
    before = root.values**2 if root.diagonal else squared_norm(root.values)
    room = np.maximum(before - posterior, 1e-8 * before)
    chances = len(room) * chdtrc(1, np.square(fit.mean[part] - mean) / room)
    return bool(len(room) > 1 and chances.min() < _CONFLICT) * (
        f"The estimate of {fit.names[part][chances.argmin()]} is farther out than the prior "
        f"expects (p = {chances.min():.2g}, after allowing for {len(room)} coefficients)."
    )


def _exact_path(fit: ConjugatePosterior) -> ScalePath:
    if prior_scale.is_flat(fit):
        raise InputError("A flat prior has no scale to vary. Give the model a positive penalty.")
    return prior_scale.scale_path(fit, _WIDE)


def _normal(posterior: CoefficientPosterior, prior: object) -> tuple[Normal, slice]:
    """Return a Gaussian prior, and which coefficients it covers."""
    if not isinstance(prior, Prior):
        raise InputError("This posterior does not know its prior. Pass it, as prior=br.Prior(...).")
    covered = posterior.names if prior.n_features == len(posterior.names) else posterior.features
    columns = Columns(covered, given_features(posterior) is not None)
    return as_normal(prior, columns), slice(-len(covered), None)


def _gaussian_test(posterior: CoefficientPosterior, prior: Prior, slack: float) -> PerReplicate:
    """Return the conflict's p-value from the posterior's moments, as if it were conjugate.

    In the prior's white coordinates, a direction with posterior variance c has a posterior mean of
    prior predictive variance 1 - c. ``slack`` is how far c may be off, as a share of itself.
    """
    (mean, root), part = _normal(posterior, prior)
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


def _of_gaussian(posterior: GaussianPosterior, prior: Any) -> Sensitivity:
    (mean, root), part = _normal(posterior, prior)
    offset = root.whiten((posterior.mean[..., part] - mean)[..., None, :])[..., 0, :]
    cross = root.whiten(posterior.cov[..., part])

    def moved(power: float) -> Array:
        """Return the change of the mean, for each unit of power beyond 1."""
        gain = np.eye(offset.shape[-1]) + (power - 1) * root.whiten(cross[..., part, :].mT)
        return np.asarray(-(cross @ np.linalg.solve(gain, trailing(offset)))[..., 0])

    def path() -> ScalePath:
        return ScalePath(_NEAR, posterior.mean + [(a - 1) * moved(a) for a in _NEAR**-2])

    shift, chance = moved(1.0) / posterior.sd, _gaussian_test(posterior, prior, 0.0)
    return Sensitivity(posterior, shift, np.zeros(shift.shape), chance, _APPROXIMATE, path)


def _of_draws(draws: Draws, prior: Prior | ArrayLike | None) -> Sensitivity:
    log_prior, shape = _log_prior(draws, prior).ravel(), draws.coef.shape[:2]
    log_weight = np.ravel(draws.sample_stats.get(LOG_WEIGHT, np.zeros(shape)))
    weights, coef = softmax(log_weight), draws.coef.reshape(log_prior.size, -1)
    white = (coef - draws.mean) / draws.sd
    products = white * trailing(log_prior - weights @ log_prior)
    shift = weights @ products
    # The linearisation of a covariance over an sd, both of them weighted means.
    series = weights.size * trailing(weights) * (products - shift * (1 + white**2) / 2)

    def path() -> ScalePath:
        shares = softmax(log_weight + np.outer(_NEAR**-2 - 1, log_prior), axis=-1)
        enough = np.square(shares).sum(axis=-1) < 1 / _FEWEST_EFFECTIVE
        return ScalePath(_NEAR, np.where(trailing(enough), shares @ coef, np.nan))

    se = mixing.mean_error(series.T.reshape(-1, *shape))
    return Sensitivity(draws, shift, se, *_draws_test(draws, prior), path)


def _log_prior(draws: Draws, prior: Prior | ArrayLike | None) -> Array:
    if prior is None and LOG_PRIOR in draws.sample_stats:
        return checks.numbers("The log prior", draws.sample_stats[LOG_PRIOR])
    if prior is None:
        raise InputError(
            "These draws do not know their prior. Pass prior=br.Prior(...), or the log prior of "
            "each draw, or call pm.compute_log_prior on the trace before from_draws."
        )
    if isinstance(prior, Prior):
        normal, part = _normal(draws, prior)
        return normal.log_density(draws.coef[..., part])
    values = checks.numbers("prior", prior)
    if values.shape != (shape := draws.coef.shape[:2]):
        raise InputError(
            f"prior must be a Prior, or its log density at each draw, of shape {shape}, but has "
            f"shape {values.shape}."
        )
    return values


def _draws_test(draws: Draws, prior: object) -> tuple[float, str]:
    model, rows = model_of(draws) if prior is None else None, training_rows(draws)
    if isinstance(model, FixedModel) and rows is not None:
        return _exact_test(single_fit(model, rows))
    if isinstance(prior := model.prior if isinstance(model, GLM) else prior, Prior):
        squares = np.square(equally_weighted(draws).coef - draws.mean)
        worth = np.fmin.reduce(
            mixing.ess(np.moveaxis(squares, -1, 0)), initial=squares[..., 0].size
        )
        # The eigenvalues of a sample covariance spread by about twice this root.
        return _gaussian_test(draws, prior, 3 * np.sqrt(len(draws.names) / worth)), _APPROXIMATE
    return np.nan, "Conflict is tested only against one Gaussian prior, which prior= can give."


def conclusion_of(found: Sensitivity) -> str:
    """Return what was found about one data set, in words."""
    worst = int(np.abs(found.shift).argmax())
    moved = (
        f"A prior that is 10% stronger would move {found.posterior.names[worst]} most, by "
        f"{show(np.log(1.1) * found.shift[worst] + 0.0, 2)} posterior sd."
    ) * bool(found.shift.any())
    verdict = "conflict" if found.conflict < _CONFLICT else "show no clear conflict overall"
    tested = f"The prior and the data {verdict} (p = {found.conflict:.2g})."
    return " ".join(filter(None, [moved, "" if np.isnan(found.conflict) else tested, found.note]))


def path_of(found: Sensitivity) -> ScalePath:
    """Return the fit over a range of scales of its prior."""
    if not isinstance(found, Sensitivity) or found.shift.ndim > 1:
        raise InputError("Pass the result of prior_sensitivity for one data set.")
    return found._path()
