"""How much independent information a series of draws holds."""

from collections.abc import Callable

import numpy as np

from bayesridge._base.arrays import Array, row_blocks
from bayesridge.draws import mixing

# An effective sample size is an estimate, with about one degree of freedom in this many draws.
_DRAWS_PER_DOF = 5


def blocks(count: int, draws: int) -> list[slice]:
    """Return slices of ``count`` series that are small enough to be worked on at once."""
    return list(row_blocks(count, draws, budget=2**20))


class Chains:
    """The layout of some draws (k, chain, draw). Its series are (..., all draws), chain by chain.

    Attributes
    ----------
    kinds : (all draws,)
        A number for each distinct draw, in the order in which they first occur.
    """

    def __init__(self, draws: Array) -> None:
        self.shape, self.size = draws.shape[1:], draws[0].size
        self.kinds = _kinds(draws.reshape(len(draws), -1))
        self.distinct = int(self.kinds.max()) + 1
        self._walkers = mixing.walkers(draws)

        kinds = self.kinds.reshape(self.shape)
        adjacent = _run_lengths(kinds)
        if mixing.has_short_chains(draws):
            adjacent = np.maximum(adjacent, _run_lengths(kinds.T).T)
        if self._walkers > 1 and not self.size % self._walkers:
            adjacent = _run_lengths(kinds.reshape(-1, self._walkers).T).T
        self._copies, self._adjacent = np.bincount(self.kinds)[self.kinds], adjacent.ravel()

    def by_chain(self, series: Array) -> Array:
        """Return series as (..., chain, draw), with walkers that took turns set apart."""
        return mixing.unfolded(series.reshape(*series.shape[:-1], *self.shape), self._walkers)

    def error(self, series: Array) -> Array:
        """Return the mean of each series, in its own sds."""
        return np.asarray(series.mean(axis=-1) / (series.std(axis=-1) + 1e-12))

    def ess(self, series: Array) -> Array:
        """Return the effective sample size of each series, which is 1 for a constant."""
        moves = np.ptp(series, axis=-1) > 0
        found = mixing.ess(self.by_chain(series)) / self._repeats(series)
        return np.where(moves, np.fmax(found, 1.0), 1.0)

    def dof(self, series: Array, ess: Array) -> Array:
        """Return the degrees of freedom with which ``ess`` is known."""
        series = series.reshape(*series.shape[:-1], *self.shape)
        if mixing.has_short_chains(series):
            ess = np.fmin(ess, np.nan_to_num(mixing.ess(mixing.chain_means(series))))
        # A size above the number of draws is a small difference of large autocorrelations.
        return np.asarray(np.minimum(ess, self.size**3 / np.square(ess + 1)) / _DRAWS_PER_DOF)

    def _repeats(self, series: Array) -> Array:
        """Return the cost of copies that lie apart, as resampling leaves them.

        Autocorrelation sees only the adjacent copies that a rejection leaves.
        """
        if self.distinct == self.size:
            return np.ones(series.shape[:-1])
        squares = np.square(series - series.mean(axis=-1, keepdims=True), dtype=float) + 1e-300
        own = (squares @ self._copies) / (squares @ self._adjacent)
        return np.asarray(np.maximum(own, self._copies.sum() / self._adjacent.sum()))


class ChainPair(Chains):
    """Two traces end to end, (..., draws of both). A series' size is that of its difference."""

    def __init__(self, first: Chains, second: Chains) -> None:
        self.parts, self.size = (first, second), first.size + second.size

    def split(self, series: Array) -> list[Array]:
        return np.split(series, [self.parts[0].size], axis=-1)

    def each(self, series: Array, change: Callable[[Array], Array]) -> Array:
        """Return the series with ``change`` applied to each trace apart."""
        return np.concatenate([change(part) for part in self.split(series)], axis=-1)

    def error(self, series: Array) -> Array:
        """Return the difference between the traces' means, over the larger of their sds."""
        first, second = self.split(series)
        sd = np.maximum(first.std(axis=-1), second.std(axis=-1))
        return np.asarray((first.mean(axis=-1) - second.mean(axis=-1)) / (sd + 1e-12))

    def ess(self, series: Array) -> Array:
        parts = self.split(series)
        found = [own.ess(part) for own, part in zip(self.parts, parts, strict=True)]
        # A discrete quantity can make a series the same constant in both, which is sure agreement.
        same = np.ptp(series, axis=-1) == 0
        variance = np.zeros(series.shape[:-1])
        for own, part, size, other in zip(self.parts, parts, found, found[::-1], strict=True):
            # A trace that stays still has no size of its own, and the other's must do.
            borrowed = np.where(same, own.size, np.minimum(other, own.size / 10))
            variance += 1 / np.where(np.ptp(part, axis=-1) == 0, borrowed, size)
        return 1 / variance

    def dof(self, series: Array, ess: Array) -> Array:
        pairs = zip(self.parts, self.split(series), strict=True)
        return np.asarray(np.minimum(*(own.dof(part, ess) for own, part in pairs)))


def _kinds(draws: Array) -> Array:
    keys, whole = np.zeros(draws.shape[1], np.uint64), True
    for row in draws:
        keys = (keys ^ (keys >> 29) ^ row.astype(float).view(np.uint64)) * 0x9E3779B97F4A7C15
        whole = whole and not np.any(row % 1)
    if whole:
        # Whole numbers repeat by chance, so their repeats say nothing of resampling.
        return np.arange(len(keys))
    _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[kinds])


def _run_lengths(kinds: Array) -> Array:
    """Return the length of the run of equal neighbours that each entry of a row is in."""
    runs = np.cumsum(np.diff(kinds, prepend=-1) != 0)
    return np.asarray(np.bincount(runs)[runs].reshape(kinds.shape))
