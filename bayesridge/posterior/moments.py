"""What a model's formulas leave out, found from its density or from simulated targets."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.posterior.conditional import COUNTS, Conditional

_MOST_COUNTS = 5000
# Panels end at these quantiles, and then at these multiples of the range beyond the extremes.
_QUANTILES = np.array([0, 0.002, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 0.998, 1])
_BEYOND = np.array([0.25, 1.0, 4.0, 16.0])
# A long tail is followed to these multiples of the last edge, and then extrapolated.
_FARTHER, _SLOWEST_FALL = 4.0 ** np.arange(9), 0.9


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


def _chances(conditional: Conditional) -> Iterator[tuple[int, Array]]:
    """Yield each whole number from 0 with its chance, until they hold all the mass."""
    mass = np.zeros(conditional.shape)
    for count in range(_MOST_COUNTS):
        chance = np.exp(conditional.log_prob(np.full(conditional.shape[:-1], float(count))))
        yield count, chance
        mass += chance
        if mass.min() > 1 - 1e-9:
            return
    raise NoMeanError


def _summed(conditional: Conditional) -> Array:
    return np.asarray(sum(count * chance for count, chance in _chances(conditional)))


def mode_of(conditional: Conditional) -> Array:
    """Return the most probable class or count (..., rows, draws), and the first of a tie."""
    mode, highest = np.zeros((2, *conditional.shape))
    for count, chance in _chances(conditional):
        mode[chance > highest] = count
        highest = np.maximum(highest, chance)
    return np.asarray(mode)


def _integrated(conditional: Conditional) -> Array:
    """Return E y as m, plus the integral of 1 - F above m, less that of F below it."""
    edges = panel_edges(conditional)
    middle = len(edges) // 2
    centre, bulk = edges[middle], edges[middle + 2] - edges[middle - 2]
    scale = np.where(bulk > 0, bulk, edges[1] - edges[0])

    def area(start: Array, end: Array, side: int) -> Array:
        """Return the integral of a tail's mass. With y = m + scale sinh t, a long one is smooth."""
        low, high = np.arcsinh((np.stack([start, end]) - centre) / scale)
        total = np.zeros(conditional.shape)
        for node, weight in zip(*np.polynomial.legendre.leggauss(4), strict=True):
            t = low + (high - low) * (1 + node) / 2
            log_cdf = conditional.log_cdf(centre + scale * np.sinh(t))
            if log_cdf is None:
                raise NoMeanError
            beyond = -np.expm1(log_cdf) if side > 0 else np.exp(log_cdf)
            total += (weight * (high - low) / 2 * scale * np.cosh(t))[..., None] * beyond
        return total

    mean = np.broadcast_to(centre[..., None], conditional.shape).copy()
    for side in (1, -1):
        mean += sum(area(*ends, side) for ends in pairwise(edges[middle::side]))
        reaches = np.multiply.outer(_FARTHER, edges[middle::side][-1] - centre)
        mean += _series((area(*ends, side) for ends in pairwise(centre + reaches)), scale)
    return mean


def _series(terms: Iterator[Array], scale: Array) -> Array:
    """Return the sum of a tail's areas, which under a power law fall by a constant factor."""
    found = []
    for term in terms:
        found.append(term)
        is_spent = np.abs(term) <= 1e-6 * scale[..., None]
        if is_spent.all():
            return np.asarray(sum(found))
    ratio = np.divide(found[-1], found[-2], out=np.zeros(is_spent.shape), where=~is_spent)
    if ratio.max() > _SLOWEST_FALL:
        raise NoMeanError
    return np.asarray(sum(found) + found[-1] * ratio / (1 - ratio))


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
