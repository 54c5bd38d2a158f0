"""Other draws as the reference: the differences between two traces, in the same series.

Each quantity is replaced by the normal score of its rank among both traces. That changes nothing if
they agree, and it tames the heavy tails of scales.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from bayesridge._base.arrays import Array
from bayesridge.verify.chains import ChainPair, blocks
from bayesridge.verify.folds import Fold, Frame, can_whiten, folds_of
from bayesridge.verify.health import health_of
from bayesridge.verify.judge import (
    SPREAD_SLACK,
    Family,
    Fault,
    Finding,
    Series,
    Sight,
    clearest,
    examine,
    for_each,
    skew_of,
    standardised,
)
from bayesridge.verify.normal_series import (
    LEVELS,
    correlations_in_words,
    overall_ratio_in_words,
    ratio_in_words,
    shift_in_words,
)
from bayesridge.verify.pairs import for_pairs, mean_products, pairs_of
from bayesridge.verify.quantities import (
    has_two_values,
    moments_of,
    normal_scores,
)
from bayesridge.verify.reference import GRID, Reference
from bayesridge.verify.shared import Shared

# A tail is compared only if each trace should visit it this many independent times.
_FEWEST_VISITS = 20
# Ranks cannot tell apart errors of more than this many sds.
_SATURATED = 1.0
# A draw counts as no more than this many sds out, so that no single one decides.
_FAR = 4.0


class TwoTraces(Reference):
    """Draws beside other draws of the same quantities.

    ``moments`` are the right means and sds, if they are known better than the other draws show.
    """

    title = "the other draws"
    caveat = "This cannot show a fault that both sets of draws share."
    rough = ""
    chains: ChainPair
    _right_sd, _right_sds = "that of the other draws", "those of the other draws"

    def __init__(self, shared: Shared, moments: tuple[Array, Array] | None = None) -> None:
        draws, other = shared.draws, shared.other
        self._draws, self._other, self._certain = draws, other, shared.certain
        self._errors = draws.errors_beside(other, *(moments or moments_of(other.values)))
        self.names, self.chains = draws.names, ChainPair(draws.chains, other.chains)
        self.varying = draws.varying & other.varying
        self.runs = [health_of(draws), health_of(other)]
        self.caveat = " ".join([self.caveat, *shared.notes]).strip()
        self._z = normal_scores(draws.values, other.values)

    def _each(self, statistic: Callable[[Array], Array], series: Series) -> Array:
        return for_each(statistic, series, len(self.names), self.chains)

    def _squares(self, z: Array) -> Array:
        return self.chains.each(z, lambda part: np.square(part - part.mean(-1, keepdims=True)))

    @cached_property
    def _mean_ess(self) -> Array:
        return self._each(self.chains.ess, self._z.__getitem__)

    @cached_property
    def _spread_ess(self) -> Array:
        return self._each(self.chains.ess, lambda j: self._squares(self._z[j]))

    def families(self, whitened: bool) -> list[Family]:
        found = [self._means(0.4), self._spreads(0.1), *self._shapes(0.1)]
        # The smaller trace must give every fold a few draws.
        if len(self.names) > 1 and min(part.distinct for part in self.chains.parts) >= 6:
            found += [self._overall_spread(0.1), self._pairs(0.1)]
            if whitened:
                found += self._whitened(0.1)
        return found

    def _means(self, share: float) -> Family:
        def describe(j: int) -> Fault:
            return Fault(f"the mean of {self.names[j]}", shift_in_words(self._errors[0][j]), (j,))

        ess, series = self._mean_ess, self._z.__getitem__
        family = Family.of(share, series, len(ess), self.chains, describe, most_ess=ess)
        # A rare event's variance grows with its mean.
        growth = np.abs(self._each(skew_of, series))
        return replace(family, sight=Sight(ess, dof=self.chains.dof(self._z, ess), growth=growth))

    def _spreads(self, share: float) -> Family:
        def series(index: Any) -> Array:
            squares = self._squares(self._z[index])
            # A mean tells all about two values, whose squares would be nearly constant.
            return np.where(self._many_valued[index, None], squares, 0.0)

        def describe(j: int) -> Fault:
            size = ratio_in_words(self._errors[1][j], self._right_sd)
            return Fault(f"the spread of {self.names[j]}", size, (j,))

        ess = self._spread_ess
        return Family.of(
            share, series, len(ess), self.chains, describe, most_ess=ess, slack=SPREAD_SLACK
        )

    @cached_property
    def _many_valued(self) -> Array:
        return ~self._each(has_two_values, self._z.__getitem__)

    def _shapes(self, share: float) -> list[Family]:
        least_ess = self._spread_ess[self.varying].min(initial=self.chains.size)
        levels = LEVELS[np.minimum(LEVELS, 1 - LEVELS) * least_ess >= _FEWEST_VISITS / 2]

        def at(level: float) -> Family:
            def below(index: Any) -> Array:
                return np.asarray(self._z[index] <= ndtri(level))

            def describe(j: int) -> Fault:
                ours, theirs = (part.mean() for part in self.chains.split(below(j)))
                size = f"{ours:.1%} of the draws lie below a point that should have {theirs:.1%}"
                return Fault(f"the shape of {self.names[j]}", size, (j,))

            ess = self._spread_ess
            return Family.of(
                share / len(levels), below, len(ess), self.chains, describe, most_ess=ess
            )

        return [at(level) for level in levels]

    def _overall_spread(self, share: float) -> Family:
        """Return the mean square of all quantities.

        Ranks and centring are each biased by about 1 / ESS, which adds up over many quantities. So
        this takes the plain values, in units that are learnt from other draws.
        """
        total, folds = np.zeros((1, self.chains.size)), self._folds
        for block in blocks(len(self.names), self.chains.size):
            points = np.hstack([self._draws.values[block], self._other.values[block]]).T
            for tested, teacher in folds:
                z = Frame.of(points[teacher], dense=False).standardise(points[tested])
                total[0, tested] += np.minimum(z**2, _FAR**2).sum(axis=-1)
        fault = Fault(
            "the overall spread", overall_ratio_in_words(self._errors[1], self._right_sds)
        )
        slack = 2 * total.mean() / (total.std() + 1e-12)
        return Family.of(share, total.__getitem__, 1, self.chains, lambda _: fault, slack=slack)

    @property
    def _folds(self) -> list[Fold]:
        return folds_of(*(part.kinds for part in self.chains.parts))

    def _pairs(self, share: float) -> Family:
        k = len(self.names)
        first, second = pairs_of(k)

        def standard(index: Any) -> Array:
            return self.chains.each(self._z[index].astype(float), standardised)

        def errors(run: slice) -> Array:
            parts = self.chains.split(standard(run))
            ours, theirs = (mean_products(z, z) for z in parts)
            squares = [mean_products(square, square) for square in map(np.square, parts)]
            variance = np.maximum(squares[0] - ours**2, squares[1] - theirs**2)
            # Products of rare events are too seldom seen to show their own variance.
            return np.asarray((ours - theirs) / np.sqrt(np.maximum(variance, 1.0)))

        def series(pairs: Any) -> Array:
            return np.asarray(standard(first[pairs]) * standard(second[pairs]))

        def describe(pair: int) -> Fault:
            i, j = first[pair], second[pair]
            ours, theirs = (part.mean() for part in self.chains.split(series(pair)))
            size = f"in ranks it is {correlations_in_words(ours, theirs)}"
            return Fault(f"the correlation of {self.names[i]} and {self.names[j]}", size, (i, j))

        found = np.where(self.varying[first] & self.varying[second], for_pairs(k, errors), 0.0)
        ess = np.maximum(self._spread_ess[first], self._spread_ess[second])
        return Family(share, found, ess, series, describe)

    def _whitened(self, share: float) -> list[Family]:
        """Return what shows only in a thin direction of the posterior."""
        smooth = np.flatnonzero(self.varying & self._many_valued)
        teachers = min(len(fold.teacher) for fold in self._folds)
        if len(smooth) < 2 or not can_whiten(teachers, len(smooth)):
            return []
        points = self._z[smooth].T.astype(float)
        white = np.empty_like(points)
        for tested, teacher in self._folds:
            # The ridge lets a quantity be a function of the others.
            white[tested] = Frame.of(points[teacher], dense=True, ridge=1e-6).whiten(points[tested])
        # Ranks would tell the folds apart wherever a quantity has ties.
        z = white.T.clip(-_FAR, _FAR)

        def family(what: str, series: Series) -> Family:
            def describe(j: int) -> Fault:
                label = f"the {what} of {self.names[smooth[j]]} given those before it"
                return Fault(label, f"it differs from {self._right_sd}", (smooth[j],))

            return Family.of(share, series, len(z), self.chains, describe)

        return [family("mean", z.__getitem__), family("spread", lambda j: self._squares(z[j]))]

    def named(self, decisive: Finding, level: float) -> Finding:
        families = self.families(whitened=False)
        found = clearest(examine(families, self.chains), level)
        if found is None:
            return decisive
        means, distances = families[0], np.where(self.varying, np.abs(self._errors[0]), 0.0)
        j = int(distances.argmax())
        if distances[j] > _SATURATED:
            score = means.errors[j] * np.sqrt(means.most_ess[j])
            return found._replace(fault=means.describe(j), score=float(score))
        return found

    def sizes(self, agreed: bool) -> Self:
        return self

    def errors(self) -> tuple[Array, Array]:
        return self._errors

    def differences(self, quantity: int) -> tuple[Array, Array]:
        below = 1.0 * (self._z[quantity] <= ndtri(GRID)[:, None])
        ours, theirs = (part.mean(axis=-1) for part in self.chains.split(below))
        return ours - theirs, np.sqrt(below.var(axis=-1) / self.chains.ess(below))

    def certain_fault(self, level: float, undecided: bool) -> tuple[Finding, Finding] | None:
        if self._certain is None:
            return None
        return self._certain, self._certain
