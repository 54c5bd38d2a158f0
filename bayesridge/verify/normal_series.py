"""The series that an exact posterior supplies, from scores that should be standard normal.

Each family is blind to the faults of those before it: spreads are centred, and correlations and
shapes are standardised. So a shift is never blamed on a spread.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import fdtrc, ndtri, rel_entr

from bayesridge._base.arrays import Array
from bayesridge.verify.chains import Chains
from bayesridge.verify.judge import SPREAD_SLACK, Family, Fault, Finding, Series, Sight, for_each
from bayesridge.verify.pairs import for_pairs, mean_products, pairs_of
from bayesridge.verify.quantities import moments_of

LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
OVERALL_MEAN = "the overall mean"
_NEARLY_1 = 1 - 1e-12


class NormalScores:
    """Values (k, all draws) that are N(0, mix mix') if the draws are right, or else N(0, I).

    If they transform some quantities, ``sizes`` has their errors in the mean and ratios of sds.
    """

    def __init__(
        self,
        z: Array,
        names: Sequence[str],
        chains: Chains,
        mix: Array | None = None,
        sizes: tuple[Array, Array] | None = None,
    ) -> None:
        self._z, self._names, self._chains, self._mix = z, names, chains, mix
        self._mean, self._sd = moments_of(z)
        self._shifts, self._ratios = sizes or (self._mean, self._sd)

    @cached_property
    def mean_ess(self) -> Array:
        return self._each(self._chains.ess, self._z.__getitem__)

    @cached_property
    def spread_ess(self) -> Array:
        return self._each(self._chains.ess, self._squares)

    def _each(self, statistic: Callable[[Array], Array], series: Series) -> Array:
        return for_each(statistic, series, len(self._z), self._chains)

    def _squares(self, index: Any) -> Array:
        return np.asarray(np.square(self._z[index] - self._mean[index, None]))

    def _standard(self, index: Any) -> Array:
        centred = self._z[index] - self._mean[index, None]
        return np.asarray(centred / (self._sd[index, None] + 1e-150))

    def beyond_means(self, share: float) -> list[Family]:
        """Return the other kinds of series, which divide ``share`` between them."""
        kinds = [self._spreads, self.shapes]
        if len(self._z) > 1:
            kinds.append(self._correlations)
            # The joint test of all the means needs scores that are independent.
            if self._mix is None:
                kinds.append(self._joint_mean)
        return [family(share / len(kinds)) for family in kinds]

    def means(self, share: float, sighted: bool = True) -> Family:
        """Return the scores themselves. They see a shift only if each is one quantity's own."""

        def describe(j: int) -> Fault:
            return Fault(f"the mean of {self._names[j]}", shift_in_words(self._shifts[j]), (j,))

        ess, series = self.mean_ess, self._z.__getitem__
        sight = Sight(ess=ess, dof=self._chains.dof(self._z, ess)) if sighted else None
        return Family(share, self._mean, ess, series, describe, sight=sight)

    def _joint_mean(self, share: float) -> Family:
        """Return the length of the mean, which shows a shift that is thinly spread."""
        length, k = float(np.linalg.norm(self._mean)), len(self._z)
        # A slow direction draws the error towards itself, and so sets the size of this series.
        along = (self._mean / (length or 1.0) @ self._z)[None]
        ess = np.minimum(self._chains.ess(along), 1 / np.mean(1 / self.mean_ess))
        ratio = ess * length**2 / k
        tail = fdtrc(k, self._chains.dof(along, ess), ratio)
        score = -ndtri(np.clip(np.nan_to_num(tail, nan=1.0), 1e-30, 0.5))
        fault = Fault(OVERALL_MEAN, f"it is {length:.3g} posterior sd away")
        return Family(share, score / np.sqrt(ess), ess, lambda _: along, lambda _: fault)

    def _spreads(self, share: float) -> Family:
        k = len(self._z)
        # Centring takes away the variance of the mean.
        variance, ess, dof = self._sd**2 + 1 / self.mean_ess, self.spread_ess, np.ones(k)
        overall = self._each(lambda part: part.sum(axis=0)[None], self._squares).sum(axis=0) / k
        if k > 1:
            variance = np.append(variance, variance.mean())
            ess = np.append(ess, self._chains.ess(overall))
            dof = np.append(dof, k**2 / self._squared_correlations)

        def series(index: Array) -> Array:
            return np.where(index[:, None] == k, overall, self._squares(index % k))

        def describe(j: int) -> Fault:
            if j == k:
                return Fault("the overall spread", overall_ratio_in_words(self._ratios))
            return Fault(f"the spread of {self._names[j]}", ratio_in_words(self._ratios[j]), (j,))

        errors, slack = _spread_error(variance, dof), SPREAD_SLACK * np.sqrt(dof)
        return Family(share, errors, ess, series, describe, slack=slack)

    @cached_property
    def _squared_correlations(self) -> float:
        """The sum of the squares of the right correlation matrix."""
        if self._mix is None:
            return len(self._z)
        return float(np.square(self._mix @ self._mix.T).sum())

    def _correlations(self, share: float) -> Family:
        k, mix = len(self._z), self._mix
        first, second = pairs_of(k)

        def correlations(run: slice) -> Array:
            z = self._standard(run)
            return mean_products(z, z)

        found = for_pairs(k, correlations).clip(-_NEARLY_1, _NEARLY_1)
        right = np.zeros(len(found))
        if mix is not None:
            right = for_pairs(k, lambda run: mix[run] @ mix[run].T).clip(-_NEARLY_1, _NEARLY_1)

        def series(pairs: Array) -> Array:
            a, b = self._standard(first[pairs]), self._standard(second[pairs])
            return np.asarray(a * b - found[pairs, None] * (a**2 + b**2) / 2)

        def describe(pair: int) -> Fault:
            i, j = first[pair], second[pair]
            size = f"it is {correlations_in_words(found[pair], right[pair])}"
            return Fault(f"the correlation of {self._names[i]} and {self._names[j]}", size, (i, j))

        ess = np.maximum(self.spread_ess[first], self.spread_ess[second])
        return Family(share, np.arctanh(found) - np.arctanh(right), ess, series, describe)

    def shapes(self, share: float) -> Family:
        """Return the shares of the draws below seven quantiles, for each score."""
        cuts = ndtri(LEVELS)

        def shares_below(z: Array) -> Array:
            return np.stack([(z <= cut).mean(axis=-1) for cut in cuts], axis=-1)

        below = self._each(shares_below, self._standard)
        # A tail that is seldom visited hides its own autocorrelation, so the squares cap its size.
        ess = np.repeat(self.spread_ess, len(cuts))
        # The signed root of a binomial deviance, with half a visit for continuity.
        gap = below - LEVELS
        near = below - np.sign(gap) * np.minimum(np.abs(gap), 0.5 / self.spread_ess[:, None])
        deviance = 2 * (rel_entr(near, LEVELS) + rel_entr(1 - near, 1 - LEVELS))
        errors = np.sign(gap) * np.sqrt(np.abs(deviance))

        def series(index: Array) -> Array:
            j, level = np.divmod(index, len(cuts))
            z, visited = self._standard(j), (below[j, level] > 0) & (below[j, level] < 1)
            return np.where(visited[:, None], z <= cuts[level, None], z**2)

        def describe(index: int) -> Fault:
            j, level = divmod(index, len(cuts))
            size = (
                f"with mean and spread put right, {below[j, level]:.1%} of the draws lie below "
                f"the exact {LEVELS[level]:.0%} quantile"
            )
            return Fault(f"the shape of {self._names[j]}", size, (j,))

        return Family(share, errors.ravel(), ess, series, describe)

    def farthest_chain(self) -> Finding:
        """Return the chain that lies farthest out, with each chain counted as a single draw.

        By Jensen's inequality an average of right draws obeys Chernoff's bound for one draw,
        however they depend on each other. So exp(-surprise) bounds this finding's p-value.
        """
        k, z = len(self._z), self._z.reshape(-1, *self._chains.shape)
        means = z.mean(axis=-1)
        j, chain = divmod(int(np.abs(means).argmax()), means.shape[1])
        size = f"in chain {chain} {shift_in_words(means[j, chain])}"
        fault = Fault(f"the mean of {self._names[j]}", size, (j,))
        found = Finding(fault, float(means[j, chain]), ess=1.0, dof=0.0, tests=4 * means.size)
        radii = np.einsum("kcd,kcd->c", z, z) / z[:, 0].size
        size = f"chain {radii.argmax()} lies {radii.max() ** 0.5:.3g} sd out, averaged over all"
        dof = k if self._mix is None else k / np.linalg.norm(self._mix, ord=2) ** 2
        score = max(float(_spread_error(np.asarray(radii.max()), np.asarray(dof))), 0.0)
        fault = Fault("the overall spread", size)
        wide = Finding(fault, score, ess=1.0, dof=0.0, tests=2 * radii.size)
        return found if found.surprise > min(wide.surprise, 10) else wide


def shift_in_words(error: float) -> str:
    return f"it is {abs(error):.3g} posterior sd too {'high' if error > 0 else 'low'}"


def ratio_in_words(ratio: float, right: str = "the right one") -> str:
    return f"its sd is {_near_1(ratio)} times {right}"


def overall_ratio_in_words(ratios: Array, right: str = "the right ones") -> str:
    average = np.sqrt(np.mean(np.square(ratios[np.isfinite(ratios)])))
    return f"the sds are {_near_1(average)} times {right}, on average"


def _near_1(ratio: float) -> str:
    return f"{ratio:.4g}" if abs(ratio - 1) < 0.02 else f"{ratio:.3g}"


def correlations_in_words(found: float, right: float) -> str:
    """Return two correlations with the digits that show how far each is from 1 or -1."""
    gap = max(1 - max(abs(found), abs(right)), 1e-12)
    digits = max(3, 1 + int(np.ceil(-np.log10(gap))))
    return f"{found:.{digits}f} instead of {round(right, digits) + 0:.{digits}f}"


def _spread_error(variance: Array, dof: Array) -> Array:
    """Return the signed root of the deviance of a chi-square's mean, which undoes its skew."""
    deviance = dof * (variance - 1 - np.log(variance + 1e-300))
    return np.asarray(np.sign(variance - 1) * np.sqrt(np.abs(deviance)))
