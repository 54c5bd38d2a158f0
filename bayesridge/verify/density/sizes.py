"""How far draws are from a density's own means and sds, which it does not state.

Series of mean 0 are control variates: the part of a quantity that they explain should average 0
too. That measures a small error. For a larger one the draws are walked until they have settled.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.verify.chains import Chains, blocks
from bayesridge.verify.density.modes import Modes
from bayesridge.verify.density.moves import Sampler
from bayesridge.verify.density.smoothness import Evaluated
from bayesridge.verify.density.space import Space, Walkers
from bayesridge.verify.density.stein import Stein
from bayesridge.verify.quantities import Quantities, moments_of
from bayesridge.verify.reference import GRID
from bayesridge.verify.shared import Shared
from bayesridge.verify.two_traces import TwoTraces

# Each stage of a walk keeps this many states of each walker, which must be worth half as many.
_KEPT = 8
_FEWEST_WALKERS = 256
# The most evaluations of the density for each walker, and the most numbers in all of their points.
_EVALUATIONS, _NUMBERS = 2000, 200_000_000


class Controls(Protocol):
    def controls(self, quantities: slice) -> list[Array]: ...


class Controlled:
    """Draws that are nearly right, with series that show by how much each quantity is not."""

    rough = ""

    def __init__(self, draws: Quantities, sources: Sequence[Controls]) -> None:
        self.draws, self._sources = draws, sources
        mean, sd = moments_of(draws.values)
        shift, stretch = np.zeros((2, len(mean)))
        for block in blocks(len(mean), 10 * draws.chains.size):
            z = (draws.values[block] - mean[block, None]) / (sd[block, None] + 1e-300)
            explained = self._explained(block, np.stack([z, z * z], axis=1))
            shift[block], stretch[block] = explained.mean(axis=-1).T
        # Far from right draws this first-order estimate could be negative.
        variance = np.maximum(1 - stretch, 0.1)
        self.moments = mean - shift * sd, sd * np.sqrt(variance)
        self._errors = draws.errors(*self.moments)

    def _explained(self, quantities: slice, functions: Array) -> Array:
        """Return the part of functions (quantities, f, all draws) that the series explain."""
        found = [series for source in self._sources for series in source.controls(quantities)]
        if not found:
            return np.zeros(functions.shape)
        series = np.stack(found, axis=1, dtype=float)
        series /= series.std(axis=-1, keepdims=True) + 1e-12
        centred = series - series.mean(axis=-1, keepdims=True)
        inverse = np.linalg.pinv(centred @ centred.mT, rtol=1e-8, hermitian=True)
        return np.asarray(functions @ centred.mT @ inverse @ series)

    def errors(self) -> tuple[Array, Array]:
        return self._errors

    def differences(self, quantity: int) -> tuple[Array, Array]:
        values = self.draws.values[quantity]
        below = 1.0 * (values <= np.quantile(values, GRID)[:, None])
        explained = self._explained(slice(quantity, quantity + 1), below[None])[0]
        errors = explained.std(axis=-1) / np.sqrt(self.draws.chains.ess(explained))
        return explained.mean(axis=-1), errors


class Settled(TwoTraces):
    """Draws beside what they became, once a sampler had moved them for long enough."""

    title, caveat = "the model's density", ""
    _right_sd, _right_sds = "the right one", "the right ones"

    def __init__(
        self, draws: Quantities, walked: Controlled, settled: bool, caveat: str, remark: str
    ) -> None:
        super().__init__(Shared(draws, walked.draws, notes=[caveat]), walked.moments)
        # Whether the walk is good enough is said by ``rough``, and is no fault of the user's run.
        self.runs, self.remark = self.runs[:1], remark
        if not settled:
            self.rough = (
                "The sizes of the errors may be understated, since the density is too hard to "
                "sample for them to be measured in full."
            )


def settle(
    space: Space,
    smooth: Array,
    modes: Modes,
    draws: Walkers,
    names: Sequence[str],
    wanted_ess: float,
    rng: np.random.Generator,
) -> tuple[Controlled, bool]:
    """Return the states of walkers that start at the draws, and whether they have settled.

    Each half of them is tuned on the other half's last stage, since tuning on their own places
    would bias them. A stage grows longer while its walkers remember too much.
    """
    count = max(int(wanted_ess / (_KEPT / 2)), _FEWEST_WALKERS)
    budget = min(_EVALUATIONS * _FEWEST_WALKERS + 100 * count, _NUMBERS // len(smooth))
    count = 2 * (min(count, budget // 100) // 2)
    picked = np.linspace(0, len(draws.values), count, endpoint=False).astype(int)
    halves = [Walkers(draws.points[half], draws.values[half]) for half in np.split(picked, 2)]
    states, spacing, stage = draws.points[:: max(len(draws.values) // 4000, 1)], 1, 0
    while True:
        samplers = [Sampler(space, smooth, modes, own, rng) for own in np.array_split(states, 2)]
        kept = []
        for _ in range(_KEPT):
            for _ in range(spacing):
                halves = [
                    own.sweep(half, rng) for own, half in zip(samplers[::-1], halves, strict=True)
                ]
            kept.append(np.vstack([half.points for half in halves]))
        states = np.stack(kept, axis=1).reshape(count * _KEPT, -1)
        values = space.restore(states)
        walked = Quantities(names, values, Chains(states.T.reshape(-1, count, _KEPT)))
        cost = count * _KEPT * spacing * max(sampler.cost for sampler in samplers)
        budget, stage = budget - cost, stage + 1
        mixes = _mixes(walked)
        settled = stage > 1 and mixes and not _drifts(walked)
        if settled or budget < cost:
            break
        if stage > 1 and not mixes and budget >= 2 * cost:
            spacing *= 2
    sources = [Stein(space, Evaluated.at(space, states), smooth, walked)] if smooth.any() else []
    return Controlled(walked, sources), settled


def _by_walker(walked: Quantities) -> Array:
    return np.asarray(walked.scores[walked.varying].reshape(-1, *walked.chains.shape))


def _mixes(walked: Quantities) -> bool:
    """Return whether the walkers forget half of an error in half of a stage."""
    z = _by_walker(walked)
    memory = np.mean(z[..., : _KEPT // 2] * z[..., _KEPT // 2 :], axis=(-2, -1))
    return bool(np.all(memory < 0.5))


def _drifts(walked: Quantities) -> bool:
    """Return whether a mean or a spread differs between the halves of a stage."""
    z = _by_walker(walked)
    early, late = np.split(np.concatenate([z, z * z]), 2, axis=-1)
    change = np.mean(late - early, axis=-1)
    scores = change.mean(axis=-1) / (change.std(axis=-1) + 1e-12) * np.sqrt(change.shape[-1])
    return bool(np.any(np.abs(scores) > np.sqrt(2 * np.log(100 * (len(scores) + 1)))))
