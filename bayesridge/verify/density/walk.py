"""The series that a walk supplies, for any density.

Each draw is moved by a sampler that leaves the density as it is. Right draws are then still right,
so the change in any function of them has mean 0. That holds across jumps and edges, and for whole
numbers. Wrong draws drift towards the right distribution.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri

from bayesridge._base.arrays import Array
from bayesridge.verify.density.modes import Modes
from bayesridge.verify.density.moves import Sampler
from bayesridge.verify.density.space import Space, Walkers
from bayesridge.verify.folds import folds_of
from bayesridge.verify.judge import Family, Fault, Series
from bayesridge.verify.power import sighted
from bayesridge.verify.quantities import Quantities, normal_scores

_CUTS = ndtri([0.05, 0.25, 0.5, 0.75, 0.95])
_TAILS = ndtri([0.99, 0.997])
# Shifted draws would tune another walk, and might end it sooner, so its power gets a margin.
_TRUSTED = 0.87
# The most evaluations of the density, and the most numbers in the points that they are at.
_EVALUATIONS, _NUMBERS = 1_000_000, 400_000_000


class Walk:
    """The draws at the positions ``walked``, before and after they were moved."""

    def __init__(
        self,
        values: Quantities,
        walked: Array,
        before: Array,
        after: Array,
        heights: Array,
        flows: Array,
    ) -> None:
        self._values, self._walked, self._flows = values, walked, flows
        self._before, self._after = np.split(normal_scores(before, after), 2, axis=-1)
        self._fall = np.subtract(*np.split(normal_scores(heights.reshape(1, -1)), 2, axis=-1))

    def _spread_out(self, changes: Array) -> Array:
        """Return changes as series of all the draws, which are 0 for those that stayed behind."""
        series = np.zeros((len(changes), self._values.chains.size))
        series[:, self._walked] = changes
        return series

    def _change(self, function: Callable[[Array], Array]) -> Series:
        def series(j: Any) -> Array:
            before, after = function(self._before[j]), function(self._after[j])
            return self._spread_out(np.subtract(before, after, dtype=float))

        return series

    def families(self) -> list[Family]:
        """Return the changes in means, spreads, shapes and tails, and in the log density."""
        values, chains = self._values, self._values.chains

        def family(
            share: float, what: str, function: Callable[[Array], Array], ess: Array | None = None
        ) -> Family:
            def describe(j: int) -> Fault:
                return Fault(f"the {what} of {values.names[j]}", "", (j,))

            series = self._change(function)
            return Family.of(share, series, len(values.names), chains, describe, most_ess=ess)

        def below(cut: float) -> Family:
            return family(0.1 / len(_CUTS), "shape", lambda z: z <= cut)

        def beyond(side: Callable[[Array], Array], cut: float) -> Family:
            # A tail that is seldom visited hides its own autocorrelation.
            return family(0.03, "tails", lambda z: side(z) > cut, ess=values.spread_ess)

        # This shows a wrong dependence, even where each quantity by itself is right.
        fall, fault = self._spread_out(self._fall), Fault("the height of the density at them", "")
        return [
            sighted(
                family(0.3, "mean", np.asarray), np.arange(len(values.names)), values, _TRUSTED
            ),
            family(0.1, "spread", np.square),
            *map(below, _CUTS),
            *(beyond(side, cut) for side in (np.positive, np.negative, np.abs) for cut in _TAILS),
            Family.of(0.05, fall.__getitem__, 1, chains, lambda _: fault),
        ]

    def flows(self, fault: Fault) -> Family:
        """Return the flow out of each mode."""
        series = self._spread_out(self._flows)
        return Family.of(0.1, series.__getitem__, len(series), self._values.chains, lambda _: fault)

    def controls(self, quantities: slice) -> list[Array]:
        """Return series of mean 0 that follow each quantity, and its square."""
        return [self._change(function)(quantities) for function in (np.asarray, np.square)]


def walks(
    space: Space,
    smooth: Array,
    modes: Modes,
    draws: Walkers,
    values: Quantities,
    rng: np.random.Generator,
) -> Iterator[Walk]:
    """Yield the walk so far after 1, 2, 4, ... sweeps, for as long as the budget lasts."""
    folds = folds_of(values.chains.kinds)
    samplers = [Sampler(space, smooth, modes, draws.points[fold.teacher], rng) for fold in folds]
    cost = max(sampler.cost for sampler in samplers)
    budget = min(_EVALUATIONS, _NUMBERS // len(smooth))
    # If even one sweep of all the draws is too dear, only some of them walk.
    most = max(budget // (cost * len(folds)), 1)
    groups = [rng.permutation(fold.tested)[:most] for fold in folds]
    walked = np.concatenate(groups)
    walkers = [Walkers(draws.points[group], draws.values[group]) for group in groups]

    def now() -> tuple[Array, Array]:
        """Return the walkers' quantities, and whether each is in each mode."""
        points = np.vstack([own.points for own in walkers])
        inside = np.zeros((0, len(points)))
        if len(modes.peaks) > 1:
            inside = 1.0 * (modes.region(points) == np.arange(len(modes.peaks))[:, None])
        return space.restore(points), inside

    before, was_inside = now()
    done, due = 0, 1
    while due == 1 or due * cost * len(walked) <= budget:
        for _ in range(due - done):
            walkers = [own.sweep(some, rng) for own, some in zip(samplers, walkers, strict=True)]
        after, inside = now()
        heights = np.stack([draws.values[walked], np.concatenate([own.values for own in walkers])])
        yield Walk(values, walked, before, after, heights, flows=was_inside - inside)
        done, due = due, 2 * due
