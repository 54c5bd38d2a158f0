"""Empirical Bayes: the penalty that maximises the evidence."""

from dataclasses import dataclass, replace

import numpy as np

from bayesridge._base.arrays import Array, per_replicate, trailing
from bayesridge._base.data import Rows
from bayesridge._base.roots import find_roots
from bayesridge._base.text import among
from bayesridge._linalg.ridge_system import RidgeSystem
from bayesridge._linalg.root import Root
from bayesridge.errors import InputError, warn
from bayesridge.learners.exact.conjugate import ConjugateLearner, decompose
from bayesridge.learners.exact.unknown_noise import UnknownNoiseModel, UnknownNoisePosterior
from bayesridge.posterior.prior import Prior, derived_prior

# The search runs from this far below the least positive eigenvalue to this far above the largest.
_BELOW, _ABOVE = 1e-12, 1e6


@dataclass(frozen=True, kw_only=True)
class EmpiricalBayes(ConjugateLearner[UnknownNoisePosterior]):
    """`UnknownNoiseModel` with noise shape and scale 0, and the penalty of greatest evidence.

    The fit does not depend on the units of y or on a common unit of X. The choice is in
    ``posterior.model.penalty``, and the posterior treats it as known. The search is from 1e-12
    times the least eigenvalue of X'X to 1e6 times the largest. At either end it warns, because the
    intervals are then too narrow.

    Parameters
    ----------
    standardize : bool
        Penalise each coefficient in units of its column's sd (without an intercept, its root mean
        square), so that the units of single columns do not matter either. Coefficients stay in
        the units of X.
    intercept : bool
        Adds a first coefficient with a flat prior.

    Examples
    --------
    >>> posterior = EmpiricalBayes().fit([[1], [2], [3], [4]], [1.2, 1.7, 3.4, 3.9])
    >>> round(posterior.model.penalty, 3)
    0.096
    """

    standardize: bool = False
    intercept: bool = False

    def _fit(self, rows: Rows) -> UnknownNoisePosterior:
        if np.any(rows.count - self.intercept < 2):
            raise InputError(
                f"EmpiricalBayes needs at least {2 + self.intercept} rows to tell signal from "
                f"noise, but got {rows.count.min()}. Use KnownNoiseModel for so few."
            )
        unit_prior = standardizing_prior(rows) if self.standardize else Prior()
        model = UnknownNoiseModel(1.0, unit_prior=unit_prior, intercept=self.intercept)
        system = decompose(rows, unit_prior, 0.0)
        penalty = per_replicate(_best_penalty(model, system))
        return UnknownNoisePosterior(self, replace(model, penalty=penalty), system)


def standardizing_prior(rows: Rows, sd: Array | float = 1.0) -> Prior:
    """Return the prior under which every column is expected to move the prediction equally."""
    X = rows.X - rows.centre(rows.X)[..., None, :] if rows.columns.intercept else rows.X
    share = rows.precisions / rows.precisions.sum(axis=-1, keepdims=True)
    spread = np.sqrt(np.einsum("...n,...nd,...nd->...d", share, X, X))
    root = Root(sd / np.where(spread > 0, spread, 1.0), diagonal=True)
    return derived_prior(root, 0.0, rows.columns.given, rows)


def _best_penalty(model: UnknownNoiseModel, system: RidgeSystem) -> Array:
    """Return the penalty of greatest evidence: a grid finds the peak, and a root its top."""
    least, largest = system.spectrum.extent()
    model._proper_noise_law(system, _ABOVE * largest)
    grid = np.linspace(np.log(_BELOW * least), np.log(_ABOVE * largest), 150, axis=-1)
    evidence = model._log_evidence(system, np.exp(grid))
    grid = np.broadcast_to(grid, evidence.shape)
    peak = np.take_along_axis(grid, evidence.argmax(axis=-1, keepdims=True), axis=-1)
    step = grid[..., 1:2] - grid[..., :1]
    free = trailing(system.form.rows.count - model.intercept)

    def slope(log_penalty: Array) -> Array:
        """Return twice the derivative of the log evidence by the log penalty."""
        penalty = np.exp(log_penalty)
        share = system.penalty_term(penalty) / system.objective(penalty)
        return np.asarray(system.dof(penalty) - model.intercept - free * share)

    top = find_roots(slope, peak - step, peak + step, xatol=1e-9)
    peak = np.where(np.isnan(top), peak, top)

    # The evidence levels off at the ends, so a peak within rounding of an end is that end.
    nearly_best = evidence.max(axis=-1) - 1e-8
    at_top = evidence[..., -1] >= nearly_best
    at_bottom = (evidence[..., 0] >= nearly_best) & ~at_top
    for at_end, end, meaning in (
        (at_top, "largest", "X shows no signal, so the slopes and their spread are shrunk to 0"),
        (at_bottom, "smallest", "the fit passes through every row, so the noise is put near 0"),
    ):
        if at_end.any():
            warn(
                f"The evidence is greatest at the {end} penalty searched{{where}}: {meaning}. "
                "Intervals are then too narrow; for honest ones, fix a penalty.",
                where=among(at_end),
            )
    best = np.select([at_top, at_bottom], [grid[..., -1], grid[..., 0]], peak[..., 0])
    return np.asarray(np.exp(best))
