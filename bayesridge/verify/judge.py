"""The one test behind every verdict.

A reference supplies families of series whose mean is 0 if the draws are right. Each series is
scored with its own effective sample size, and the p-value is corrected for their number.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from scipy.special import stdtr

from bayesridge._base.arrays import Array
from bayesridge.verify.chains import Chains, blocks

#: Below this effective sample size a score is too far from normal to count as evidence.
ESS_TO_JUDGE = 100
_FEWEST_DOF = 4
# Only the most extreme series of a family can decide, so only they need an effective size.
_EXAMINED = 6
#: The slack of a spread: scaling a normal variable moves its square this many of its own sds.
SPREAD_SLACK = 2**0.5

#: A function from a slice or an array of positions to those series (positions, all draws).
Series: TypeAlias = Callable[[Any], Array]


class Fault(NamedTuple):
    """What a series measures, its error in words, the quantities in it, and any remedy."""

    label: str
    size: str
    axes: tuple[int, ...] = ()
    advice: str = ""


class Sight(NamedTuple):
    """How well one series sees a shift of each quantity. The fields are (quantities,).

    A shift of s sds moves the series' mean by s ``response`` of its sds, and multiplies its
    variance by up to 1 + s ``growth``.
    """

    ess: Array
    dof: Array
    response: Array | float = 1.0
    growth: Array | float = 0.0
    skew: Array | float = 0.0


@dataclass(frozen=True, eq=False)
class Family:
    """Series of one kind, which spend ``share`` of the level between them.

    ``errors`` are scaled so that each, times the root of its effective sample size, is N(0, 1)
    for right draws. That size is at most ``most_ess``, and is found from ``series``. A tolerance
    of 1 would excuse an error of ``slack``. The score of a ``skewed`` series is corrected for its
    skew. A family that has a series for the mean of each quantity gives its ``sight``.
    """

    share: float
    errors: Array
    most_ess: Array
    series: Series
    describe: Callable[[int], Fault]
    slack: Array | float = 1.0
    skewed: bool = False
    sight: Sight | None = None

    @classmethod
    def of(
        cls,
        share: float,
        series: Series,
        count: int,
        chains: Chains,
        describe: Callable[[int], Fault],
        *,
        most_ess: Array | None = None,
        slack: float = 1.0,
        skewed: bool = False,
    ) -> Self:
        """Return the family of ``count`` series whose errors are their means, in their own sds."""
        errors = for_each(chains.error, series, count, chains)
        if most_ess is None:
            most_ess = for_each(chains.ess, series, count, chains)
        return cls(share, errors, most_ess, series, describe, slack=slack, skewed=skewed)


def for_each(
    statistic: Callable[[Array], Array], series: Series, count: int, chains: Chains
) -> Array:
    """Return a statistic of each of ``count`` series, without holding all of them at once."""
    parts = (np.asarray(series(block), dtype=float) for block in blocks(count, chains.size))
    return np.concatenate([statistic(part) for part in parts])


class Finding(NamedTuple):
    """One series, scored. ``tests`` is the factor that its p-value pays for the others."""

    fault: Fault
    score: float
    ess: float
    dof: float
    tests: float

    @classmethod
    def certain(cls, fault: Fault, sign: float = 1.0) -> Self:
        """Return a fault that no chance could explain."""
        return cls(fault, score=float(np.copysign(np.inf, sign)), ess=1.0, dof=0.0, tests=1.0)

    @property
    def has_enough_draws(self) -> bool:
        """Whether the series holds enough independent draws to be evidence either way."""
        return self.ess >= ESS_TO_JUDGE and self.dof >= _FEWEST_DOF

    @property
    def p_value(self) -> float:
        if not self.has_enough_draws:
            return 1.0
        return min(1.0, 2 * self.tests * float(stdtr(self.dof, -abs(self.score))))

    @property
    def surprise(self) -> float:
        """About -log p, which still ranks findings once their p-values have underflowed."""
        return self.score**2 / 2 - float(np.log(self.tests))


def tests_of(family: Family, families: Sequence[Family]) -> float:
    """Return the factor that a p-value in this family pays for the others, by Bonferroni's rule."""
    return family.errors.size * sum(other.share for other in families) / family.share


def examine(families: Sequence[Family], chains: Chains, tolerance: float = 0.0) -> list[Finding]:
    """Return the findings on the most extreme series of each family."""
    findings = []
    for family in families:
        beyond = np.abs(family.errors) - tolerance * family.slack
        extreme = _largest(beyond * np.sqrt(family.most_ess))
        series = np.asarray(family.series(extreme), dtype=float)
        ess = np.minimum(chains.ess(series), family.most_ess[extreme])
        scores = np.copysign(np.maximum(beyond[extreme], 0.0), family.errors[extreme]) * ess**0.5
        if family.skewed:
            scores = _unskewed(scores, skew_of(series), ess)
        tests = tests_of(family, families)
        for index, score, size, dof in zip(
            extreme, scores, ess, chains.dof(series, ess), strict=True
        ):
            fault = family.describe(int(index))
            findings.append(Finding(fault, float(score), float(size), float(dof), tests))
    return findings


def strongest(findings: Sequence[Finding]) -> Finding:
    """Return the finding with the least p-value."""
    return min(findings, key=lambda finding: (finding.p_value, -finding.surprise))


def clearest(findings: Sequence[Finding], level: float) -> Finding | None:
    """Return the most surprising finding, unless chance explains it."""
    found = max(findings, key=lambda finding: finding.surprise)
    return found if found.surprise > -np.log(level) else None


def _largest(values: Array) -> Array:
    count = min(_EXAMINED, len(values))
    found = np.argpartition(-values, count - 1)[:count]
    return np.asarray(found[np.argsort(-values[found], kind="stable")])


def standardised(series: Array) -> Array:
    """Return series with mean 0 and sd 1. A constant becomes 0."""
    centred = series - series.mean(axis=-1, keepdims=True)
    moves = np.ptp(series, axis=-1, keepdims=True) > 0
    return np.asarray(moves * centred / (centred.std(axis=-1, keepdims=True) + 1e-30))


def skew_of(series: Array) -> Array:
    """Return the skewness of each series."""
    z = standardised(series)
    return np.asarray(np.mean(z * z * z, axis=-1))


def _unskewed(scores: Array, skew: Array, ess: Array) -> Array:
    """Return t scores after Hall's (1992) correction for skew, where that makes them smaller.

    A run that misses a long tail has both a wrong mean and a small sd, so the plain score's far
    tail is many times too heavy on that side.
    """
    bend = np.minimum(skew * scores / (3 * np.sqrt(ess)), 0.0)
    # Past this bend the factor would grow again, and soon exceed 1.
    bend = np.maximum(bend, -1.5)
    return np.asarray(scores * (1 + bend + bend**2 / 3))
