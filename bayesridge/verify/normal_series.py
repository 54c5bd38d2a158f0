"""The series that an exact posterior supplies, from scores that should be standard normal.

Each family is blind to the faults of those before it: spreads are centred, and correlations and
shapes are standardised. So a shift is never blamed on a spread.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc, ndtri, rel_entr

from bayesridge._base.arrays import Array
from bayesridge.verify.judge import SPREAD_SLACK, Chains, Family, Fault, Finding

LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
OVERALL_MEAN = "the overall mean"
_NEARLY_1 = 1 - 1e-12


class NormalScores:
    """Values (k, chain, draw) that are N(0, ``correlation``) if the draws are right.

    If they transform some quantities, ``sizes`` has their errors in the mean and ratios of sds.
    """

    def __init__(
        self,
        z: Array,
        names: Sequence[str],
        correlation: Array,
        chains: Chains,
        sizes: tuple[Array, Array] | None = None,
    ) -> None:
        self._z, self._names, self._correlation, self._chains = z, names, correlation, chains
        self._mean, self._variance = z.mean(axis=(1, 2)), z.var(axis=(1, 2))
        self._shifts: Array = sizes[0] if sizes else self._mean
        self._ratios: Array = sizes[1] if sizes else np.sqrt(self._variance)
        self._centred = z - self._mean[:, None, None]
        self._standard = self._centred / np.sqrt(self._variance + 1e-300)[:, None, None]
        self.mean_ess, self.spread_ess = chains.ess(z), chains.ess(self._centred**2)

    def families(self, joint: bool = False) -> list[Family]:
        """Return the means, which get half of the level, then the other kinds of series.

        The ``joint`` test of all the means needs scores that are independent.
        """
        others = [self._spreads, self.shapes]
        if len(self._z) > 1:
            others += [self._correlations, *[self._joint_mean] * joint]
        return [self._means(0.5), *(family(0.5 / len(others)) for family in others)]

    def moments(self) -> list[Family]:
        """Return the means, spreads and correlations alone."""
        return [
            self._means(1),
            self._spreads(1),
            *([self._correlations(1)] if self._z[1:].size else []),
        ]

    def _means(self, share: float) -> Family:
        def describe(j: int) -> Fault:
            return Fault(f"the mean of {self._names[j]}", shift_in_words(self._shifts[j]), (j,))

        return Family(share, self._mean, self.mean_ess, self._z.__getitem__, describe)

    def _joint_mean(self, share: float) -> Family:
        """Return the length of the mean, which shows a shift that is thinly spread."""
        length, k = float(np.linalg.norm(self._mean)), len(self._z)
        # A slow direction draws the error towards itself, and so sets the size of this series.
        along = np.tensordot(self._mean / (length or 1.0), self._z, 1)
        ess = np.minimum(self._chains.ess(along[None]), self.mean_ess.mean())
        ratio = ess * length**2 / k
        tail = fdtrc(k, self._chains.dof(along, ess), ratio)
        score = -ndtri(np.clip(np.nan_to_num(tail, nan=1.0), 1e-30, 0.5))
        fault = Fault(OVERALL_MEAN, f"it is {length:.3g} posterior sd away", ())
        return Family(share, score / np.sqrt(ess), ess, lambda _: along, lambda _: fault)

    def _spreads(self, share: float) -> Family:
        k, squares = len(self._z), self._centred**2
        # Centring takes away the variance of the mean.
        variance, ess, dof = self._variance + 1 / self.mean_ess, self.spread_ess, np.ones(k)
        if k > 1:
            squares = np.concatenate([squares, squares.mean(axis=0, keepdims=True)])
            variance = np.append(variance, variance.mean())
            ess = np.append(ess, self._chains.ess(squares[k]))
            dof = np.append(dof, k**2 / np.square(self._correlation).sum())

        def describe(j: int) -> Fault:
            ratio = self._ratios[j] if j < k else np.sqrt(np.square(self._ratios).mean())
            size = f"its sd is {ratio:.3g} times the right one"
            if j == k:
                return Fault("the overall spread", size, ())
            return Fault(f"the spread of {self._names[j]}", size, (j,))

        errors, slack = _spread_error(variance, dof), SPREAD_SLACK * np.sqrt(dof)
        return Family(share, errors, ess, squares.__getitem__, describe, slack)

    def _correlations(self, share: float) -> Family:
        z, (first, second) = self._standard, np.triu_indices(len(self._z), 1)
        flat = z.reshape(len(z), -1)
        found, exact = (
            np.clip(matrix[first, second], -_NEARLY_1, _NEARLY_1)
            for matrix in (flat @ flat.T / flat.shape[1], self._correlation)
        )

        def series(pair: int) -> Array:
            a, b = z[first[pair]], z[second[pair]]
            return np.asarray(a * b - found[pair] * (a**2 + b**2) / 2)

        def describe(pair: int) -> Fault:
            i, j = first[pair], second[pair]
            size = f"it is {found[pair]:.3g} instead of {round(exact[pair], 6) + 0:.3g}"
            return Fault(f"the correlation of {self._names[i]} and {self._names[j]}", size, (i, j))

        ess = np.maximum(self.spread_ess[first], self.spread_ess[second])
        return Family(share, np.arctanh(found) - np.arctanh(exact), ess, series, describe)

    def shapes(self, share: float) -> Family:
        """Return the shares of the draws below seven quantiles, for each score."""
        z, cuts = self._standard, ndtri(LEVELS)
        below = np.stack([(z <= cut).mean(axis=(1, 2)) for cut in cuts], axis=-1)
        # A tail that is seldom visited hides its own autocorrelation, so the squares cap its size.
        ess = np.repeat(self.spread_ess, len(cuts))
        # The signed root of a binomial deviance, with half a visit for continuity.
        gap = below - LEVELS
        near = below - np.sign(gap) * np.minimum(np.abs(gap), 0.5 / self.spread_ess[:, None])
        deviance = 2 * (rel_entr(near, LEVELS) + rel_entr(1 - near, 1 - LEVELS))
        errors = np.sign(gap) * np.sqrt(np.abs(deviance))

        def series(index: int) -> Array:
            j, level = divmod(index, len(cuts))
            visited = 0 < below[j, level] < 1
            return np.asarray(z[j] <= cuts[level] if visited else z[j] ** 2, dtype=float)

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
        k, means = len(self._z), self._z.mean(axis=-1)
        j, chain = divmod(int(np.abs(means).argmax()), means.shape[1])
        size = f"in chain {chain} {shift_in_words(means[j, chain])}"
        fault = Fault(f"the mean of {self._names[j]}", size, (j,))
        found = Finding(fault, float(means[j, chain]), 1.0, 0.0, 4 * means.size)
        radii = np.square(self._z).mean(axis=(0, 2))
        size = f"chain {radii.argmax()} lies {radii.max() ** 0.5:.3g} sd out, averaged over all"
        dof = k / np.linalg.eigvalsh(self._correlation)[-1]
        score = max(float(_spread_error(np.asarray(radii.max()), dof)), 0.0)
        wide = Finding(Fault("the overall spread", size, ()), score, 1.0, 0.0, 2 * radii.size)
        return found if found.surprise > min(wide.surprise, 10) else wide


def shift_in_words(error: float) -> str:
    return f"it is {abs(error):.3g} posterior sd too {'high' if error > 0 else 'low'}"


def _spread_error(variance: Array, dof: Array) -> Array:
    """Return the signed root of the deviance of a chi-square's mean, which undoes its skew."""
    deviance = dof * (variance - 1 - np.log(variance + 1e-300))
    return np.asarray(np.sign(variance - 1) * np.sqrt(np.abs(deviance)))
