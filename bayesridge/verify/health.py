"""Whether one run's chains are good enough for a verdict to rest on."""

from typing import NamedTuple

import numpy as np

from bayesridge.draws import mixing
from bayesridge.verify.diagnosis import axes_hint
from bayesridge.verify.quantities import Quantities

_MOST_RHAT = 1.05
# The share of divergences that "agree" allows anywhere, and if they lie in no far tail.
_MOST_DIVERGENT, _MOST_SCATTERED = 0.002, 0.01
# A high R-hat leaves a chain worth about 20 draws, so only the slowest quantities can have one.
_SLOWEST, _SURELY_MIXED = 20, 100
# Divergences gather somewhere, or in a far tail, if they lie this many sds to one side on average.
_GATHERED, _FAR_TAIL = 0.5, 1.0
# A place that holds more of the draws than this tells the user nothing.
_MOST_OF_THE_DRAWS = 0.5


class Gathering(NamedTuple):
    """Three in four divergences have this quantity ``below`` the value, or else above it."""

    name: str
    below: bool
    value: float
    far: bool


class Health(NamedTuple):
    """The least effective sample sizes of a run, and what else casts doubt on it."""

    mean_ess: float
    spread_ess: float
    slowest: str
    mixed: bool
    size: int
    distinct: int
    axes_hint: str
    divergences: int
    gathering: Gathering | None

    @property
    def diverged(self) -> bool:
        """Whether divergences suggest a part of the posterior that no chain enters."""
        far = self.gathering is not None and self.gathering.far
        return self.divergences > self.size * (_MOST_DIVERGENT if far else _MOST_SCATTERED)


def health_of(draws: Quantities) -> Health:
    """Return the health of the quantities that vary."""
    chains = draws.chains
    judged = np.flatnonzero(draws.varying) if draws.varying.any() else np.arange(1)
    mean_ess, spread_ess = draws.mean_ess[judged], draws.spread_ess[judged]
    least_ess = np.minimum(mean_ess, spread_ess)
    slowest = judged[np.argsort(least_ess)[:_SLOWEST]]
    series = draws.scores[slowest].reshape(-1, *chains.shape).astype(float)
    doubtful = least_ess.min() < _SURELY_MIXED * len(chains.by_chain(draws.scores[0]))
    unmixed = False
    if doubtful and not mixing.has_short_chains(series):
        unmixed = bool(np.any(mixing.rhat(series) > _MOST_RHAT))
    count = int(np.sum(draws.stats.get("diverging", 0)))
    return Health(
        mean_ess=float(mean_ess.min()),
        spread_ess=float(spread_ess.min()),
        slowest=draws.names[slowest[0]],
        mixed=not unmixed,
        size=chains.size,
        distinct=chains.distinct,
        axes_hint=axes_hint(series),
        divergences=count,
        gathering=_gathering(draws) if count else None,
    )


def _gathering(draws: Quantities) -> Gathering | None:
    diverging = draws.stats["diverging"].ravel() > 0
    sides = draws.scores[:, diverging].mean(axis=-1)
    j = int(np.abs(sides).argmax())
    chance = np.sqrt(2 * np.log(20 * len(sides)) / diverging.sum())
    if abs(sides[j]) < max(_GATHERED, chance):
        return None
    below = bool(sides[j] < 0)
    value = np.quantile(draws.values[j, diverging], 0.75 if below else 0.25)
    if np.mean((draws.values[j] < value) == below) > _MOST_OF_THE_DRAWS:
        return None
    return Gathering(
        draws.names[j], below=below, value=float(value), far=bool(abs(sides[j]) > _FAR_TAIL)
    )
