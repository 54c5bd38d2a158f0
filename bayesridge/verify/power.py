"""The shift of each quantity that the test would see.

A shift is a tilt of the density by exp(s z), where z is the quantity's normal score. That moves its
mean by s sds and takes the other quantities along, which makes it the hardest shift to see. It
moves the mean of a series by s times their covariance, so power is a correlation.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtrit

from bayesridge._base.arrays import Array
from bayesridge.verify.chains import blocks
from bayesridge.verify.judge import Family, Sight, skew_of, standardised, tests_of
from bayesridge.verify.quantities import Quantities

#: The chance with which an error that is called detectable would be caught.
POWER = 0.8
# Kurtosis less squared skewness is 3 for a Gaussian, 1.8 for a uniform and 1 for two points.
_TWO_HUMPS = 2.0


def sighted(family: Family, own: Array, draws: Quantities, trusted: float = 1.0) -> Family:
    """Return a family with its sight, where ``own`` is the position of each quantity's series.

    Only the share ``trusted`` of each response is counted on.
    """
    ess, chains = family.most_ess[own], draws.chains
    response, growth, skew, dof = np.zeros((4, len(own)))
    for block in blocks(len(own), chains.size):
        series, z = standardised(family.series(own[block])), draws.scores[block]
        response[block] = np.abs(np.mean(series * z, axis=-1))
        # Between two humps, a tilt of the value itself moves only weight, and is harder to see.
        plain = standardised(draws.values[block])
        humps = np.mean(np.square(plain * plain), axis=-1) - skew_of(plain) ** 2 < _TWO_HUMPS
        of_plain = np.abs(np.mean(series * plain, axis=-1))
        response[block] = np.where(humps, np.minimum(response[block], of_plain), response[block])
        growth[block] = np.abs(np.mean(series * series * z, axis=-1))
        if family.skewed:
            skew[block] = np.abs(skew_of(series))
        # A slow quantity's part in a noisy series is too faint for its autocorrelations to show.
        part = np.minimum(np.square(response[block]), 1.0)
        most = 1 / (part / draws.mean_ess[block] + (1 - part) / np.maximum(ess[block], chains.size))
        ess[block] = np.minimum(ess[block], most)
        dof[block] = chains.dof(series, ess[block])
    most_ess = family.most_ess.copy()
    np.minimum.at(most_ess, own, ess)
    # A correlation is an estimate too, so one standard error is taken off.
    response = trusted * np.maximum(response - (1 - response**2) / np.sqrt(ess), 0.0)
    sight = Sight(ess=ess, dof=dof, response=response, growth=growth, skew=skew)
    return replace(family, most_ess=most_ess, sight=sight)


def detectable_shifts(families: Sequence[Family], level: float, count: int) -> Array:
    """Return the shift of each of ``count`` quantities that its best series would catch."""
    shifts = np.full(count, np.inf)
    for family in families:
        if family.sight is not None:
            shifts = np.fmin(shifts, _reach(family.sight, level / tests_of(family, families)))
    return shifts


def _reach(sight: Sight, level: float) -> Array:
    threshold = -stdtrit(np.maximum(sight.dof, 1.0), level / 2)
    # The plain score that the correction for skew brings down to the threshold.
    bend = sight.skew * threshold / np.sqrt(sight.ess) + 1e-9
    threshold = threshold * 3 * (1 - np.cbrt(1 - bend)) / bend
    with np.errstate(divide="ignore", invalid="ignore"):
        plain = (threshold + ndtri(POWER)) / (sight.response * np.sqrt(sight.ess))
        # The root of shift^2 = plain^2 (1 + shift growth).
        half = plain**2 * sight.growth / 2
        return np.asarray(half + np.hypot(half, plain))
