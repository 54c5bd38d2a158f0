"""What a model's formulas leave out, found from its density or from simulated targets."""

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.posterior.conditional import COUNTS, Conditional

_MOST_COUNTS = 5000
# Panels end at these quantiles, and then at these multiples of the range beyond the extremes.
_QUANTILES = np.array([0, 0.002, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 0.998, 1])
_BEYOND = np.array([0.25, 1.0, 4.0, 16.0])


class NoMeanError(InputError):
    """The likelihood has no mean, or none that can be found."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "This likelihood has no mean that can be computed, as a Cauchy has none, so there is "
            "no prediction to score. Use losses.Log(), kl_risk or waic, which need only a density."
        )


def mean_of(conditional: Conditional) -> Array:
    """Return the expected target (..., rows, draws), by a formula, a sum or an integral."""
    mean = conditional.mean()
    if mean is not None:
        return mean
    return _summed(conditional) if conditional.support == COUNTS else _integrated(conditional)


def _summed(conditional: Conditional) -> Array:
    mean, mass = np.zeros(conditional.shape), np.zeros(conditional.shape)
    for count in range(_MOST_COUNTS):
        chance = np.exp(conditional.log_prob(np.full(conditional.shape[:-1], float(count))))
        mean += count * chance
        mass += chance
        if mass.min() > 1 - 1e-9:
            return mean
    raise NoMeanError


def _integrated(conditional: Conditional) -> Array:
    """Return E y as a + the integral from a of 1 - F, which is smooth between any censored ends."""
    edges = panel_edges(conditional)
    nodes, weights = np.polynomial.legendre.leggauss(3)
    mean = np.broadcast_to(edges[0][..., None], conditional.shape).copy()
    for start, width in zip(edges[:-1], np.diff(edges, axis=0), strict=True):
        for node, weight in zip(nodes, weights, strict=True):
            log_cdf = conditional.log_cdf(start + width * (1 + node) / 2)
            if log_cdf is None:
                raise NoMeanError
            mean -= (weight * width / 2)[..., None] * np.expm1(log_cdf)
    return mean


def panel_edges(conditional: Conditional) -> Array:
    """Return rising values (edges, ..., rows) that span each row's targets, closer in the bulk."""
    draws = conditional.shape[-1]
    some = conditional.select(draws=slice(None, None, max(draws // 16, 1)))
    inner = np.quantile(simulated(some, 2000), _QUANTILES, axis=-1)
    span = inner[-1] - inner[0]
    # A row that is nearly always censored shows no range of its own.
    span = np.where(span > 0, span, np.max(span) or 1.0)
    beyond = np.multiply.outer(_BEYOND, span)
    return np.concatenate([inner[0] - beyond[::-1], inner, inner[-1] + beyond])


def simulated(conditional: Conditional, size: int) -> Array:
    """Return at least ``size`` targets for each row, as whole rounds of one for each draw.

    They stand in for a formula, so they are the same at every call.
    """
    *batch, rows, draws = conditional.shape
    rounds = -(-size // draws)
    targets = conditional.repeated(rounds).simulate(np.random.default_rng(0))
    by_row = np.moveaxis(targets.reshape(*batch, rounds, rows, draws), -3, -2)
    return by_row.reshape(*batch, rows, rounds * draws)
